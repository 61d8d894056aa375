"""Dealing names to partitions, a block at a time.

A block is the names that start with the same three characters. One that is large is cut, in sorted order, into blocks
of about SAMPLED * SAMPLES_PER_BLOCK names. The boundaries are chosen by the keys' hashes, so they do not depend on the
partitions.
"""

from dataclasses import dataclass, replace

import numpy as np

from gpumatch.compute.arrays import place_in_run, spread
from gpumatch.compute.partitions import Parts, Runner, by_number
from gpumatch.compute.records import Columns
from gpumatch.compute.sorting import string_order
from gpumatch.compute.string_index import hash_strings, shared_prefixes
from gpumatch.compute.text import Text
from gpumatch.merchants.corpus.traits import CorpusTraits
from gpumatch.merchants.grouping.names import COPY, IN_ONE_BLOCK, ORIGINAL, Names, names_in, one_per_key, prefix_hashes
from gpumatch.merchants.keys import Keyed
from gpumatch.merchants.settings import Settings
from gpumatch_kernels.grouping.spellings import count_boundaries

SAMPLED = 512
"""One key in so many is in the sample that the boundaries are taken from."""
SAMPLES_PER_BLOCK = 32


@dataclass(frozen=True, eq=False)
class Keys(Columns):
    """Some keys, and nothing else."""

    key: Text


def collapse(runner: Runner, keyed: Parts[Keyed], settings: Settings, traits: CorpusTraits) -> Parts[Names]:
    """Return the names that some descriptors spell, as `into_blocks` deals them."""
    return into_blocks(runner, runner.map(names_in, keyed, settings, traits), runner.count_rows(keyed))


def into_blocks(runner: Runner, names: Parts[Names], total: int, sampled: int = SAMPLED) -> Parts[Names]:
    """Return one row per key and block, sorted, with each block in one partition.

    `total` is how many descriptors or spellings there are in all. It must not depend on the partitions. Checks
    sample more than one key in SAMPLED, so that a few names make several blocks.
    """
    if total > sampled * SAMPLES_PER_BLOCK:
        boundaries = _boundaries(runner.gather(runner.map(_sample, names, sampled)))
        if len(boundaries):
            names = runner.map(_cut_blocks, names, boundaries)
    return runner.map(one_per_key, runner.shuffle(names, by_number("block"), len(names)))


def out_of_blocks(names: Names) -> Names:
    """Return each key once and in the block of its first characters, so that it can be dealt again with others."""
    if (names.copy != IN_ONE_BLOCK).any():
        names = names.take(np.flatnonzero(names.copy != COPY))
    return replace(names, block=prefix_hashes(names.key), copy=np.zeros_like(names.copy))


def _sample(names: Names, sampled: int) -> Names:
    return names.take(np.flatnonzero(hash_strings(names.key, seed=2) % sampled == 0))


def _boundaries(sample: Names) -> Keys:
    """Return, in order, the shortest strings that tell every so many sampled keys of a block from the one before."""
    order, is_new = string_order(sample.key, np.zeros_like(sample.block))
    rows = order[is_new]
    chosen = np.flatnonzero(place_in_run(sample.block[rows]) % SAMPLES_PER_BLOCK == SAMPLES_PER_BLOCK - 1)
    starts, shared = sample.key.offsets[rows[chosen]], shared_prefixes(sample.key, rows[chosen - 1], rows[chosen])
    return Keys(sample.key.spans(starts, starts + shared + 1), device=sample.device)


def _cut_blocks(names: Names, boundaries: Keys) -> Names:
    """Return the names in their new blocks. One that a boundary starts with is copied to the block after it.

    Such a name may be a chain's, which its branches on both sides of the boundary must be able to join.
    """
    device, counts = names.device, names.device.xp.empty(2 * len(names), np.int64)
    device.launch(count_boundaries, len(names), names.key.buffers, boundaries.to(device).key.buffers, counts)
    before, blocks = counts[::2], counts[1::2] - counts[::2] + 1
    rows, step = spread(blocks)
    copy = np.where(step > 0, COPY, np.where(blocks[rows] > 1, ORIGINAL, IN_ONE_BLOCK)).astype(np.int8)
    dealt = names.take(rows) if len(rows) > len(names) else names
    return replace(dealt, block=dealt.block ^ (before[rows] + step), copy=copy)
