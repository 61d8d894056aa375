"""How `join`, `dedupe` and an index fare on many names, which are recombined from the words of a real REGISTER.

join    --left and --right names. Half of the left are right ones retyped, and the others have no match.
dedupe  --names and ten times as many, of which a fifth are others retyped.
exact   How many of the groups that the exact search leads to `dedupe` keeps, among --names.
index   One query at a time on an index of REGISTER itself.
"""

import random
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from benchmarks.harness import GPUMATCH, Row, argument_parser, publish, run, timed
from benchmarks.synthetic.companies import Companies
from gpumatch import Index
from gpumatch.compute.partitions import Parts, Runner
from gpumatch.names.distinct import DistinctNames
from gpumatch.names.groups import group_names
from gpumatch.names.joining import Decider
from gpumatch.names.neighbours import Candidates
from gpumatch.names.numbered import Numbered
from gpumatch.names.register import Register
from gpumatch.names.similar import most_similar
from gpumatch_kernels.primitives import Array
from scripts.retyping import retype

BATCH = 1_000_000
EXACT_K, EXACT_COSINE = 32, 0.6


def write(path: Path, rows: int, batch: Callable[[int, int], dict[str, object]]) -> Path:
    """Write a Parquet file of the columns that `batch` gives for a first row and a number of rows."""
    tables = (pa.table(batch(start, min(BATCH, rows - start))) for start in range(0, rows, BATCH))
    with pq.ParquetWriter(path, (first := next(tables)).schema, use_dictionary=False) as writer:
        writer.write_table(first)
        for table in tables:
            writer.write_table(table)
    return path


def with_duplicates(companies: Companies, size: int) -> Array:
    rng = np.random.default_rng(size)
    names = companies.draw(size - size // 5, rng)
    return rng.permutation(np.concatenate([names, companies.retyped(rng.choice(names, size // 5), rng)]))


def measure_join(companies: Companies, left: int, right: int, folder: Path) -> Row:
    rng = np.random.default_rng(0)
    register = np.concatenate([companies.draw(len(part), rng) for part in np.array_split(np.arange(right), 10)])

    def queries(_: int, size: int) -> dict[str, object]:
        sources = np.where(np.arange(size) % 2, rng.integers(right, size=size), -1)
        names = companies.draw(size, rng)
        names[1::2] = companies.retyped(register[sources[1::2]], rng)
        return {"name": companies.text(names), "source": sources}

    write(folder / "right.parquet", right, lambda start, size: {"name": companies.text(register[start : start + size])})
    write(folder / "left.parquet", left, queries)
    done = run(*GPUMATCH, "join", folder / "left.parquet", folder / "right.parquet", "-o", folder / "out.parquet")
    sample = next(pq.ParquetFile(folder / "out.parquet").iter_batches(BATCH, columns=["source", "right_row"]))
    sources, found = sample["source"].to_numpy(), sample["right_row"].fill_null(-1).to_numpy()
    is_right = (sources >= 0) & (found >= 0) & (register[sources] == register[found]).all(axis=1)
    accuracy = {"precision": is_right.sum() / (found >= 0).sum(), "recall": is_right.sum() / (sources >= 0).sum()}
    figures = {"seconds": done.seconds, "peak GB": done.peak_gb} | {name: float(x) for name, x in accuracy.items()}
    return {"job": f"join {left:,} to {right:,}", **figures}


def measure_dedupe(companies: Companies, size: int, folder: Path) -> Row:
    pq.write_table(pa.table({"name": companies.text(with_duplicates(companies, size))}), folder / "names.parquet")
    done = run(*GPUMATCH, "dedupe", folder / "names.parquet", "-o", folder / "out.parquet")
    return {"job": f"dedupe {size:,}", "seconds": done.seconds, "peak GB": done.peak_gb}


def exact_search(register: Register, _: Numbered[DistinctNames], __: Decider) -> Parts[Candidates]:
    """Return the candidates of a register in one partition by the exact search."""
    found = register.runner.gather(most_similar(register.runner, register.names, register.names, EXACT_K, EXACT_COSINE))
    found = found.take(np.flatnonzero(found.query != found.row))
    return Parts([Candidates(found.query, found.row, found.row, device=found.device)])


def measure_exact(names: pa.Array, job: str) -> Row:
    runner, decider = Runner(), Decider.of(None, 0.5)
    tables: Numbered[pa.Table] = Numbered.of(runner, Parts([pa.table({"name": names})]))

    def groups(*search: Callable[..., Parts[Candidates]]) -> set[tuple[int, ...]]:
        centres = runner.gather(group_names(runner, tables, decider, *search)).centre
        rows = np.flatnonzero(np.bincount(centres + 1)[centres + 1] > 1)
        listed = pa.table({"centre": centres[rows], "row": rows}).group_by("centre").aggregate([("row", "list")])
        return {tuple(sorted(members)) for members in listed["row_list"].to_pylist()}

    (exact, seconds), capped = timed(lambda: groups(exact_search)), groups()
    return {"job": job, "seconds": seconds, "exact groups": len(exact), "kept whole": len(exact & capped) / len(exact)}


def measure_index(register: Path, folder: Path) -> Iterator[Row]:
    built = run(*GPUMATCH, "index", register, "-o", folder / "index")
    yield {
        "job": "index",
        "seconds": built.seconds,
        "peak GB": built.peak_gb,
        "MB": (folder / "index").stat().st_size / 1e6,
    }
    rng, milliseconds = random.Random(0), []
    names = rng.sample(pq.read_table(register)["name"].drop_null().to_pylist(), 1000)
    index, seconds = timed(lambda: Index(folder / "index"), repeats=3)
    for query in [retype(name, rng) for name in names]:
        start = time.perf_counter()
        index.lookup(query)
        milliseconds.append(1000 * (time.perf_counter() - start))
    yield {"job": "open the index", "milliseconds": 1000 * seconds}
    yield {"job": "one query, median", "milliseconds": median(milliseconds)}


def main() -> None:
    parser = argument_parser(__doc__)
    parser.add_argument("register", type=Path, metavar="REGISTER", help="a Parquet file with a column `name`")
    parser.add_argument("jobs", nargs="+", choices=["join", "dedupe", "exact", "index"])
    parser.add_argument("--left", type=int, default=30_000_000)
    parser.add_argument("--right", type=int, default=10_000_000)
    parser.add_argument("--names", type=int, default=400_000)
    options, rows = parser.parse_args(), list[Row]()
    companies = Companies.of(options.register)
    with TemporaryDirectory() as temporary:
        if "join" in options.jobs:
            rows.append(measure_join(companies, options.left, options.right, Path(temporary)))
        if "dedupe" in options.jobs:
            measure_dedupe(companies, 1000, Path(temporary))  # compiles the kernels, if need be
            rows += [measure_dedupe(companies, size, Path(temporary)) for size in (options.names, 10 * options.names)]
        if "exact" in options.jobs:
            names = companies.text(with_duplicates(companies, options.names))
            rows.append(measure_exact(names, f"dedupe {options.names:,} by the exact search"))
        if "index" in options.jobs:
            rows += measure_index(options.register, Path(temporary))
    publish(rows, options.json)


if __name__ == "__main__":
    main()
