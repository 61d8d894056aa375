"""The many other columns of a provider's feed: flags, counts, labels, links and lists, each a quarter or half full."""

from functools import cache

import numpy as np
import pyarrow as pa
from numpy.random import Generator

from benchmarks.synthetic.draws import Integers, join, pick
from benchmarks.synthetic.names import word_list

VALUES = 1 << 12
FIRST = ("category", "rating", "images", "reviews")
OTHERS = ("flag", "label", "count", "flag", "label", "amount", "flag", "label", "count", "flag", "label", "link")
DISAGREEING = 0.1


def attributes(rng: Generator, places: Integers, count: int) -> dict[str, pa.Array]:
    """Return the records' other columns. A place's records mostly agree, where they have a value."""
    size, columns = len(places), {}
    seeds = (places * 2654435761 >> 7).astype(np.uint16)
    is_odd = rng.random(2 * size) < DISAGREEING
    for number in range(count):
        kind = FIRST[number] if number < len(FIRST) else OTHERS[number % len(OTHERS)]
        draws = (seeds * np.uint16(2 * number + 1) + is_odd[rng.integers(size + 1) :][:size]) % VALUES
        filled = np.bitwise_and.reduce(rng.integers(256, size=(1 + number % 2, size // 8 + 1), dtype=np.uint8))
        picks = pa.Array.from_buffers(pa.uint16(), size, [pa.py_buffer(filled), pa.py_buffer(draws)])
        columns[kind if kind in FIRST else f"{kind}_{number}"] = _values(kind).take(picks)
    return columns


@cache
def _values(kind: str) -> pa.Array:
    rng = np.random.default_rng(0)
    words = join(*(part for _ in range(3) for part in (pick(rng, word_list("english"), VALUES), "-")))
    match kind:
        case "flag":
            return pa.array(rng.random(VALUES) < 0.5)
        case "count":
            return pa.array(rng.integers(500, size=VALUES, dtype=np.int32))
        case "rating" | "amount":
            return pa.array(rng.integers(10, 51, VALUES) / 10)
        case "category" | "label":
            return pick(rng, word_list("trades")[: 400 if kind == "category" else 20], VALUES).dictionary_encode()
        case "link":
            return join("https://media.example/", words)
        case _:
            return pa.ListArray.from_arrays(
                np.arange(VALUES + 1) * 2, words.take(rng.integers(VALUES, size=2 * VALUES))
            )
