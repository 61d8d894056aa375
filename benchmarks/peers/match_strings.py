"""One tool's join, from strings to pairs: TOOL K THRESHOLD THREADS OUT.parquet LEFT.parquet [RIGHT.parquet]

Each file's first column holds the names. Without RIGHT, it is a self-join. Peers get each left name only once, and
their pairs are then given to its copies, so that every tool answers for every row.
"""

import sys
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from benchmarks.peers.clock import WARM_UP_ROWS, clock

CELLS_AT_ONCE = 1 << 24
Pairs = tuple[Any, Any, Any]
"""Left rows, right rows and scores."""


@dataclass(frozen=True)
class Join:
    tool: str
    k: int
    threshold: float
    threads: int

    def __call__(self, left: Any, right: Any = None) -> Pairs:
        if self.tool.startswith("gpumatch"):
            return self.by_gpumatch(left, right)
        peer = {"string_grouper": self.by_grouper, "rapidfuzz": self.by_cdist, "scikit-learn": self.by_neighbours}
        names = left.combine_chunks().dictionary_encode()
        k = self.k + (right is None)  # in a self-join they count the row itself
        pairs = peer[self.tool](names.dictionary, right, k)
        if len(names.dictionary) == len(left):
            return pairs
        copy_pairs = for_every_copy if right is None else for_every_left_copy
        return copy_pairs(pairs, names.indices.to_numpy(), k)

    def by_gpumatch(self, left: Any, right: Any) -> Pairs:
        from gpumatch import match

        pairs = match(left, right, self.k, self.threshold, rerank=self.tool == "gpumatch", device="cpu")
        return pairs["left_row"], pairs["right_row"], pairs["score"]

    def by_grouper(self, left: Any, right: Any, k: int) -> Pairs:
        from string_grouper import match_strings

        pairs = match_strings(
            left.to_pandas(),
            None if right is None else right.to_pandas(),
            max_n_matches=k,
            min_similarity=self.threshold,
            number_of_processes=self.threads,
            tfidf_matrix_dtype=np.float32,
            include_zeroes=False,
            force_symmetries=False,
            normalize_to_ascii=any(map(str.isascii, left[:100].to_pylist())),  # it would leave nothing of CJK
        )
        return pairs["left_index"], pairs["right_index"], pairs["similarity"]

    def by_cdist(self, left: Any, right: Any, k: int) -> Pairs:
        """Join with rapidfuzz's default scorer, which is its quickest, though its scores differ from the others'."""
        from rapidfuzz import process, utils

        queries = list(map(utils.default_process, left.to_pylist()))
        index = queries if right is None else list(map(utils.default_process, right.to_pylist()))
        step, found = max(CELLS_AT_ONCE // len(index), 1), []
        for start in range(0, len(queries), step):
            asked = queries if step >= len(queries) else queries[start : start + step]  # whole, it uses the symmetry
            scores = process.cdist(
                asked, index, score_cutoff=100 * self.threshold, dtype=np.uint8, workers=self.threads
            )
            rows, columns = _best_cells(scores, k)
            found.append((rows + start, columns, scores[rows, columns] / 100))
        left_rows, right_rows, scores = map(np.concatenate, zip(*found, strict=True))
        return left_rows, right_rows, scores

    def by_neighbours(self, left: Any, right: Any, k: int) -> Pairs:
        from sklearn.feature_extraction.text import TfidfVectorizer

        from benchmarks.peers.search import nearest

        vectorizer = TfidfVectorizer(analyzer="char_wb", ngram_range=(3, 3), dtype=np.float32)
        index = vectorizer.fit_transform((left if right is None else right).to_pylist())
        queries = index if right is None else vectorizer.transform(left.to_pylist())
        found = nearest(queries, index, k, self.threshold, "sklearn", n_jobs=self.threads).tocoo()
        return found.row, found.col, found.data


def for_every_copy(pairs: Pairs, name_of_row: Any, k: int) -> Pairs:
    """Turn pairs of distinct names into each row's `k` best rows."""
    left, right, scores = map(np.asarray, pairs)
    pair, right = _first_members(name_of_row, right, k)
    best = np.argsort(-scores[pair], kind="stable")
    rows, chosen = _first_members(left[pair[best]], name_of_row, k)
    return rows, right[best[chosen]], scores[pair[best[chosen]]]


def for_every_left_copy(pairs: Pairs, name_of_row: Any, k: int) -> Pairs:
    """Turn the pairs of distinct left names into those of each left row."""
    left, right, scores = map(np.asarray, pairs)
    rows, chosen = _first_members(left, name_of_row, k)
    return rows, right[chosen], scores[chosen]


def _first_members(groups: Any, asked: Any, most: int) -> tuple[Any, Any]:
    """Return positions in `asked`, each beside the first few positions in `groups` that hold the same number."""
    sizes = np.bincount(groups, minlength=asked.max(initial=0) + 1)
    counts = np.minimum(sizes, most)[asked]
    shifts = (np.cumsum(sizes) - sizes)[asked] - (np.cumsum(counts) - counts)
    askers = np.repeat(np.arange(len(asked)), counts)
    return askers, np.argsort(groups, kind="stable")[np.arange(len(askers)) + shifts[askers]]


def _best_cells(scores: Any, k: int) -> tuple[Any, Any]:
    """Return the positive cells among each row's `k` highest. Only rows that have more are partitioned."""
    is_kept = scores > 0
    crowded = np.flatnonzero(np.count_nonzero(is_kept, axis=1) > k)
    if len(crowded):
        is_kept[crowded] = False
        is_kept[crowded[:, None], np.argpartition(scores[crowded].astype(np.int32), -k, axis=1)[:, -k:]] = True
    return np.divmod(np.flatnonzero(is_kept), scores.shape[1])


def main(tool: str, k: str, threshold: str, threads: str, target: str, *sources: str) -> None:
    join = Join(tool, int(k), float(threshold), int(threads))
    sides = [pq.read_table(source, columns=pq.read_schema(source).names[:1])[0] for source in sources]
    pairs = clock(lambda: join(*sides), lambda: join(*(side[:WARM_UP_ROWS] for side in sides)))
    pq.write_table(pa.table(list(pairs), names=["left_row", "right_row", "score"]), target)


if __name__ == "__main__":
    main(*sys.argv[1:])
