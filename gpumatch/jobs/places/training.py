"""From a user's files of records and labelled pairs to a model file."""

from collections.abc import Sequence
from functools import reduce
from pathlib import Path

import pyarrow as pa

from gpumatch.files import open_inputs
from gpumatch.files.output import writing
from gpumatch.jobs.labelled_pairs import check_outputs, labels_of
from gpumatch.jobs.places.resolving import read_table
from gpumatch.places.config import Config, load_config
from gpumatch.places.feeds import feeds_of_files
from gpumatch.places.matching.pairs import GivenPairs, known_columns
from gpumatch.places.matching.scoring import load_model
from gpumatch.places.matching.training import Trained, train
from gpumatch.places.sources import MATCHED_FIELDS, SourceReader
from gpumatch.places.tables import conformed, widened


def train_on_files(
    records: Sequence[str],
    pairs: str,
    output: Path,
    chart: Path | None,
    config: str | None,
    precision: float | None,
    phonetic: Sequence[str],
) -> Trained:
    """Fit a model to the labelled pairs, and save it and any chart."""
    check_outputs(output, chart, [*records, pairs, config])
    labelled = read_table(pairs)
    labels, given = labels_of(labelled), GivenPairs.of(_records(records, load_config(config)), labelled)
    trained = train(given, labels, load_model(), precision, phonetic)
    with writing(str(output)):
        trained.model.save(output)
    if chart:
        with writing(str(chart)):
            trained.evaluation.draw(chart)
    return trained


def _records(paths: Sequence[str], config: Config) -> pa.Table:
    """Read the records as `gpumatch places` does, except that rows without ids are numbered."""
    with open_inputs(paths) as inputs:
        read = SourceReader(config, numbers_rows=True).read(feeds_of_files(inputs, config))
        tables = [known_columns(rows, ("source", "id", *MATCHED_FIELDS)) for rows in read]
    schema = reduce(widened, (rows.schema for rows in tables), pa.schema(dict.fromkeys(("id", "name"), pa.string())))
    return pa.concat_tables([schema.empty_table(), *(conformed(rows, schema) for rows in tables)])
