"""The search on one matrix for all, and joins from strings to pairs."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from scipy import sparse
from sklearn.feature_extraction.text import TfidfVectorizer

from benchmarks.contest import Contest, Cost, is_ours
from benchmarks.harness import THREADS, Row
from gpumatch.compute.device import why_no_gpu
from gpumatch.files import open_inputs

K = 10
ROUNDING = 1e-5
SEARCHERS = ("gpumatch", "sp_matmul_rs", "sparse_dot_topn", "scikit-learn")
GPU_SEARCHERS = ("gpumatch on a GPU", "cuML")
JOINERS = ("gpumatch", "gpumatch, cosine only", "string_grouper", "rapidfuzz", "scikit-learn")
CLOSEST_PEERS = ("sp_matmul_rs", "string_grouper")
LONG_LIMIT, LIMIT = 300, 12
"""Seconds for one run of gpumatch or its closest peers, and of the others."""

Case = tuple[int, float]
"""At most so many names, and a threshold."""


def read_names(path: Path) -> list[str]:
    with open_inputs([str(path)]) as inputs:
        column = inputs.name_column()
        batches = [names for piece in inputs.pieces for _, names in piece.batches_with_names(column, [])]
    return [name for batch in batches for name in batch.to_pylist() if name]


def sample(names: list[str], size: int) -> list[str]:
    return [names[row] for row in np.sort(np.random.default_rng(0).permutation(len(names))[:size])]


def as_peers_clean(names: list[str]) -> list[str]:
    """Return the distinct names, as string_grouper cleans them."""
    folded = (unicodedata.normalize("NFKD", name.lower()) for name in names)
    return list(dict.fromkeys(re.sub(r"[,-./]|\s|[\u0300-\u036f]", "", name) for name in folded))


def save_vectors(names: list[str], path: Path) -> None:
    vectorizer = TfidfVectorizer(analyzer="char", ngram_range=(3, 3), dtype=np.float32)
    sparse.save_npz(path, vectorizer.fit_transform(names), compressed=False)


def disagreements(ours: Any, theirs: Any, threshold: float) -> int:
    """Count the pairs that one side lacks or scores otherwise, apart from ties for last place and rounding."""
    last = np.where(np.diff(ours.indptr) == K, np.append(ours.data, 0)[ours.indptr[1:] - 1], threshold)
    difference = (ours - theirs).tocoo()
    gap = np.abs(difference.data)
    return int(np.count_nonzero((gap > ROUNDING) & (np.abs(gap - last[difference.row]) > ROUNDING)))


def compare_searches(contest: Contest, names: list[str], cases: Sequence[Case]) -> Iterator[Row]:
    distinct = as_peers_clean(names)
    source, target = contest.folder / "matrix.npz", contest.folder / "found.npz"
    for size, threshold in _within(cases, len(distinct)):
        save_vectors(sample(distinct, size), source)
        ours = None
        for tool in SEARCHERS if why_no_gpu() else SEARCHERS + GPU_SEARCHERS:
            cost = _enter(contest, tool, size, "search", source, K, threshold, THREADS, target)
            found = None if cost.note else sparse.load_npz(target)
            ours = found if tool == "gpumatch" else ours
            differing = None if found is None or ours is None else disagreements(ours, found, threshold)
            case = f"{size:,} names, threshold {threshold}"
            yield {"work": "search", "case": case, "tool": tool, **cost.row(), "pairs that differ": differing}


def compare_joins(contest: Contest, names: list[str], cases: Sequence[Case]) -> Iterator[Row]:
    for size, threshold in _within(cases, len(names)):
        for tool, cost, _ in _joins(contest, [sample(names, size)], K, threshold):
            yield {"work": "self-join", "case": f"{size:,} names, threshold {threshold}", "tool": tool, **cost.row()}


def compare_lookups(
    contest: Contest, case: str, queries: list[str], reference: list[str], answers: Any
) -> Iterator[Row]:
    """Yield each tool's share of queries whose best match is their answer, which is a row of `reference`."""
    for tool, cost, pairs in _joins(contest, [queries, reference], 1, 0):
        right = None if pairs is None else answers[pairs["left_row"].to_numpy()] == pairs["right_row"].to_numpy()
        accuracy = None if right is None else float(right.sum() / len(queries))
        yield {"work": "best match", "case": case, "tool": tool, **cost.row(), "accuracy": accuracy}


def _joins(
    contest: Contest, sides: list[list[str]], k: int, threshold: float
) -> Iterator[tuple[str, Cost, pa.Table | None]]:
    sources = [contest.folder / f"side-{number}.parquet" for number in range(len(sides))]
    for names, source in zip(sides, sources, strict=True):
        pq.write_table(pa.table({"name": names}), source)
    size, target = int((len(sides[0]) * len(sides[-1])) ** 0.5), contest.folder / "pairs.parquet"
    for tool in JOINERS:
        cost = _enter(contest, tool, size, "match_strings", k, threshold, THREADS, target, *sources)
        yield tool, cost, None if cost.note else pq.read_table(target)


def _within(cases: Sequence[Case], names: int) -> list[Case]:
    return list(dict.fromkeys((min(size, names), threshold) for size, threshold in cases))


def _enter(contest: Contest, tool: str, size: int, script: str, *arguments: object) -> Cost:
    if is_ours(tool) or tool in CLOSEST_PEERS:
        return contest.enter(tool, script, tool, *arguments, limit=LONG_LIMIT)
    return contest.enter_if_in_time(tool, size, script, tool, *arguments, limit=LIMIT)
