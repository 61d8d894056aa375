"""Small whole jobs, for comparing one way of running with another."""

from functools import partial

import pyarrow.parquet as pq

from benchmarks.generate import generate
from gpumatch.files import open_inputs, open_output
from gpumatch.jobs.match import match_files
from gpumatch.jobs.rows import InputColumns
from gpumatch.jobs.standardize import standardize_files
from gpumatch.merchants.pipeline import resolve
from gpumatch.merchants.settings import Settings

RESOLVE = partial(resolve, settings=Settings())


def write_cards(folder, files=5, rows=3000, distinct=1200):
    """A folder of Parquet files, with blank descriptors among their rows and one file that has no rows."""
    generate(rows, distinct, folder / "all.parquet")
    table = pq.read_table(folder / "all.parquet")
    table = table.set_column(0, "descriptor", [[None, "", " ", *table["descriptor"].to_pylist()[3:]]])
    (folder / "cards").mkdir()
    for number in range(files):
        pq.write_table(table.slice(number * rows // files, rows // files), folder / "cards" / f"{number}.parquet")
    pq.write_table(table[:0], folder / "cards" / "2-empty.parquet")
    return folder / "cards"


def standardize(runner, source, target, resolver=RESOLVE):
    with open_inputs([source]) as inputs, open_output(target) as output:
        summary = standardize_files(runner, inputs, InputColumns.find(inputs), output, resolver)
    return summary, pq.read_table(target)


def match(runner, source, target, threshold=0.6):
    with open_inputs([source]) as inputs, open_output(target) as output:
        pairs = match_files(runner, inputs, None, output, 3, threshold)
    return pairs, pq.read_table(target)
