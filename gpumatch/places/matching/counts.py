"""How little a word, address, phone or point says about a place, from how many of the records share it."""

from dataclasses import dataclass
from functools import partial

import numpy as np
import pyarrow as pa

from gpumatch.compute.arrays import starts_run, take_or
from gpumatch.compute.threads import in_threads
from gpumatch.compute.words import Words
from gpumatch.names.word_counts import count_slots
from gpumatch.places.matching.columns import RecordColumns, RecordPairs
from gpumatch.places.tables import among
from gpumatch_kernels.primitives import Array

SLOTS = 1 << 18
SAMPLE = 100_000
RARE = 2000
"""A word in fewer than one of this many records has full weight, so that weights mean the same at every size."""
OWN_RECORDS = 4
"""A place's own few records do not make its words common."""
STEPS = 16
"""Weights are rounded to these, which keeps their sums exact."""

CROWDS = {
    "site": ("site_code", "first_code"),
    "point": ("point_code", "first_code"),
    "phone": ("phone_code", "first_code"),
    "name": ("name_code", "locality_code"),
}
"""For each thing that can be shared, its column and the column whose distinct values are counted: how many names one
address, point or phone has, and in how many localities one name is."""
SMALLEST_CROWD = 3


@dataclass(frozen=True)
class Crowd:
    """The codes that are shared by many, in order, and by how many."""

    codes: Array
    sizes: Array


@dataclass(frozen=True)
class CorpusCounts:
    weights: Array
    """Weights from 0 to 1 by a word's slot, for names and then, from SLOTS on, for addresses."""
    crowds: dict[str, Crowd]
    size: int
    """How many records were counted."""

    @staticmethod
    def take(records: pa.Table, wanted: pa.Table | None = None) -> "CorpusCounts":
        """Count the records' words and crowds. Given some `wanted` records, only their crowds are counted."""
        weights = np.concatenate([*in_threads(_weights, _sample(records).columns)])
        crowds = in_threads(partial(_crowd, records, wanted), CROWDS)
        return CorpusCounts(weights, dict(zip(CROWDS, crowds, strict=True)), len(records))

    def crowd_sizes(self, kind: str, pairs: RecordPairs) -> Array:
        """Return the size of the larger of each pair's two crowds, or 0 if neither record is in one."""
        crowd, codes = self.crowds[kind], np.array(pairs.both(CROWDS[kind][0]))
        at = np.searchsorted(crowd.codes, codes)
        at[at == len(crowd.codes)] = -1
        sizes: Array = (take_or(crowd.sizes, at, 0) * (take_or(crowd.codes, at, 0) == codes)).max(axis=0)
        return sizes


def _sample(records: pa.Table) -> pa.Table:
    """Draw about SAMPLE records by their content, so that the draw depends on neither their order nor their ids."""
    one_in = 1 << (len(records) // (2 * SAMPLE)).bit_length()
    draws = records["name_code"].to_numpy() ^ records["street_code"].to_numpy() ^ records["phone_code"].to_numpy()
    draws = draws + np.nan_to_num(records["lat"].to_numpy() * 1e5).astype(np.int32)
    return records.select(["name", "address"]).filter(draws & one_in - 1 == 0)


def _weights(strings: pa.ChunkedArray) -> Array:
    """Return the weight of each slot of words, which falls as more of the strings have one of them."""
    counts = count_slots(Words.of(strings), SLOTS)
    others = np.maximum(np.arange(counts.max() + 1) - OWN_RECORDS, 1e-3)
    rarity = np.log((len(strings) + RARE / 4) / others) / np.log(RARE)
    weights: Array = (np.clip(np.rint(rarity * STEPS), 1, STEPS) / STEPS).astype(np.float32)[counts]
    return weights


def _crowd(records: pa.Table, wanted: pa.Table | None, kind: str) -> Crowd:
    """Return the codes of one of CROWDS that go with many distinct values of its other column."""
    shared, counted = (RecordColumns(records)[name] for name in CROWDS[kind])
    is_kept = (shared != 0) & (counted != 0)
    if wanted is not None:
        is_kept &= among(shared, RecordColumns(wanted)[CROWDS[kind][0]])
    members = shared[is_kept].astype(np.int64) << 32 | counted[is_kept].view(np.uint32)
    members.sort()
    codes = (members[starts_run(members)] >> 32).astype(np.int32)
    firsts = np.flatnonzero(starts_run(codes))
    sizes = np.diff(firsts, append=len(codes)).astype(np.int32)
    return Crowd(codes[firsts[sizes >= SMALLEST_CROWD]], sizes[sizes >= SMALLEST_CROWD])
