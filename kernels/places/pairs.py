"""The cheap comparisons of two places, and the pairs of a block that pass them."""

import math

import numpy as np

from gpumatch_kernels.places.houses import NO_HOUSE
from gpumatch_kernels.primitives import Array, count_bits, prefetch

METRES_PER_DEGREE = 111_195
SIGNATURE_BITS = 128

WINDOW = 12
MOST_PER_RECORD = 6
"""A record meets the next WINDOW records of a block, and is paired with at most MOST_PER_RECORD of them."""
ALIKE, FAINTLY_ALIKE = 0.4, 0.15
"""These are the least overlaps of names in an ordinary block and in a lenient one."""
NEAR, FAR = 400, 3000
"""Beyond NEAR metres two differences of address rule a pair out, and beyond FAR only one address keeps it in."""

SKETCH = np.dtype(
    [
        *(("signature_low", "u8"), ("signature_high", "u8"), ("record", "i8"), ("lat", "f4"), ("lon", "f4")),
        *((name, "i4") for name in ("source", "house", "first_code", "street_code", "postcode_code")),
    ],
    align=True,
)
"""The few numbers of a record, side by side so that they come in one cache miss."""
LONGS, INTS = SKETCH.itemsize // 8, SKETCH.itemsize // 4
LAT, LON, SOURCE, HOUSE, _, STREET, POSTCODE, _ = range(6, INTS)
"""Where each field is in a sketch, counted in numbers of four bytes."""
AHEAD = 24
"""How many sketches ahead of the one being compared are fetched into the cache."""


def overlap_of(low: np.uint64, high: np.uint64, other_low: np.uint64, other_high: np.uint64) -> float:
    """Return the share of the shorter name's letter pairs that the other has, beyond what chance would give."""
    count, other_count = count_bits(low) + count_bits(high), count_bits(other_low) + count_bits(other_high)
    shared, chance = count_bits(low & other_low) + count_bits(high & other_high), count * other_count / SIGNATURE_BITS
    return float((shared - chance) / max(min(count, other_count) - chance, 1.0))


def metres_between(lat: float, lon: float, other_lat: float, other_lon: float) -> float:
    """Return the distance between two near points, or NaN without coordinates."""
    turn = abs(lon - other_lon)
    across = min(turn, 360 - turn) * math.cos((lat + other_lat) * (math.pi / 360))
    return METRES_PER_DEGREE * math.sqrt(across * across + (lat - other_lat) * (lat - other_lat))


def measure_overlaps(first: int, last: int, low: Array, high: Array, left: Array, right: Array, found: Array) -> None:
    """Kernel: find the overlap of each pair's signatures."""
    for pair in range(first, last):
        found[pair] = overlap_of(low[left[pair]], high[left[pair]], low[right[pair]], high[right[pair]])


def measure_metres(first: int, last: int, lat: Array, lon: Array, left: Array, right: Array, found: Array) -> None:
    """Kernel: find each pair's distance."""
    for pair in range(first, last):
        found[pair] = metres_between(lat[left[pair]], lon[left[pair]], lat[right[pair]], lon[right[pair]])


def differ(one: int, other: int, missing: int) -> int:
    return np.int64((one != other) & (one != missing) & (other != missing))  # type: ignore[return-value]


def are_apart(ints: Array, floats: Array, x: int, y: int) -> bool:
    """Tell whether the sketches that start at `x` and `y` are clearly at different addresses."""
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
    """Kernel, for one thread: write the plausible pairs of each block of `order`, side by side in `ends`.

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
