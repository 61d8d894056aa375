"""How much a word says about a place, from how few of the records use it."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from gpumatch.compute.partitions import Parts, Runner
from gpumatch.compute.string_index import hash_bytes
from gpumatch.compute.words import Words
from gpumatch.places.matching.vocabulary import word_list
from gpumatch_kernels.primitives import Array

SLOTS = 1 << 18
SAMPLE = 100_000
RARE = 2000
"""A word in fewer than one of this many records has full weight, so that weights mean the same at every size."""
OWN_RECORDS = 4
"""A place's own few records do not make its words common."""
GENERIC = 0.45
STEPS = 16
"""Weights are rounded to these, which keeps their sums exact."""


@dataclass(frozen=True)
class WordCounts:
    name: Array
    address: Array
    """Weights from 0 to 1, by a word's slot."""

    @staticmethod
    def take(runner: Runner, records: Parts[pa.Table]) -> "WordCounts":
        one_in = 1 << (runner.count_rows(records) // (2 * SAMPLE)).bit_length()
        samples = runner.gather(runner.map(_sample, records, one_in))
        return WordCounts(_weights(samples["name"]), _weights(samples["address"]))


def weigh(words: Words, weights: Array) -> Array:
    weight = weights[slots_of(words)] * (words.text.sizes() > 0)
    is_generic = (word_list("generic.txt").find(words.text) >= 0) | (words.text.sizes() == 1)
    return np.where(is_generic, np.minimum(weight, np.float32(round(GENERIC * STEPS) / STEPS)), weight)


def _sample(records: pa.Table, one_in: int) -> pa.Table:
    """By content, so that it depends on neither the partitions nor the records' numbers."""
    draws = records["name_code"].to_numpy() ^ records["street_code"].to_numpy() ^ records["phone_code"].to_numpy()
    draws = draws + np.nan_to_num(records["lat"].to_numpy() * 1e5).astype(np.int32)
    return records.select(["name", "address"]).filter(draws % one_in == 0)


def slots_of(words: Words) -> Array:
    return hash_bytes(words.text.data, words.text.offsets[:-1], words.text.offsets[1:]) % SLOTS


def _weights(strings: pa.ChunkedArray) -> Array:
    counts = np.maximum(np.bincount(slots_of(Words.of(strings)), minlength=SLOTS) - OWN_RECORDS, 1e-3)
    rarity = np.log((len(strings) + RARE / 4) / counts) / np.log(RARE)
    weights: Array = (np.clip(np.rint(rarity * STEPS), 1, STEPS) / STEPS).astype(np.float32)
    return weights
