"""A fuzzy join of names. Work is done per distinct name, so a copy costs only its rows in the result."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gpumatch.compute.arrays import lengths_of, offsets_of, spread, stable_order, take_or, to_numpy
from gpumatch.compute.columns import as_names, check_names
from gpumatch.compute.device import CPU, Advance, Device
from gpumatch.compute.folding import fold
from gpumatch.compute.partitions import Parts, Runner, by_text, concatenate
from gpumatch.compute.string_index import StringIndex
from gpumatch.compute.text import Text, as_strings
from gpumatch.names.rerank.evidence import count_words
from gpumatch.names.rerank.scores import Reranker, candidates_for
from gpumatch.search.nearest import TOLERANCE, Pairs, check_limits, select, top_k
from gpumatch.search.tfidf import Ngrams, Vocabulary
from gpumatch.search.vectors import Vectors
from gpumatch_kernels.names.pairs import list_pairs
from gpumatch_kernels.primitives import Array

PAIRS_PER_BATCH = 1 << 21


@dataclass(frozen=True)
class NameRows:
    """One partition of an input, in order."""

    names: pa.Array
    first_row: int

    @cached_property
    def keys(self) -> pa.DictionaryArray:
        """What is compared: the folded name, or the name itself if it is all punctuation. Blank names have none."""
        spellings = self.names.dictionary_encode()
        check_names(spellings.dictionary)
        folded = Text.of(spellings.dictionary).translate(fold)
        keys = folded.to_arrow()
        if not folded.sizes().all():
            keys = pc.if_else(pc.equal(keys, ""), pc.utf8_trim_whitespace(spellings.dictionary), keys)
            keys = pc.if_else(pc.equal(keys, ""), None, keys)
        return keys.dictionary_encode().take(spellings.indices)

    @cached_property
    def key_numbers(self) -> Array:
        """Each row's position in `keys.dictionary`, or -1."""
        numbers = self.keys.indices
        return to_numpy(numbers.fill_null(-1) if numbers.null_count else numbers)


@dataclass(frozen=True)
class Matches:
    """The best right rows of the keys in one partition of the left."""

    left: NameRows
    by_key: pa.Table
    k: int
    is_self_join: bool

    def batches(self) -> Iterator[pa.Table]:
        """The result: at least one table, in the order of the left rows, best first."""
        lists = self.by_key["matches"].combine_chunks()
        offsets, matches = lists.offsets.to_numpy(), lists.values
        found = StringIndex(self.by_key["key"]).find(self.left.keys.dictionary)
        lists_of_rows = take_or(found, self.left.key_numbers, -1)
        counts = take_or(lengths_of(offsets), lists_of_rows, 0)
        right_rows, scores = (matches.field(name).to_numpy() for name in ("row", "score"))
        ends = np.searchsorted(counts.cumsum(), np.arange(PAIRS_PER_BATCH, counts.sum(), PAIRS_PER_BATCH))
        for start, stop in pairwise([0, *ends, len(counts)]):
            rows = np.arange(start, stop) + self.left.first_row
            own_rows = rows if self.is_self_join else np.full(len(rows), -1)
            (left, chosen), count = np.empty((2, counts[start:stop].sum()), np.int64), np.zeros(1, np.int64)
            listed = lists_of_rows[start:stop], offsets, right_rows, own_rows, min(self.k, len(matches))
            CPU.launch(list_pairs, len(rows), *listed, left, chosen, count, grain=len(rows))
            left, chosen = left[: count[0]], chosen[: count[0]]
            yield pa.table(
                {
                    "left_row": rows[left],
                    "right_row": right_rows[chosen],
                    "left_name": self.left.names[start:stop].take(left).cast(pa.string()),
                    "right_name": matches.field("name").take(chosen).cast(pa.string()),
                    "score": scores[chosen],
                }
            )


def join_names(
    runner: Runner,
    left: Parts[pa.ChunkedArray],
    right: Parts[pa.ChunkedArray] | None,
    k: int,
    threshold: float,
    rerank: bool = True,
) -> Parts[Matches]:
    check_limits(k, threshold)
    wanted = k + 1 if right is None else k  # one may be the row itself
    with runner.stage("count"):
        left_rows = _number_rows(runner, left)
        right_rows = left_rows if right is None else _number_rows(runner, right)
        right_heads = runner.map(_first_rows, right_rows, wanted)
        left_heads = right_heads if right is None else runner.map(_first_rows, left_rows, 1)
        width = runner.width_for(max(map(runner.count_rows, (left_heads, right_heads))), None)
        index = runner.map(_Distinct.of, runner.shuffle(right_heads, by_text("key"), width), wanted)
        queries = index
        if right is not None:
            queries = runner.map(_Distinct.of, runner.shuffle(left_heads, by_text("key"), width), 1)

    def search() -> Parts[pa.Table]:
        query_vectors, index_vectors = _vectorize(runner, queries, index)
        advance, nearest = runner.advance_by(1 / width**2), None
        depth = candidates_for(wanted) if rerank else wanted
        for shard, vectors in zip(index.each(width), index_vectors.each(width), strict=True):
            nearest = runner.map(_search_shard, nearest, query_vectors, shard, vectors, depth, threshold, advance)
        if rerank:
            nearest = runner.map(_rerank, queries, nearest, _reranker(runner, queries, index), threshold)
        return runner.map(_list_by_key, queries, nearest, wanted)

    by_key = runner.look_up(left_heads, runner.keep("search", search), "key")
    return runner.map(Matches, left_rows, by_key, k, right is None)


def _number_rows(runner: Runner, names: Parts[pa.ChunkedArray]) -> Parts[NameRows]:
    first_rows = offsets_of(np.array(runner.fetch(runner.map(len, names))))[:-1]
    return runner.map(NameRows, runner.map(as_names, names), Parts(first_rows.tolist()))


def _earliest_copies(keys: Array, copies: int) -> Array:
    """The positions of the first few of each key, grouped by key."""
    counts = np.bincount(keys + 1)
    key, place = spread(np.minimum(counts[1:], copies))
    earliest: Array = stable_order(keys + 1)[counts.cumsum()[key] + place]
    return earliest


def _first_rows(rows: NameRows, copies: int) -> pa.Table:
    """Ties go to the lower row, so only the first few copies of a name can be anyone's match."""
    kept = np.sort(_earliest_copies(rows.key_numbers, copies))
    keys = rows.keys.dictionary.take(rows.key_numbers[kept])
    return pa.table({"key": keys, "row": kept + rows.first_row, "name": rows.names.take(kept)})


@dataclass(frozen=True)
class _Distinct:
    """Keys in the order of their first rows, each with its run of `copies`."""

    keys: pa.Array
    offsets: Array
    copies: pa.Table

    @staticmethod
    def of(heads: pa.Table, copies: int) -> "_Distinct":
        keys = as_strings(heads["key"]).dictionary_encode()
        kept = _earliest_copies(keys.indices.to_numpy(), copies)
        offsets = offsets_of(np.bincount(keys.indices.to_numpy()[kept]))
        return _Distinct(keys.dictionary, offsets, heads.drop_columns("key").take(kept))

    def __add__(self, other: "_Distinct") -> "_Distinct":
        offsets = np.append(self.offsets, self.offsets[-1] + other.offsets[1:])
        return _Distinct(pa.concat_arrays([self.keys, other.keys]), offsets, concatenate([self.copies, other.copies]))

    def copies_of(self, keys: Array) -> tuple[Array, Array]:
        """For each copy of some keys: which of them it is a copy of, and its position."""
        key, copy = spread(lengths_of(self.offsets)[keys])
        return key, self.offsets[keys[key]] + copy

    def take(self, keys: Array) -> "_Distinct":
        _, copies = self.copies_of(keys)
        return _Distinct(self.keys.take(keys), offsets_of(lengths_of(self.offsets)[keys]), self.copies.take(copies))


@dataclass(frozen=True)
class _Nearest:
    """Pairs of a query and one of some `names`."""

    pairs: Pairs
    names: _Distinct

    def merge(self, other: "_Nearest", k: int) -> "_Nearest":
        """Each query's `k` best of both, and only the names that those need."""
        names, shifted = self.names + other.names, other.pairs._replace(rows=other.pairs.rows + len(self.names.keys))
        pairs = Pairs(*map(np.concatenate, zip(self.pairs, shifted, strict=True)))
        first_rows = names.copies["row"].to_numpy()[names.offsets[pairs.rows]]
        pairs = select(pairs, pairs._replace(rows=first_rows).best(k))
        used, rows = np.unique(pairs.rows, return_inverse=True)
        return _Nearest(pairs._replace(rows=rows), names.take(used))


def _vectorize(runner: Runner, queries: Parts[_Distinct], index: Parts[_Distinct]) -> list[Parts[Vectors]]:
    ngrams = [runner.map(_ngrams, index, runner.device)]
    counts = runner.fetch(runner.map(Ngrams.vocabulary, ngrams[0]))
    if queries is not index:
        ngrams.insert(0, runner.map(_ngrams, queries, runner.device))
        counts += runner.fetch(runner.map(_count_unshared, queries, ngrams[0], index))
    vocabulary = Vocabulary.merge(counts)
    vectors = [runner.map(Ngrams.weigh, side, vocabulary) for side in ngrams]
    return [vectors[0], vectors[-1]]


def _ngrams(names: _Distinct, device: Device) -> Ngrams:
    return Ngrams.of(Text.of(names.keys, device))


def _count_unshared(queries: _Distinct, ngrams: Ngrams, index: _Distinct) -> Vocabulary:
    """A name on both sides counts once."""
    unshared = StringIndex(index.keys).find(queries.keys) < 0
    return (ngrams if unshared.all() else Ngrams.of(Text.of(queries.keys.filter(unshared), ngrams.device))).vocabulary()


def _search_shard(
    so_far: _Nearest | None,
    queries: Vectors,
    shard: _Distinct,
    vectors: Vectors,
    k: int,
    threshold: float,
    advance: Advance,
) -> _Nearest:
    found = _Nearest(CPU.take_from(queries.device, top_k(queries, vectors, k, threshold, advance)), shard)
    return found if so_far is None else so_far.merge(found, k)


def _reranker(runner: Runner, queries: Parts[_Distinct], index: Parts[_Distinct]) -> Reranker:
    def count(side: Parts[_Distinct]) -> Vocabulary:
        return Vocabulary.merge(runner.fetch(runner.map(lambda names: count_words(names.keys), side)))

    return Reranker(count(queries), None if queries is index else count(index))


def _rerank(queries: _Distinct, nearest: _Nearest, reranker: Reranker, threshold: float) -> _Nearest:
    scores = reranker.score(queries.keys, nearest.names.keys, nearest.pairs)
    return _Nearest(select(nearest.pairs._replace(scores=scores), scores >= threshold - TOLERANCE), nearest.names)


def _list_by_key(queries: _Distinct, nearest: _Nearest, k: int) -> pa.Table:
    pairs, names = nearest.pairs, nearest.names
    pair, copies = names.copies_of(pairs.rows)
    found = Pairs(pairs.queries[pair], names.copies["row"].to_numpy()[copies], pairs.scores[pair])
    best = found.best(k)
    fields = found.rows[best], names.copies["name"].take(copies[best]).combine_chunks(), found.scores[best]
    matches = pa.StructArray.from_arrays(fields, ["row", "name", "score"])
    offsets = offsets_of(np.bincount(found.queries[best], minlength=len(queries.keys)))
    return pa.table({"key": queries.keys, "matches": pa.LargeListArray.from_arrays(offsets, matches)})
