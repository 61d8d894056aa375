"""Standardizing a column or a frame, in memory or on Dask."""

import logging
from typing import Any

import pyarrow as pa

from gpumatch.compute.columns import as_names, to_arrow
from gpumatch.compute.partitions import Parts, Runner, by_text
from gpumatch.compute.threads import in_threads
from gpumatch.errors import InputError
from gpumatch.exports.export import Export
from gpumatch.exports.spending import Spending, spending_in_columns, spending_in_tables
from gpumatch.jobs.frames import Frame, is_dask, with_index_of
from gpumatch.jobs.resolving import Resolver
from gpumatch.merchants.rows.annotating import Annotator, answer_columns
from gpumatch.merchants.rows.counting import as_counts, count_descriptors

ROWS_PER_BATCH = 1 << 20
MOST_SHARED_ANSWERS = 5_000_000
"""Up to here, every worker holds all the answers for a Dask column whose divisions are unknown."""


def standardize_column(names: Any, mcc: Any, resolve: Resolver, runner: Runner) -> Any:
    """Return an Arrow table of each name and its answer, or a Dask frame for a Dask column."""
    if is_dask(names):
        return _standardize_dask(names, mcc, resolve, runner)
    descriptors = to_arrow(names)
    answers = resolve(runner, Parts([_count_column(descriptors, mcc)]))
    table = _annotate_column(descriptors, Annotator(runner.gather(runner.map(answer_columns, answers))))
    return with_index_of(names, table)


def standardize_frame(frame: Frame, export: Export, resolve: Resolver, runner: Runner) -> Any:
    """Return the user's kind of frame, with each row's answer added."""
    descriptors, mcc = runner.map(export.descriptors.read, frame.tables(export.descriptors.columns)), export.mcc
    counts = runner.map(_count_column, descriptors, None if mcc is None else frame.column(mcc))
    answers = runner.map(answer_columns, resolve(runner, counts))
    annotators = runner.map(Annotator, runner.look_up(counts, answers, "descriptor"))
    answered = runner.map(_annotate_column, descriptors, annotators)
    return frame.with_columns(runner.map(pa.Table.drop_columns, answered, "descriptor"))


def frame_spending(runner: Runner, frame: Frame, export: Export) -> Spending | None:
    if export.money is None:
        return None
    return spending_in_tables(
        runner, frame.tables([*export.descriptors.columns, *export.money.columns]), export, export.money
    )


def column_spending(
    runner: Runner, names: Any, amounts: Any, currencies: Any, purchases: str | None = None
) -> Spending | None:
    if amounts is None:
        return None
    is_stated = currencies is not None
    parts: Parts[Any] = Parts([names])
    if is_dask(names):
        from gpumatch.cluster.frames import partitions_of

        parts, amounts, currencies = partitions_of(runner, names, amounts, currencies)
    return spending_in_columns(runner, parts, amounts, currencies, is_stated, purchases)


def _standardize_dask(names: Any, mcc: Any, resolve: Resolver, runner: Runner) -> Any:
    from gpumatch.cluster import frames

    descriptors, codes = frames.partitions_of(runner, names, mcc)
    counts = runner.map(_count_column, descriptors, codes)
    answers = runner.map(answer_columns, resolve(runner, counts))
    if not names.known_divisions:  # as in a frame from several files, whose index starts again in each
        if runner.count_rows(answers) <= MOST_SHARED_ANSWERS:
            annotator = runner.map(Annotator, runner.shuffle(answers, by_text("descriptor"), 1))
            return frames.mapped(runner, _annotate_column, names, annotator)
        logging.getLogger("gpumatch").warning("Assign this result to its frame only if no index value repeats there")
    annotators = runner.map(Annotator, runner.look_up(counts, answers, "descriptor"))
    answered = runner.map(_annotate_column, descriptors, annotators)
    return frames.frame_of(runner, runner.map(frames.as_frame, answered, descriptors), names)


def _batches(column: pa.ChunkedArray) -> list[slice]:
    return [slice(start, start + ROWS_PER_BATCH) for start in range(0, max(len(column), 1), ROWS_PER_BATCH)]


def _count_column(names: Any, mcc: Any) -> pa.Table:
    descriptors, codes = to_arrow(names), None if mcc is None else to_arrow(mcc)
    if codes is not None and len(codes) != len(descriptors):
        raise InputError(f"There are {len(descriptors):,} names but {len(codes):,} MCCs")
    batches = _batches(descriptors)
    return count_descriptors(as_counts(descriptors[at], codes=None if codes is None else codes[at]) for at in batches)


def _annotate_column(names: Any, annotator: Annotator) -> pa.Table:
    descriptors = to_arrow(names)

    def annotate(at: slice) -> pa.Table:
        table = annotator.annotate(descriptors[at]).add_column(0, "descriptor", as_names(descriptors[at]))
        return table.cast(
            pa.schema([field if field.name == "confidence" else field.with_type(pa.string()) for field in table.schema])
        )

    return pa.concat_tables(in_threads(annotate, _batches(descriptors)))
