"""From a user's files of records and labelled pairs to a model file."""

from collections.abc import Sequence
from functools import reduce
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from gpumatch.compute.arrays import to_numpy
from gpumatch.compute.columns import as_names
from gpumatch.errors import InputError
from gpumatch.files import open_inputs
from gpumatch.files.output import writing
from gpumatch.jobs.places.resolving import read_table
from gpumatch.places.config import Config, load_config
from gpumatch.places.feeds import feeds_of_files
from gpumatch.places.matching.pairs import GivenPairs, known_columns
from gpumatch.places.matching.scoring import load_model
from gpumatch.places.matching.training import Trained, train
from gpumatch.places.rulings import MARKS
from gpumatch.places.sources import MATCHED_FIELDS, SourceReader
from gpumatch.places.tables import conformed, widened
from gpumatch_kernels.primitives import Array


def train_on_files(
    records: Sequence[str],
    pairs: str,
    output: Path,
    config: str | None,
    precision: float | None,
    phonetic: Sequence[str],
) -> Trained:
    if output.resolve() in {Path(path).resolve() for path in (*records, pairs, *filter(None, [config]))}:
        raise InputError(f"{output} is an input; choose another name for the model")
    labelled = read_table(pairs)
    labels = _labels(known_columns(labelled, ["match"]))
    trained = train(
        GivenPairs.of(_records(records, load_config(config)), labelled), labels, load_model(), precision, phonetic
    )
    with writing(str(output)):
        trained.model.save(output)
    return trained


def _records(paths: Sequence[str], config: Config) -> pa.Table:
    """Read the records as `gpumatch places` does, except that rows without ids are numbered."""
    with open_inputs(paths) as inputs:
        read = SourceReader(config, numbers_rows=True).read(feeds_of_files(inputs, config))
        tables = [known_columns(rows, ("source", "id", *MATCHED_FIELDS)) for rows in read]
    schema = reduce(widened, (rows.schema for rows in tables), pa.schema(dict.fromkeys(("id", "name"), pa.string())))
    return pa.concat_tables([schema.empty_table(), *(conformed(rows, schema) for rows in tables)])


def _labels(pairs: pa.Table) -> Array:
    if "match" not in pairs.column_names:
        raise InputError("The pairs have no column 'match'")
    marks = pc.utf8_lower(pc.utf8_trim_whitespace(as_names(pairs["match"]).fill_null("")))
    found = pc.index_in(marks, pa.array(list(MARKS)))
    if found.null_count:
        unclear = marks.filter(found.is_null())[0].as_py()
        raise InputError(f"A pair's match must be 1 or 0, true or false, or yes or no, not {unclear!r}")
    return to_numpy(pa.array(MARKS.values()).take(found))
