"""The exact search for names with similar trigrams, over partitions."""

from dataclasses import dataclass, replace

import numpy as np

from gpumatch.compute.device import Advance
from gpumatch.compute.partitions import Parts, Runner, total_by
from gpumatch.compute.text import Text
from gpumatch.names.distinct import NamePartition, count_originals, find_originals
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
    counts = runner.fetch(runner.map(Ngrams.vocabulary, index_ngrams))
    is_mirror, names = left is right and len(left.parts) == 1, count_originals(runner, right.parts)
    query_ngrams = index_ngrams if is_mirror else runner.map(_ngrams, left.parts, False)
    if left is not right:
        new = _only_new(runner, left, right)
        counts += runner.fetch(runner.map(_vocabulary, new, query_ngrams))
        names += count_originals(runner, new)
    vocabulary = total_by(Vocabulary.concatenate(counts), "codes")
    index = runner.map(_weighed, right.parts, index_ngrams, vocabulary, names)
    queries = index if is_mirror else runner.map(_weighed, left.parts, query_ngrams, vocabulary, names)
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


def _vocabulary(part: NamePartition, of_every_name: Ngrams) -> Vocabulary:
    """Return the counts over a partition's original names."""
    return (of_every_name if part.is_original.all() else _ngrams(part, True)).vocabulary()


def _only_new(runner: Runner, left: Numbered[NamePartition], right: Numbered[NamePartition]) -> Parts[NamePartition]:
    """Return the left partitions as if they came after the right ones, so that a name on both sides counts once."""
    shifted = runner.map(_shifted, left.parts, right.count)
    bounds = (*right.bounds, *(right.count + bound for bound in left.bounds[1:]))
    both = find_originals(runner, Numbered(Parts([*right.parts.handles, *shifted.handles]), bounds))
    return Parts(both.parts.handles[len(right.parts) :])


def _shifted(part: NamePartition, rows: int) -> NamePartition:
    return replace(part, keys=replace(part.keys, row=part.keys.row + rows))


def _weighed(part: NamePartition, ngrams: Ngrams, vocabulary: Vocabulary, names: int) -> _Searchable:
    return _Searchable(ngrams.weigh(vocabulary, names), part.names.row)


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
