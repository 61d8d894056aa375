"""Exact top-k search, one posting list at a time.

A tile holds the sketches of LANES index rows from one list. A sketch hashes a row's features into BUCKETS bytes and
keeps the highest level in each, so a query's product with it can only overstate the score. One vector multiply per
query entry bounds the whole tile, and only the few rows that pass are scored exactly.
"""

import numpy as np

from gpumatch_kernels.primitives import BUCKETS, LANES, TILE_BYTES, Array, local_array, lowest_bit, prefetch
from gpumatch_kernels.search.best import BestBuffers, floor_of, is_kept, offer
from gpumatch_kernels.search.entries import RowBuffers, dot, feature_of, level_of
from gpumatch_kernels.search.postings import list_of, reach_of, row_of

SATURATED = 0xFFFF
AHEAD = 6


def scan_tiles(
    first: int,
    last: int,
    queries: RowBuffers,
    query_postings: Array,
    query_lists: Array,
    index: RowBuffers,
    postings: Array,
    mirror: bool,
    best: BestBuffers,
) -> None:
    """Kernel: match each run of LANES index postings with the queries in the same list.

    With `mirror` the queries are the index: each pair is visited once and offered to both its rows.
    """
    floors, least_floor = best.floors, floor_of(best.least)
    tile = local_array(TILE_BYTES, np.uint8)
    bounds = local_array(LANES, np.uint16)
    lane_floors = local_array(LANES, np.uint16)
    for at in range(TILE_BYTES):
        tile[at] = 0

    stop, end = first * LANES, min(last * LANES, len(postings))
    while stop < end:
        start, feature = stop, list_of(postings[stop])
        while stop < min(end, start + LANES) and list_of(postings[stop]) == feature:
            stop += 1
        queries_stop = stop - 1 if mirror else query_lists[feature + 1]
        if query_lists[feature] >= queries_stop:
            continue

        tile_floor = SATURATED
        for lane in range(LANES):
            lane_floors[lane] = floors[row_of(postings[start + lane])] if mirror and start + lane < stop else SATURATED
            tile_floor = min(tile_floor, lane_floors[lane])

        drawn = False
        for position in range(query_lists[feature], queries_stop):
            query = row_of(query_postings[position])
            reach = reach_of(query_postings[position]) * reach_of(postings[start])
            if reach < least_floor:
                break
            if reach < min(floors[query], tile_floor):
                continue
            if not drawn:
                sketch(tile, index, postings, start, stop, True)
                drawn = True
            prefetch_row(queries, query_postings, position)
            multiply(tile, queries, query, feature, bounds)
            passed = passing_lanes(bounds, lane_floors, floors[query])
            while passed:
                lane = lowest_bit(passed)
                passed &= ~(1 << lane)
                row = row_of(postings[start + lane])
                if mirror and start + lane <= position:
                    continue
                if is_kept(best, query, row):
                    continue
                score = dot(queries, query, index, row)
                if score >= best.least:
                    offer(best, query, row, score)
                    if mirror:
                        offer(best, row, query, score)
                        lane_floors[lane] = floors[row]
        if drawn:
            sketch(tile, index, postings, start, stop, False)


def cell(entry: int, lane: int) -> np.uint64:
    return np.uint64((feature_of(entry) & (BUCKETS - 1)) * LANES + lane)


def sketch(tile: Array, index: RowBuffers, postings: Array, start: int, stop: int, keep: bool) -> None:
    """Write the posted rows' levels into a tile, from their list's feature on. Without `keep`, clear those cells."""
    for position in range(start, stop):
        prefetch_row(index, postings, position)
        row = row_of(postings[position])
        for at in range(index.offsets[row + 1] - 1, index.offsets[row] - 1, -1):
            entry = index.entries[np.uint64(at)]
            if feature_of(entry) < list_of(postings[start]):
                break
            target = cell(entry, position - start)
            tile[target] = max(tile[target], level_of(entry)) * keep


def multiply(tile: Array, queries: RowBuffers, query: int, feature: int, bounds: Array) -> None:
    """Bound the query's score with each lane, from `feature` on."""
    for lane in range(LANES):
        bounds[lane] = 0
    for at in range(queries.offsets[query + 1] - 1, queries.offsets[query] - 1, -1):
        entry = queries.entries[np.uint64(at)]
        if feature_of(entry) < feature:
            break
        level = np.uint16(level_of(entry))
        for lane in range(LANES):
            product = np.uint16(level * np.uint16(tile[cell(entry, lane)]))
            bounds[lane] = min(np.uint16(bounds[lane]), np.uint16(~product)) + product  # a saturating sum


def passing_lanes(bounds: Array, lane_floors: Array, floor: np.uint16) -> int:
    """Return a bit for each lane whose bound reaches the query's floor or its own."""
    any_passes = False
    for lane in range(LANES):
        any_passes |= bounds[lane] >= min(lane_floors[lane], floor)
    passed = 0
    if any_passes:
        for lane in range(LANES):
            passed |= int(bounds[lane] >= min(lane_floors[lane], floor)) << lane
    return passed


def prefetch_row(rows: RowBuffers, postings: Array, position: int) -> None:
    """Prefetch a row that comes a little later in the list, since rows lie scattered in memory."""
    if position + 2 * AHEAD < len(postings):
        prefetch(rows.offsets, row_of(postings[position + 2 * AHEAD]))
        stop = rows.offsets[row_of(postings[position + AHEAD]) + 1]
        for line in range(4):
            prefetch(rows.entries, stop - 1 - 8 * line)
