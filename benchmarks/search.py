"""The search against sp_matmul_rs on the same matrix, and `match` against string_grouper.

python -m benchmarks.search NAMES_FILE [--size quick|full]
"""

import re
import tempfile
import unicodedata
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from scipy import sparse
from sklearn.feature_extraction.text import TfidfVectorizer

import gpumatch
from benchmarks.harness import PEERS, THREADS, Row, argument_parser, publish, run, timed
from gpumatch.files import open_inputs

K = 10
ALL = 1 << 62
CASES = {
    "quick": [(1000, 0.8), (1000, 0), (20_000, 0.8), (20_000, 0)],
    "full": [(ALL, 0.8), (ALL, 0.6), (100_000, 0.95), (100_000, 0.4), (100_000, 0)],
}
ROUNDING = 1e-5


def read_names(path: str) -> list[str]:
    with open_inputs([path]) as inputs:
        column = inputs.name_column()
        batches = [names for piece in inputs.pieces for _, names in piece.batches_with_names(column, [])]
    return [name for batch in batches for name in batch.to_pylist() if name]


def sample(names: list[str], size: int) -> list[str]:
    return [names[row] for row in np.sort(np.random.default_rng(0).permutation(len(names))[:size])]


def as_peers_clean(name: str) -> str:
    return re.sub(r"[,-./]|\s|[\u0300-\u036f]", "", unicodedata.normalize("NFKD", name.lower()))


def disagreements(ours: Any, theirs: Any, threshold: float) -> int:
    """Pairs that one side lacks or scores otherwise, apart from ties for last place and rounding at the threshold."""
    last = np.where(np.diff(ours.indptr) == K, np.append(ours.data, 0)[ours.indptr[1:] - 1], threshold)
    difference = (ours - theirs).tocoo()
    gap = np.abs(difference.data)
    return int(np.count_nonzero((gap > ROUNDING) & (np.abs(gap - last[difference.row]) > ROUNDING)))


def compare_searches(names: list[str], cases: list[tuple[int, float]], peers: str, folder: Path) -> Iterator[Row]:
    distinct = list(dict.fromkeys(map(as_peers_clean, names)))
    source, target = folder / "matrix.npz", folder / "found.npz"
    for size, threshold in cases:
        vectorizer = TfidfVectorizer(analyzer="char", ngram_range=(3, 3), dtype=np.float32)
        matrix = vectorizer.fit_transform(sample(distinct, size))
        sparse.save_npz(source, matrix, compressed=False)
        theirs = run(peers, PEERS / "search.py", "sp_matmul_rs", source, K, threshold, THREADS, target).json()[
            "seconds"
        ]
        found, ours = timed(partial(gpumatch.cosine_top_k, matrix, matrix, K, threshold, device="cpu"), repeats=3)
        differing = disagreements(found, sparse.load_npz(target), threshold)
        yield _row("cosine_top_k", "sp_matmul_rs", matrix.shape[0], threshold, ours, theirs) | {
            "pairs that differ": differing
        }


def compare_joins(names: list[str], threshold: float, peers: str, folder: Path) -> Iterator[Row]:
    pq.write_table(pa.table({"name": names}), folder / "names.parquet")
    theirs = run(peers, PEERS / "match_strings.py", folder / "names.parquet", K, threshold, THREADS).json()["seconds"]
    for rerank in (False, True):
        _, ours = timed(partial(gpumatch.match, names, None, K, threshold, rerank=rerank, device="cpu"), repeats=3)
        yield _row(f"match, rerank={rerank}", "string_grouper", len(names), threshold, ours, theirs)


def _row(work: str, peer: str, names: int, threshold: float, ours: float, theirs: float) -> dict[str, Any]:
    return {
        "work": work,
        "peer": peer,
        "names": names,
        "threshold": threshold,
        "ours s": ours,
        "peer s": theirs,
        "ratio": theirs / ours,
    }


if __name__ == "__main__":
    parser = argument_parser(__doc__)
    parser.add_argument("names")
    parser.add_argument("--size", choices=CASES, default="full")
    options = parser.parse_args()
    names, cases = read_names(options.names), CASES[options.size]
    with tempfile.TemporaryDirectory() as folder:
        rows = list(compare_searches(names, cases, options.peers, Path(folder)))
        rows += compare_joins(sample(names, cases[0][0]), cases[0][1], options.peers, Path(folder))
    publish(rows, options.json)
    if any(row.get("pairs that differ") for row in rows):
        raise SystemExit("The searches disagree")
