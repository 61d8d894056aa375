"""Small whole jobs, for comparing one way of running with another."""

from functools import partial

import pyarrow.parquet as pq

from benchmarks.generate import generate
from gpumatch.files import open_inputs, open_output
from gpumatch.jobs.name_files import NamedInputs, dedupe_files, join_files, match_files
from gpumatch.jobs.name_index import save_index
from gpumatch.jobs.rows import InputColumns
from gpumatch.jobs.standardize import standardize_files
from gpumatch.merchants.pipeline import resolve
from gpumatch.merchants.settings import Settings
from gpumatch.names.joining import Decider
from gpumatch.names.saved import SavedRegister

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


def join_and_dedupe(runner, source, folder, target):
    """The rows joined to those of the second file, joined to its index, and grouped."""
    folder.mkdir()
    decider, results = Decider.of(None, 0.5), []
    with open_inputs([source]) as all_rows, open_inputs([source / "1.parquet"]) as some:
        left, right = NamedInputs.of(all_rows), NamedInputs.of(some)
        save_index(runner, right.as_register(runner), right.column, None, folder / "index")
        sides = (right, SavedRegister(folder / "index"))
        for job in [*(partial(join_files, runner, left, side) for side in sides), partial(dedupe_files, runner, left)]:
            with open_output(f"{folder}/{target}") as output:
                job(output, decider)
            results.append(pq.read_table(folder / target))
    return results
