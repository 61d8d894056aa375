"""Re-ranking: a model reads the words of each pair, and lowers the cosine of those that it doubts.

A score is never above its cosine, so a search at the threshold misses nothing. A pair is compared only with its
query's nearer candidates, so its score depends on neither the threshold nor the number of matches asked for.
"""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gpumatch.compute.arrays import place_in_run, to_numpy
from gpumatch.compute.device import CPU
from gpumatch.compute.string_index import hash_strings
from gpumatch.compute.threads import in_threads
from gpumatch.compute.trees import Trees
from gpumatch.names.rerank.evidence import Comparison, Side
from gpumatch.search.nearest import Pairs, select
from gpumatch.search.tfidf import Vocabulary
from gpumatch_kernels.primitives import Array

SHIPPED_MODEL = Path(__file__).parents[1] / "data" / "same_name.json"
PAIRS_PER_BATCH = 1 << 12
SURE = 0.9
"""From this much trust on, a pair keeps its whole cosine."""
SELF_JOIN_DOUBT = 1 / 3
"""A self-join lists similar names and picks no winner, so doubt counts for less there."""
ALMOST_ONE = np.nextafter(np.float32(1), np.float32(0))


def candidates_for(k: int) -> int:
    """How many of a query's nearest names are re-ranked to find its best `k`."""
    return max(k + 2, 13)


def lowest_scores(cosines: Array) -> Array:
    """What a pair scores with no trust at all. A cosine of 0.95 still reaches the default threshold."""
    lowest: Array = np.maximum(4 * cosines - 3, cosines / 8)
    return lowest


def adjust(cosines: Array, trust: Array, weight: float = 1) -> Array:
    doubt = weight * np.maximum(1 - trust / SURE, 0)
    scores: Array = (cosines - doubt * (cosines - lowest_scores(cosines))).astype(np.float32)
    return scores


@cache
def shipped_model() -> Trees:
    return Trees.load(SHIPPED_MODEL)


@dataclass(frozen=True)
class Reranker:
    """Holds the word counts of a join's two sides. A self-join has only the left."""

    left_words: Vocabulary
    right_words: Vocabulary | None

    def score(self, left: pa.Array, right: pa.Array, pairs: Pairs) -> Array:
        """The new score of each pair of keys."""
        scores, unequal = pairs.scores.copy(), np.flatnonzero(pairs.scores < 1)
        # Different keys can have the same trigrams.
        perfect = np.flatnonzero(pairs.scores >= 1)
        differ = pc.not_equal(left.take(pairs.queries[perfect]), right.take(pairs.rows[perfect]))
        scores[perfect[to_numpy(differ)]] = ALMOST_ONE
        if len(unequal):
            score_pairs = self._score_mutually if self.right_words is None else self._score_in_context
            scores[unequal] = score_pairs(left, right, select(pairs, unequal))
        return scores

    def compare(self, left: pa.Array, right: pa.Array, pairs: Pairs) -> Comparison:
        """Pairs of unequal keys from two sides, each beside its query's nearer candidates."""
        assert self.right_words is not None
        (left, queries), (right, rows) = _only_used(left, pairs.queries), _only_used(right, pairs.rows)
        everywhere = Vocabulary.merge([self.left_words, self.right_words])
        sides = Side.of(left, everywhere, self.right_words), Side.of(right, everywhere, self.left_words)
        return Comparison(*sides, Pairs(queries, rows, pairs.scores), place_in_run(queries))

    def _score_in_context(self, left: pa.Array, right: pa.Array, pairs: Pairs) -> Array:
        return adjust(pairs.scores, _trust(self.compare(left, right, pairs)))

    def _score_mutually(self, left: pa.Array, right: pa.Array, pairs: Pairs) -> Array:
        """Both directions of a pair are scored as one, with the names in an order that depends only on them."""
        keys, ends = left, np.stack([pairs.queries, pairs.rows])
        if right is not left:
            both = pa.concat_arrays([left, right]).dictionary_encode()
            keys, ends = both.dictionary, both.indices.to_numpy()[ends + np.array([[0], [len(left)]])]
        keys, ends = _only_used(keys, ends)
        queries, rows = np.where(np.less(*hash_strings(keys)[ends]), ends, ends[::-1])
        _, positions = CPU.factorize(queries * len(keys) + rows)
        once = np.empty(positions.max() + 1, np.int64)
        once[positions] = np.arange(len(positions))

        side, pairs = Side.of(keys, self.left_words, self.left_words), select(Pairs(queries, rows, pairs.scores), once)
        trust = _trust(Comparison(side, side, pairs, np.zeros(len(once), np.int64)))
        scores: Array = adjust(pairs.scores, trust, SELF_JOIN_DOUBT)[positions]
        return scores


def _trust(comparison: Comparison) -> Array:
    model, batches = shipped_model(), comparison.batches(PAIRS_PER_BATCH)
    return np.concatenate(list(in_threads(lambda batch: model.predict(batch.evidence()), batches)))


def _only_used(keys: pa.Array, rows: Array) -> tuple[pa.Array, Array]:
    """Only the keys in `rows`, and their new numbers."""
    is_used = np.bincount(rows.ravel(), minlength=len(keys)) > 0
    return keys.filter(is_used), (np.cumsum(is_used) - 1)[rows]
