"""From a user's file of labelled pairs of names to a model file."""

from pathlib import Path

import pyarrow as pa

from gpumatch.compute.evaluation import Evaluation
from gpumatch.compute.partitions import Parts, Runner
from gpumatch.errors import InputError
from gpumatch.files import ReadOptions, open_inputs
from gpumatch.files.columns import find_column
from gpumatch.files.output import writing
from gpumatch.jobs.labelled_pairs import check_outputs, labels_of
from gpumatch.jobs.name_files import NamedInputs, read_rows
from gpumatch.jobs.names import name_table
from gpumatch.names.joining import register_of
from gpumatch.names.numbered import Numbered
from gpumatch.names.saved import SavedRegister, is_index
from gpumatch.names.training import train
from gpumatch.names.word_counts import RegisterWords


def train_on_names(
    runner: Runner,
    pairs: str,
    register: str | None,
    reading: ReadOptions,
    output: Path,
    chart: Path | None,
    precision: float | None,
) -> Evaluation:
    """Save a model of the pairs, and return how it does. Words are as rare as in the register, or else in the pairs."""
    check_outputs(output, chart, [pairs, register])
    with open_inputs([pairs]) as inputs:
        labelled = read_rows(inputs.pieces)
    left, right, labels = _side(labelled, "left"), _side(labelled, "right"), labels_of(labelled)
    model, evaluation = train(left, right, labels, _word_counts(runner, register, reading, right), precision)
    with writing(str(output)):
        model.save(output)
    if chart:
        with writing(str(chart)):
            evaluation.draw(chart)
    return evaluation


def _side(pairs: pa.Table, side: str) -> pa.Table:
    if (column := find_column(pairs.column_names, [f"{side}_name", side])) is None:
        raise InputError(
            f"The pairs have no column '{side}_name'; their columns are {', '.join(map(repr, pairs.column_names))}"
        )
    return name_table(pairs[column])


def _word_counts(runner: Runner, register: str | None, reading: ReadOptions, right: pa.Table) -> RegisterWords:
    if register is None:
        return register_of(runner, Numbered.of(runner, Parts([right]))).words
    if is_index(register):
        return SavedRegister(Path(register)).words
    with open_inputs([register], reading) as inputs:
        return register_of(runner, Numbered.of(runner, NamedInputs.of(inputs).names(runner))).words
