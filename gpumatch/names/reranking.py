"""The scores of `match`: rules say whether two names are alike, and a model orders the pairs on each side of that.

Candidates are the nearest names by the exact cosine, and a few neighbours. A score depends only on the two names and
on how rare their words are, so on neither the threshold nor `top_k`.
"""

import numpy as np

from gpumatch.compute.arrays import starts_run
from gpumatch.compute.partitions import Parts, Runner
from gpumatch.names.comparison import Comparison, load_model
from gpumatch.names.distinct import DistinctNames, NamePartition
from gpumatch.names.joining import SMALL_REGISTER
from gpumatch.names.neighbours import Candidates
from gpumatch.names.numbered import Numbered
from gpumatch.names.register import Register
from gpumatch.names.similar import most_similar
from gpumatch.names.word_counts import RegisterWords
from gpumatch.search.nearest import TOLERANCE, ScoredPairs
from gpumatch_kernels.names import evidence
from gpumatch_kernels.names.neighbours import CLOSEST, Window
from gpumatch_kernels.primitives import Array

ALIKE = 0.8
"""Names that are alike score above this, and others below it."""
MARGIN = 0.01
FEWEST_RERANKED = 13
"""How many of a query's nearest names by cosine are scored, even to find its one best."""
NEIGHBOURS = Window(reach=8, k=12, least=CLOSEST * 7 // 10, skips_itself=0, skips_apart=1, least_share=40)
"""The neighbours add names that are alike but far apart by cosine, as X AG and X Aktiengesellschaft are."""
WIDER = NEIGHBOURS._replace(least=CLOSEST * 4 // 10, least_share=0)
"""In a small register few names are this close by chance."""


def scores_of(chances: Array, verdicts: Array) -> Array:
    """Return scores from a model's probabilities. The root spreads out the many that are near 0."""
    root = np.sqrt(chances)
    scores = np.where(verdicts == evidence.ALIKE, ALIKE + (1 - MARGIN / 10 - ALIKE) * root, (ALIKE - MARGIN) * root)
    return np.where(chances < 1, scores, 1).astype(np.float32)


def reranked(
    runner: Runner, left: Numbered[NamePartition], right: Numbered[NamePartition], k: int, threshold: float
) -> Parts[ScoredPairs]:
    """Return each left name's `k` best right names that score at least the threshold."""
    register, queries = Register(runner, right), left.holding(runner.map(NamePartition.queries, left.parts))
    candidates = register.neighbours(queries, NEIGHBOURS if register.words.size > SMALL_REGISTER else WIDER)
    similar = most_similar(runner, left, right, max(k + 2, FEWEST_RERANKED), min(threshold, ALIKE))
    candidates = runner.map(_united, similar, candidates)
    found = register.names_in(candidates)
    return runner.map(_score, queries.parts, found, candidates, register.words, left is right, k, threshold)


def _united(similar: ScoredPairs, near: Candidates) -> Candidates:
    device = near.device
    pairs = np.sort(np.concatenate([similar.query << 31 | similar.row, near.query << 31 | near.row]))
    pairs = pairs[starts_run(pairs)]
    return Candidates(pairs >> 31, pairs & 0x7FFFFFFF, device.xp.zeros(len(pairs), np.int64), device=device)


def _score(
    queries: DistinctNames,
    found: DistinctNames,
    pairs: Candidates,
    words: RegisterWords,
    is_mutual: bool,
    k: int,
    threshold: float,
) -> ScoredPairs:
    least = evidence.ALIKE if threshold > ALIKE - MARGIN / 2 else evidence.APART
    scores = scores_of(*Comparison.of(queries, found, pairs, words, is_mutual).judge(load_model(), least))
    kept = np.flatnonzero((scores >= threshold - TOLERANCE) & (scores > 0))
    return ScoredPairs(pairs.query[kept], pairs.row[kept], scores[kept], device=pairs.device).best(k)
