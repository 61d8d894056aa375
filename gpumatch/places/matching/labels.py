"""From a user's files of records and labelled pairs to a model file."""

from collections.abc import Sequence
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from gpumatch.engine.arrays import to_numpy
from gpumatch.engine.columns import as_names
from gpumatch.errors import InputError, OutputError
from gpumatch.files import open_inputs
from gpumatch.places.matching.pairs import GivenPairs
from gpumatch.places.matching.scoring import load_model
from gpumatch.places.matching.training import Trained, train
from gpumatch_kernels.primitives import Array

RECORD_COLUMNS = ("id", "source", "name", "address", "city", "postcode", "phone", "website", "lat", "lon")
YES, NO = ["1", "true", "yes"], ["0", "false", "no"]


def train_on_files(
    records: Sequence[str], pairs: str, output: Path, precision: float | None, phonetic: Sequence[str]
) -> Trained:
    if output.resolve() in {Path(path).resolve() for path in (*records, pairs)}:
        raise InputError(f"{output} is an input; choose another name for the model")
    labelled = _read([pairs], ("left_id", "right_id", "match"))
    given = GivenPairs.of(_read(records, RECORD_COLUMNS), labelled)
    trained = train(given, _labels(labelled), load_model(), precision, phonetic)
    try:
        trained.model.save(output)
    except OSError as error:
        raise OutputError(f"cannot write {output}: {error.strerror}") from None
    return trained


def _read(paths: Sequence[str], wanted: Sequence[str]) -> pa.Table:
    with open_inputs(paths) as inputs:
        found = {column: name for name in wanted if (column := inputs.find_column([name]))}
        batches = [batch for piece in inputs.pieces for batch in piece.batches(list(found))]
        empty = inputs.schema.empty_table().select(list(found))
        return pa.concat_tables([empty, *batches]).rename_columns(list(found.values()))


def _labels(pairs: pa.Table) -> Array:
    if "match" not in pairs.column_names:
        raise InputError("The pairs have no column 'match'")
    labels = pc.utf8_lower(pc.utf8_trim_whitespace(as_names(pairs["match"]).fill_null("")))
    if len(unclear := labels.filter(pc.invert(pc.is_in(labels, pa.array(YES + NO))))):
        raise InputError(f"A pair's match must be one of {', '.join(YES + NO)}, not {unclear[0].as_py()!r}")
    return to_numpy(pc.is_in(labels, pa.array(YES)))
