"""Parity and timings on a GPU. It needs CuPy and numba-cuda, and uses cuDF and cuML where they are installed.

    python -m benchmarks.gpu [NAMES.parquet] [--distinct N] [--rows N]

NAMES is a table with a `name` column, such as GLEIF's legal names. Every result is compared with the CPU's, and the
exit status is 1 if one differs. Searches are self-joins (top 10, threshold 0.8) of vectors that are on the device.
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
from gpumatch.cluster.devices import choose_device
from gpumatch.cluster.machine import describe_machine
from gpumatch.compute.device import CPU, Device, Gpu
from gpumatch.compute.folding import fold
from gpumatch.compute.text import Text
from gpumatch.errors import DeviceError
from gpumatch.search import brute_force
from gpumatch.search.nearest import top_k
from gpumatch.search.tfidf import Ngrams
from gpumatch.search.vectors import Vectors

K, THRESHOLD = 10, 0.8
BRUTE_FORCE_QUERIES = 4096
"""Brute force does the same work for every query, so its time for all is projected from this many."""
DENSE_CELLS = 1 << 28


def vectorize(names: pa.Array, device: Device) -> Vectors:
    ngrams = Ngrams.of(Text.of(names, device).translate(fold))
    return ngrams.weigh(ngrams.vocabulary())


def by_dense_products(queries: Vectors, index: Vectors) -> Any:
    """Brute force with CuPy alone. It finds only each query's best score, which flatters it."""
    features = 1 + (int(index.entries.max()) >> 32)
    rows, asked = (brute_force.as_matrix(side, features) for side in (index, queries))
    step = max(DENSE_CELLS // max(len(index), features), 1)
    tiles = (rows @ asked[at : at + step].toarray().T for at in range(0, len(queries), step))
    return [index.device.to_host(scores.max(axis=0)) for scores in tiles]


def searches(label: str, names: pa.Array, target: float, gpu: Gpu) -> Iterator[Row]:
    on_cpu = vectorize(names, CPU)
    expected, cpu_seconds = timed(lambda: top_k(on_cpu, on_cpu, K, THRESHOLD))
    vectors, vector_seconds = timed(lambda: vectorize(names, gpu), 3)
    found, seconds = timed(lambda: top_k(vectors, vectors, K, THRESHOLD), 3)
    work = {"work": label, "names": len(names)}
    yield {**work, "path": "CPU search", "seconds": cpu_seconds}
    is_equal = np.array_equal(gpu.to_host(vectors.entries), on_cpu.entries)
    yield {**work, "path": "GPU vectors", "seconds": vector_seconds, "equal": is_equal}
    is_equal = all(map(np.array_equal, CPU.take_from(gpu, found), expected))
    yield {**work, "path": "GPU search", "seconds": seconds, "equal": is_equal, "H100 target": f"{target} s"}

    few = vectors.slice(0, BRUTE_FORCE_QUERIES)
    rivals = {"CuPy": partial(by_dense_products, few, vectors)}
    if gpu.has("cuml"):
        rivals["cuML"] = partial(brute_force.nearest, few, vectors, K)
        by_cuml = vectorize(names, replace(gpu, search="cuml"))
        found = CPU.take_from(gpu, top_k(by_cuml.slice(0, len(few)), by_cuml, K, THRESHOLD))
        is_equal = all(map(np.array_equal, found, (part[expected.queries < len(few)] for part in expected)))
        yield {**work, "path": f"--search cuml, {len(few):,} queries", "equal": is_equal}
    for name, rival in rivals.items():
        projected = timed(rival, 3)[1] * len(vectors) / len(few)
        path = f"{name} brute force, projected from {len(few):,} queries"
        yield {**work, "path": path, "seconds": projected, "ratio": projected / seconds, "H100 target": "ratio 10"}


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
        choose_device("gpu")
    except DeviceError as error:
        sys.exit(str(error))

    gpu = Gpu("pruned")
    rows: list[Row] = [{"work": name, "path": value} for name, value in describe_machine().items()]
    if options.names:
        names = pq.read_table(options.names, columns=["name"])[0].unique().drop_null()
        rows += searches(options.names.name, names, 0.1, gpu)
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
