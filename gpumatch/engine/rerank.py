"""Re-ranking: a model reads the words of each pair, and lowers the cosine of those that it doubts.

A score is never above its cosine, so a search at the threshold misses nothing. A pair is compared only with its
query's nearer candidates, so its score depends on neither the threshold nor the number of matches asked for.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gpumatch.engine.arrays import place_in_run, to_numpy
from gpumatch.engine.device import CPU
from gpumatch.engine.lookup import hash_strings
from gpumatch.engine.rerank_evidence import Evidence, Side, gather_evidence
from gpumatch.engine.search import Pairs
from gpumatch.engine.tfidf import Vocabulary
from gpumatch.engine.threads import in_threads
from gpumatch.engine.trees import Trees
from gpumatch_kernels.primitives import Array

SHIPPED_MODEL = Path(__file__).parent / "data" / "same_name.json"
PAIRS_PER_BATCH = 1 << 14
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

    def evidence(self, left: pa.Array, right: pa.Array, pairs: Pairs) -> Iterator[Evidence]:
        """About pairs of unequal keys, in batches that each hold all the pairs of some queries."""
        (left, queries), (right, rows) = _only_used(left, pairs.queries), _only_used(right, pairs.rows)
        if self.right_words is None:
            everywhere = right_words = self.left_words
            ranks = np.zeros(len(rows), np.int64)
        else:
            everywhere, right_words = Vocabulary.merge([self.left_words, self.right_words]), self.right_words
            ranks = place_in_run(queries)
        sides = Side.of(left, everywhere, right_words), Side.of(right, everywhere, self.left_words)
        starts = np.arange(0, len(rows), PAIRS_PER_BATCH)
        starts = np.unique(starts - ranks[starts])
        batches = [slice(*span) for span in zip(starts, [*starts[1:], len(rows)], strict=True)]
        pairs = Pairs(queries, rows, pairs.scores)
        return in_threads(lambda batch: gather_evidence(*sides, select(pairs, batch), ranks[batch]), batches)

    def _score_in_context(self, left: pa.Array, right: pa.Array, pairs: Pairs, weight: float = 1) -> Array:
        trust = in_threads(shipped_model().predict, self.evidence(left, right, pairs))
        return adjust(pairs.scores, np.concatenate(list(trust)), weight)

    def _score_mutually(self, left: pa.Array, right: pa.Array, pairs: Pairs) -> Array:
        """Both directions of a pair are scored as one, with the names in an order that depends only on them."""
        (left, queries), (right, rows) = _only_used(left, pairs.queries), _only_used(right, pairs.rows)
        encoded = pa.concat_arrays([left, right]).dictionary_encode()
        order = np.argsort(hash_strings(encoded.dictionary))
        keys, numbers = encoded.dictionary.take(order), np.argsort(order)[encoded.indices.to_numpy()]
        ends = numbers[queries], numbers[len(left) + rows]
        distinct, positions = CPU.factorize(np.minimum(*ends) * len(keys) + np.maximum(*ends))
        cosines = np.empty(len(distinct), np.float32)
        cosines[positions] = pairs.scores
        once = Pairs(distinct // len(keys), distinct % len(keys), cosines)
        scores: Array = self._score_in_context(keys, keys, once, SELF_JOIN_DOUBT)[positions]
        return scores


def _only_used(keys: pa.Array, rows: Array) -> tuple[pa.Array, Array]:
    """Only the keys in `rows`, and their new numbers."""
    is_used = np.bincount(rows, minlength=len(keys)) > 0
    return keys.filter(is_used), (np.cumsum(is_used) - 1)[rows]


def select(pairs: Pairs, positions: Array | slice) -> Pairs:
    return Pairs(*(part[positions] for part in pairs))
