"""Exact top-k search of a block by its `sums`, which are so tight that few rows but the best are scored exactly."""

import numpy as np

from gpumatch_kernels.primitives import LANES, Array, count_bits, local_array, lowest_bit, prefetch
from gpumatch_kernels.search.best import BestBuffers, floor_of, match_of, score_of
from gpumatch_kernels.search.entries import MOST_RANKED, RowBuffers, as_score, dot, feature_of, sort_by_rank, weight_of
from gpumatch_kernels.search.lanes import greater, in_every_lane, load, reaching
from gpumatch_kernels.search.sums import BLOCK, BlockBuffers, add_up, height_of

MOST_MATCHES = MOST_RANKED // 2
TABLE = 1 << 14


def search_block(
    first: int,
    last: int,
    queries: RowBuffers,
    first_row: int,
    index: RowBuffers,
    block: BlockBuffers,
    best: BestBuffers,
) -> None:
    """Kernel: bring each query's slots up to date with the rows of one block."""
    slots, k, least, height = best.slots, best.k, best.least, height_of(len(index.offsets) - 1)
    sums = local_array(BLOCK, np.uint16)
    matches, table = local_array(MOST_RANKED, np.int64), local_array(TABLE, np.int64)
    for at in range(TABLE):
        table[at] = 0

    for query in range(first, last):
        start, stop = queries.offsets[query], queries.offsets[query + 1]
        add_up(sums, height, queries.entries, start, stop, block)
        highest = highest_in_lanes(sums, height)
        needed = sum_needed(least, slots[query * k + k - 1])
        if not reaching(highest, in_every_lane(needed)):
            continue

        is_tabled = tabulate(table, queries.entries, start, stop)
        # A first pass scores the rows with the highest sums. If their scores leave room, a second takes the next band.
        kth = kth_highest(highest, k, needed)
        likely_rounding = min(2 * (stop - start), 8 + (kth >> 6))
        low, high = max(needed, kth - likely_rounding), 0xFFFF
        while needed < high:
            found = 0
            for lane_0 in range(0, height, LANES):
                lanes = load(sums, lane_0)
                passed = reaching(lanes, in_every_lane(low))
                if passed:
                    passed &= ~reaching(lanes, in_every_lane(high))
                while passed:
                    row = lane_0 + lowest_bit(passed)
                    passed &= passed - 1
                    if is_tabled:
                        score = dot_by_table(table, index.entries, index.offsets[row], index.offsets[row + 1])
                    else:
                        score = dot(queries, query, index, row)
                    matches[found] = match_of(first_row + row, score)
                    found += 1 if score >= least else 0
                    if found == MOST_MATCHES:
                        keep_best(matches, found, slots, query * k, k)
                        found, low = 0, max(low, sum_needed(least, slots[query * k + k - 1]))
            keep_best(matches, found, slots, query * k, k)
            needed = sum_needed(least, slots[query * k + k - 1])
            low, high = needed, low
        for at in range(start, stop):
            table[place_of(queries.entries[np.uint64(at)])] = 0


def sum_needed(least: np.float32, last_match: int) -> int:
    return max(floor_of(max(least, score_of(last_match))) >> 1, 1)


def highest_in_lanes(sums: Array, height: int) -> Array:
    highest = in_every_lane(0)
    for lane_0 in range(0, height, LANES):
        highest = greater(highest, load(sums, lane_0))
    return highest


def kth_highest(values: Array, k: int, needed: int) -> int:
    """Return the kth highest value, by bisection to a multiple of 4, or 0 if fewer than k lanes reach `needed`."""
    kth = 0
    if count_bits(reaching(values, in_every_lane(needed))) >= k:
        for bit in range(14, 1, -1):
            kth |= (count_bits(reaching(values, in_every_lane(kth | 1 << bit))) >= k) << bit
    return kth


def place_of(entry: int) -> np.uint64:
    return np.uint64(feature_of(entry) & (TABLE - 1))


def tabulate(table: Array, entries: Array, start: int, stop: int) -> bool:
    """Put entries in a table by feature, and tell whether each found a place of its own."""
    displaced = 0
    for at in range(start, stop):
        entry = entries[np.uint64(at)]
        displaced |= table[place_of(entry)]
        table[place_of(entry)] = entry
    return displaced == 0


def dot_by_table(table: Array, entries: Array, start: int, stop: int) -> np.float32:
    total = 0
    for at in range(start, stop):
        prefetch(entries, at + 16)  # which also keeps the compiler from using gathers, which are slow
        x = entries[np.uint64(at)]
        y = table[place_of(x)]
        total += weight_of(x) * weight_of(y) * (feature_of(x) == feature_of(y))
    return as_score(total)


def keep_best(matches: Array, found: int, slots: Array, first_slot: int, k: int) -> None:
    for slot in range(first_slot, first_slot + k):
        matches[found] = slots[slot]
        found += slots[slot] != 0
    sort_by_rank(matches, 0, found)
    for place in range(min(found, k)):
        slots[first_slot + place] = matches[found - 1 - place]
