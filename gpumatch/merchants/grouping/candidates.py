"""The few names that each name is compared with. Their number is capped, so the work is linear."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gpumatch.compute.arrays import best_in_group, starts_run, to_numpy
from gpumatch.compute.device import Device
from gpumatch.compute.string_index import shared_prefixes
from gpumatch.compute.text import Text
from gpumatch.merchants.grouping.names import Names
from gpumatch.search.nearest import top_k
from gpumatch.search.tfidf import Ngrams, Vocabulary
from gpumatch_kernels.primitives import Array

NEIGHBOURS = 2
SHORTEST_SHARED = 5
STEM_WORDS = 4
NEAREST, LEAST_SIMILAR = 3, 0.5
NOMINAL_NAMES = 100_000
"""IDF is counted within a block and against this fixed total, so that it does not depend on the partitions."""


def propose(names: Names, device: Device) -> tuple[Array, Array]:
    """Pairs of a name that is free to join another, and one of lower rank. Each pair comes once, in order."""
    if len(names) < 2 or names.is_fixed.all():
        return np.empty(0, np.int64), np.empty(0, np.int64)
    left, right = map(np.concatenate, zip(*_adjacent(names), _by_stem(names), _similar(names, device), strict=True))
    joiner, anchor = names.as_joiners_and_anchors(left, right)
    pairs = np.sort((joiner << 32 | anchor)[(joiner != anchor) & ~names.is_fixed[joiner]])
    pairs = pairs[starts_run(pairs)]
    return pairs >> 32, pairs & 0xFFFFFFFF


def _adjacent(names: Names) -> Iterator[tuple[Array, Array]]:
    """In sorted order a cut or glued name lies next to its whole one, and so does an abbreviated one, spelled out."""
    in_full = pa.table({"block": names.blocks, "key": names.keys_in_full.to_arrow()})
    by_full_key = to_numpy(pc.sort_indices(in_full, [("block", "ascending"), ("key", "ascending")])).astype(np.int64)
    for keys, order, reach in ((names.keys, np.arange(len(names)), NEIGHBOURS), (names.keys_in_full, by_full_key, 1)):
        for distance in range(1, reach + 1):
            left, right = order[:-distance], order[distance:]
            is_near = shared_prefixes(keys, left, right) >= np.minimum(SHORTEST_SHARED, keys.sizes()[left])
            is_near &= names.blocks[left] == names.blocks[right]
            yield left[is_near], right[is_near]


def _by_stem(names: Names) -> tuple[Array, Array]:
    """For each run of leading words: the best name that starts so, and the name that is just those words."""
    words = names.words
    word = np.flatnonzero((words.places < STEM_WORDS) & (words.text.offsets[1:] - names.keys.offsets[words.owners] > 2))
    stems, owners = names.stems[word], words.owners[word]
    best, whole = np.full((2, len(names.stems)), -1)
    leaders = best_in_group(stems, names.rank[owners])
    best[stems[leaders]] = owners[leaders]
    whole[names.stems[words.offsets[1:] - 1]] = np.arange(len(names))
    left, right = np.tile(owners, 2), np.concatenate([best[stems], whole[stems]])
    return left[right >= 0], right[right >= 0]


def _similar(names: Names, device: Device) -> tuple[Array, Array]:
    """The search finds what differs early on: a typo, or an abbreviated first word."""
    ngrams = Ngrams.of(Text.of(names.table["key"], device), names.blocks)
    counts = ngrams.vocabulary()
    vectors = ngrams.weigh(
        Vocabulary(counts.codes, np.minimum(counts.frequencies, NOMINAL_NAMES), NOMINAL_NAMES, device)
    )
    new = np.flatnonzero(~names.is_known)
    pairs = top_k(
        vectors if len(new) == len(names) else vectors.take(device.xp.asarray(new)), vectors, NEAREST + 1, LEAST_SIMILAR
    )
    return new[device.to_host(pairs.queries)], device.to_host(pairs.rows)
