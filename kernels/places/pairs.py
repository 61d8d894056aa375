"""The cheap comparisons of two places, and the pairs of a block that pass them."""

import math

import numpy as np

from gpumatch_kernels.names.words import SMALL
from gpumatch_kernels.places.words import NO_HOUSE
from gpumatch_kernels.primitives import Array, prefetch

METRES_PER_DEGREE = 111_195
SIGNATURE_BITS = 128

WINDOW = 12
MOST_PER_RECORD = 6
"""Of the plausible records that follow it in one block."""
ALIKE, FAINTLY_ALIKE = 0.4, 0.15
"""Overlaps of names."""
NEAR, FAR = 400, 3000
"""In metres."""

SKETCH = np.dtype(
    [
        *(("signature_low", "u8"), ("signature_high", "u8"), ("record", "i8"), ("lat", "f4"), ("lon", "f4")),
        *((name, "i4") for name in ("position", "source", "house", "first_code", "street_code", "postcode_code")),
    ]
)
"""The few numbers of a record, side by side so that they come in one cache miss."""
LONGS, INTS = SKETCH.itemsize // 8, SKETCH.itemsize // 4
LAT, LON, _, SOURCE, HOUSE, _, STREET, POSTCODE = range(6, INTS)
AHEAD = 24


def sign_names(first: int, last: int, offsets: Array, bounds: Array, data: Array, low: Array, high: Array) -> None:
    """Kernel: a bit for each pair of adjacent letters, and of adjacent initials, so that KFC is like its long form."""
    for row in range(first, last):
        head, tail = offsets[row], offsets[row + 1]
        halves = (np.uint64(0), np.uint64(0))
        for at in range(bounds[head] + 1, bounds[tail]):
            halves = with_bigram(halves, data[np.uint64(at - 1)], data[np.uint64(at)])
        for word in range(head + 1, tail):
            halves = with_bigram(halves, data[bounds[word - 1]], data[bounds[word]])
        low[row], high[row] = halves


def with_bigram(halves: tuple[np.uint64, np.uint64], one: int, other: int) -> tuple[np.uint64, np.uint64]:
    bigram = np.uint64(one | SMALL) << np.uint64(8) | np.uint64(other | SMALL)
    position = (bigram * np.uint64(0x9E3779B97F4A7C15)) >> np.uint64(57)
    is_high, shift = position >> np.uint64(6), position & np.uint64(63)
    return halves[0] | (is_high ^ np.uint64(1)) << shift, halves[1] | is_high << shift


def count_bits(bits: np.uint64) -> np.int64:
    """The compiler makes one instruction of this."""
    bits -= (bits >> np.uint64(1)) & np.uint64(0x5555555555555555)
    bits = (bits & np.uint64(0x3333333333333333)) + ((bits >> np.uint64(2)) & np.uint64(0x3333333333333333))
    bits = (bits + (bits >> np.uint64(4))) & np.uint64(0x0F0F0F0F0F0F0F0F)
    return np.int64((bits * np.uint64(0x0101010101010101)) >> np.uint64(56))


def overlap_of(low: np.uint64, high: np.uint64, other_low: np.uint64, other_high: np.uint64) -> float:
    """The share of the shorter name's letter pairs that the other has, beyond what chance would give."""
    count, other_count = count_bits(low) + count_bits(high), count_bits(other_low) + count_bits(other_high)
    shared, chance = count_bits(low & other_low) + count_bits(high & other_high), count * other_count / SIGNATURE_BITS
    return float((shared - chance) / max(min(count, other_count) - chance, 1.0))


def metres_between(lat: float, lon: float, other_lat: float, other_lon: float) -> float:
    """NaN without coordinates."""
    turn = abs(lon - other_lon)
    across = min(turn, 360 - turn) * math.cos((lat + other_lat) * (math.pi / 360))
    return METRES_PER_DEGREE * math.sqrt(across * across + (lat - other_lat) * (lat - other_lat))


def measure_overlaps(first: int, last: int, low: Array, high: Array, left: Array, right: Array, found: Array) -> None:
    """Kernel."""
    for pair in range(first, last):
        found[pair] = overlap_of(low[left[pair]], high[left[pair]], low[right[pair]], high[right[pair]])


def measure_metres(first: int, last: int, lat: Array, lon: Array, left: Array, right: Array, found: Array) -> None:
    """Kernel."""
    for pair in range(first, last):
        found[pair] = metres_between(lat[left[pair]], lon[left[pair]], lat[right[pair]], lon[right[pair]])


def differ(one: int, other: int, missing: int) -> int:
    return np.int64((one != other) & (one != missing) & (other != missing))  # type: ignore[return-value]


def are_apart(ints: Array, floats: Array, x: int, y: int) -> bool:
    """Whether the sketches that start at `x` and `y` are clearly at different addresses."""
    house = ints[x + HOUSE]
    conflicts = differ(house, ints[y + HOUSE], NO_HOUSE) + differ(ints[x + STREET], ints[y + STREET], 0)
    conflicts += differ(ints[x + POSTCODE], ints[y + POSTCODE], 0)
    if conflicts == 0 and house == ints[y + HOUSE] != NO_HOUSE:
        return False
    metres = metres_between(floats[x + LAT], floats[x + LON], floats[y + LAT], floats[y + LON])
    return metres > FAR or (conflicts > 1 and not metres < NEAR)


def pair_up(
    first: int,
    last: int,
    starts: Array,
    order: Array,
    is_lenient: Array,
    distinct_sources: bool,
    longs: Array,
    ints: Array,
    floats: Array,
    ends: Array,
    count: Array,
) -> None:
    """Kernel, for one thread: the plausible pairs of each block of `order`, side by side in `ends`.

    `longs`, `ints` and `floats` are views of the same SKETCH entries. A lenient block forgives a different name or a
    different address, but not both.
    """
    found = 0
    for block in range(first, last):
        stop = starts[block + 1]
        for at in range(starts[block], stop):
            prefetch(longs, order[min(at + AHEAD, len(order) - 1)] * LONGS + LONGS // 2)
            one, taken = order[at], 0
            for later in range(at + 1, min(at + 1 + WINDOW, stop)):
                other = order[later]
                if distinct_sources and ints[one * INTS + SOURCE] == ints[other * INTS + SOURCE]:
                    continue
                x, y = one * LONGS, other * LONGS
                overlap = overlap_of(longs[x], longs[x + 1], longs[y], longs[y + 1])
                if overlap < (FAINTLY_ALIKE if is_lenient[block] else ALIKE):
                    continue
                if (is_lenient[block] and overlap >= ALIKE) or not are_apart(ints, floats, one * INTS, other * INTS):
                    ends[2 * found], ends[2 * found + 1] = one, other
                    found, taken = found + 1, taken + 1
                    if taken == MOST_PER_RECORD:
                        break
    count[0] = found
