"""The exact search for names with similar trigrams, over partitions."""

from dataclasses import dataclass, replace

import numpy as np

from gpumatch.compute.device import Advance
from gpumatch.compute.partitions import Parts, Runner
from gpumatch.compute.text import Text
from gpumatch.names.distinct import NamePartition, find_originals
from gpumatch.names.numbered import Numbered
from gpumatch.search.nearest import ScoredPairs, top_k
from gpumatch.search.tfidf import Ngrams, Vocabulary
from gpumatch.search.vectors import Vectors
from gpumatch_kernels.primitives import Array


@dataclass(frozen=True)
class _Searchable:
    vectors: Vectors
    rows: Array


def most_similar(
    runner: Runner, left: Numbered[NamePartition], right: Numbered[NamePartition], k: int, threshold: float
) -> Parts[ScoredPairs]:
    """Return the `k` right names with the highest cosine to each left name, which is at least the threshold.

    A name is known by its first row. The two sides may be the same. Trigrams are weighed by the names of both.
    """
    index_ngrams = runner.map(_ngrams, right.parts, True)
    counts = runner.fetch(runner.map(_vocabulary, right.parts, index_ngrams))
    is_mirror = left is right and len(left.parts) == 1
    query_ngrams = index_ngrams if is_mirror else runner.map(_ngrams, left.parts, False)
    if left is not right:
        counts += runner.fetch(runner.map(_vocabulary, _only_new(runner, left, right), query_ngrams, True))
    vocabulary = Vocabulary.merge(counts)
    index = runner.map(_weighed, right.parts, index_ngrams, vocabulary)
    queries = index if is_mirror else runner.map(_weighed, left.parts, query_ngrams, vocabulary)
    del index_ngrams, query_ngrams
    advance, nearest = runner.advance_by(1 / (len(queries) * len(index))), None
    for shard in index.each(len(queries)):
        nearest = runner.map(_search, nearest, queries, None if is_mirror else shard, k, threshold, advance)
    assert nearest is not None
    return nearest


def _ngrams(part: NamePartition, only_originals: bool) -> Ngrams:
    """Return the trigrams of each name. A name that is left out stays in its place, with none."""
    words: Text = part.names.normal.words
    if only_originals and not (is_original := part.is_original).all():
        words = words.take(np.where(is_original, words.device.xp.arange(len(words)), -1))
    return Ngrams.of(words)


def _vocabulary(part: NamePartition, ngrams: Ngrams, has_every_name: bool = False) -> Vocabulary:
    """Return the counts over a partition's original names."""
    originals = int(np.count_nonzero(part.is_original))
    if has_every_name and originals < len(part.names):
        ngrams = _ngrams(part, True)
    return replace(ngrams.vocabulary(), names=originals)


def _only_new(runner: Runner, left: Numbered[NamePartition], right: Numbered[NamePartition]) -> Parts[NamePartition]:
    """Return the left partitions as if they came after the right ones, so that a name on both sides counts once."""
    shifted = runner.map(_shifted, left.parts, right.count)
    bounds = (*right.bounds, *(right.count + bound for bound in left.bounds[1:]))
    both = find_originals(runner, Numbered(Parts([*right.parts.handles, *shifted.handles]), bounds))
    return Parts(both.parts.handles[len(right.parts) :])


def _shifted(part: NamePartition, rows: int) -> NamePartition:
    return replace(part, keys=replace(part.keys, row=part.keys.row + rows))


def _weighed(part: NamePartition, ngrams: Ngrams, vocabulary: Vocabulary) -> _Searchable:
    return _Searchable(ngrams.weigh(vocabulary), part.names.row)


def _search(
    so_far: ScoredPairs | None,
    queries: _Searchable,
    shard: _Searchable | None,
    k: int,
    threshold: float,
    advance: Advance,
) -> ScoredPairs:
    index = shard or queries
    pairs = top_k(queries.vectors, index.vectors, k, threshold, advance)
    found = replace(pairs, query=queries.rows[pairs.query], row=index.rows[pairs.row])
    return found if so_far is None else ScoredPairs.concatenate([so_far, found]).best(k)
