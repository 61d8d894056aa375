"""Parity and timings on a GPU. It needs CuPy and numba-cuda, and uses cuDF and cuML where they are installed.

    python -m benchmarks.gpu [NAMES.parquet] [--distinct N] [--rows N]

NAMES is a table with a `name` column, such as GLEIF's legal names. It times:

- the search for those names and for generated descriptors, by our kernel, by cuML and by brute force;
- resolving the descriptors and matching the names, against all of this machine's cores;
- a whole job from Parquet to Parquet.

Every result is compared with the CPU's, and the exit status is 1 if one differs. Searches are self-joins (top 10,
threshold 0.8) of vectors that are on the device.
"""

import sys
import tempfile
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from benchmarks.generate import generate
from benchmarks.harness import GPUMATCH, Row, argument_parser, publish, run, timed
from benchmarks.in_memory import WARM_UP_ROWS, Job, generated_counts, match, standardize
from gpumatch.cluster.devices import choose_device
from gpumatch.cluster.machine import describe_machine
from gpumatch.compute.device import CPU, Device, Gpu
from gpumatch.compute.folding import fold
from gpumatch.compute.partitions import Runner
from gpumatch.compute.text import Text
from gpumatch.compute.threads import thread_count
from gpumatch.errors import DeviceError
from gpumatch.search import brute_force
from gpumatch.search.nearest import ScoredPairs, top_k
from gpumatch.search.tfidf import Ngrams
from gpumatch.search.vectors import Vectors

K, THRESHOLD = 10, 0.8
BRUTE_FORCE_QUERIES = 4096
"""Brute force does the same work for every query, so its time for all is projected from this many."""
DENSE_CELLS = 1 << 28


def vectorize(names: pa.Array, device: Device) -> Vectors:
    ngrams = Ngrams.of(Text.of(names, device).translate(fold))
    vectors = ngrams.weigh(ngrams.vocabulary(), len(ngrams.kinds))
    device.to_host(vectors.entries[:1])  # a launch returns before its work is done, and a copy waits for it
    return vectors


def by_dense_products(queries: Vectors, index: Vectors) -> Any:
    """Search by brute force with CuPy alone. It finds only each query's best score, which flatters it."""
    features = 1 + (int(index.entries.max()) >> 32)
    rows, asked = (brute_force.as_matrix(side, features) for side in (index, queries))
    step = max(DENSE_CELLS // max(len(index), features), 1)
    tiles = (rows @ asked[at : at + step].toarray().T for at in range(0, len(queries), step))
    return [index.device.to_host(scores.max(axis=0)) for scores in tiles]


def searches(label: str, names: pa.Array, target: float, gpu: Gpu) -> Iterator[Row]:
    on_cpu = vectorize(names, CPU)
    expected, cpu_seconds = timed(lambda: top_k(on_cpu, on_cpu, K, THRESHOLD))
    vectors, vector_seconds = timed(lambda: vectorize(names, gpu), 3)
    found, seconds = timed(lambda: top_k(vectors, vectors, K, THRESHOLD).to(CPU), 3)
    work = {"work": label, "names": len(names)}
    yield {**work, "path": "CPU search", "seconds": cpu_seconds}
    is_equal = np.array_equal(gpu.to_host(vectors.entries), on_cpu.entries)
    yield {**work, "path": "GPU vectors", "seconds": vector_seconds, "equal": is_equal}
    is_equal = found.to_arrow() == expected.to_arrow()
    yield {**work, "path": "GPU search", "seconds": seconds, "equal": is_equal, "H100 target": f"{target} s"}

    few = vectors.slice(0, BRUTE_FORCE_QUERIES)
    rivals = {"CuPy brute force": partial(by_dense_products, few, vectors)}
    if gpu.has("cuml"):
        by_cuml = replace(vectors, device=replace(gpu, search="cuml"))
        rivals["--search cuml"] = partial(top_k, by_cuml.slice(0, len(few)), by_cuml, K, THRESHOLD)
    for name, rival in rivals.items():
        found, rival_seconds = timed(rival, 3)
        projected = rival_seconds * len(vectors) / len(few)
        row = {**work, "path": f"{name}, projected from {len(few):,} queries", "seconds": projected}
        if isinstance(found, ScoredPairs):
            wanted = expected.take(np.flatnonzero(expected.query < len(few)))
            row["equal"] = found.to_arrow() == wanted.to_arrow()
        yield {**row, "ratio": projected / seconds, "H100 target": "ratio 10"}


def against_the_cores(job: Job, rows: pa.Table, gpu: Gpu) -> Iterator[Row]:
    """Time a job in memory, once it is warm, on every core and on the GPU."""
    work, results, seconds = {"work": job.__name__, "names": len(rows)}, [], []
    for runner in (Runner(), Runner(gpu)):
        job(rows[:WARM_UP_ROWS], runner)
        result, taken = timed(partial(job, rows, runner))
        results.append(result.sort_by("descriptor") if "descriptor" in result.column_names else result)
        seconds.append(taken)
    yield {**work, "path": f"CPU, {thread_count()} threads", "seconds": seconds[0]}
    figures = {"seconds": seconds[1], "equal": _are_equal(*results), "ratio": seconds[0] / seconds[1]}
    yield {**work, "path": "GPU", **figures, "H100 target": "ratio 10"}


def _are_equal(left: pa.Table, right: pa.Table) -> bool:
    """Compare tables as text, so that NaN equals NaN."""
    as_text = pa.schema([(name, pa.large_string()) for name in left.column_names])
    return bool(left.schema == right.schema and left.cast(as_text) == right.cast(as_text))


def whole_job(source: Path, folder: Path) -> Iterator[Row]:
    paths = {"CPU": ["--device", "cpu"], "GPU": ["--device", "gpu"]}
    if Gpu().has("dask_cuda"):
        paths["GPU, one Dask worker"] = [*paths["GPU"], "--workers", "1"]
    expected = None
    for number, (path, options) in enumerate(paths.items()):
        finished = run(*GPUMATCH, "standardize", source, "-o", f"{folder}/{number}/", *options)
        found = pq.read_table(folder / str(number))
        is_equal = None if expected is None else found.equals(expected)
        expected = found if expected is None else expected
        yield {"work": f"standardize {len(found):,} rows", "path": path, "seconds": finished.seconds, "equal": is_equal}


def main() -> None:
    parser = argument_parser(__doc__)
    parser.add_argument("names", type=Path, nargs="?")
    parser.add_argument("--distinct", type=int, default=4_000_000, help="generated descriptors")
    parser.add_argument("--rows", type=int, default=10_000_000, help="generated rows")
    options = parser.parse_args()
    try:
        choose_device("gpu", "cuml" if Gpu().has("cuml") else "pruned")  # it checks parity on its samples
    except DeviceError as error:
        sys.exit(str(error))

    gpu = Gpu("pruned")
    rows: list[Row] = [{"work": name, "path": value} for name, value in describe_machine().items()]
    if options.names:
        names = pq.read_table(options.names, columns=["name"])[0].unique().drop_null()
        rows += searches(options.names.name, names, 0.1, gpu)
        rows += against_the_cores(match, pa.table({"name": names}), gpu)
    rows += against_the_cores(standardize, generated_counts(options.distinct), gpu)
    with tempfile.TemporaryDirectory() as scratch:
        source = Path(scratch, "cards.parquet")
        truth = pq.read_table(generate(options.rows, options.distinct, source))
        rows += searches("generated", truth["descriptor"].combine_chunks(), 2, gpu)
        rows += whole_job(source, Path(scratch))
    publish(rows, options.json)
    if any(row.get("equal") is False for row in rows):
        sys.exit("The GPU and the CPU disagree")


if __name__ == "__main__":
    main()
