"""The evidence on a pair that comes from the letters of its keys."""

from gpumatch_kernels.distances import count_characters, jaro_winkler, lcs_length, osa_distance
from gpumatch_kernels.grouping.columns import PAIR, WIDTH
from gpumatch_kernels.grouping.facts import FullKeys, S
from gpumatch_kernels.primitives import Array
from gpumatch_kernels.text import TextBuffers, common_prefix

MOST_NEIGHBOURS = 8


def compare_letters(
    first: int,
    last: int,
    keys: TextBuffers,
    in_full: FullKeys,
    blocks: Array,
    shorts: Array,
    longs: Array,
    matrix: Array,
) -> None:
    """Kernel: fill in each pair's string distances."""
    for row in range(first, last):
        pair, short, long = matrix[row * WIDTH : (row + 1) * WIDTH], shorts[row], longs[row]
        data, start, stop = keys.data, keys.offsets[short], keys.offsets[short + 1]
        long_start, long_stop = keys.offsets[long], keys.offsets[long + 1]
        length = count_characters(data, start, stop)
        shared = common_prefix(data, start, stop, data, long_start, long_stop)
        shared_length = count_characters(data, start, start + shared)
        in_order = lcs_length(data, start, stop, data, long_start, long_stop)
        pair[PAIR.edits] = osa_distance(data, start, stop, data, long_start, long_stop)
        pair[PAIR.letters_missing], pair[PAIR.share_in_order] = length - in_order, in_order / max(length, 1)
        pair[PAIR.rest_in_order] = (in_order - shared_length + 0.5) / (length - shared_length + 1)
        pair[PAIR.jaro_winkler] = jaro_winkler(data, start, stop, data, long_start, long_stop)
        pass_over_typo(pair, data, start + shared, stop, long_start + shared, long_stop)
        pair[PAIR.shared_by] = count_neighbours(keys, blocks, short, shared)

        data, start, stop = in_full.data, in_full.starts[short], in_full.stops[short]
        long_start, long_stop = in_full.starts[long], in_full.stops[long]
        shared_in_full = common_prefix(data, start, stop, data, long_start, long_stop)
        pair[PAIR.left_over_in_full] = min(stop - start, long_stop - long_start) - shared_in_full
        pair[PAIR.gained_in_full] = shared_in_full - shared
        lengths = count_characters(data, start, stop) + count_characters(data, long_start, long_stop)
        pair[PAIR.ratio_in_full] = 2 * lcs_length(data, start, stop, data, long_start, long_stop) / max(lengths, 1)


def pass_over_typo(pair: Array, data: Array, at: int, stop: int, other_at: int, other_stop: int) -> None:
    """Fill in how two keys go on from where they part, after the dropped, changed or swapped letter that suits best."""
    best, left_over, is_s = 0, min(stop - at, other_stop - other_at), False
    for slip in range(4 if left_over > 0 else 0):
        skip, other_skip = (slip & 1, slip >> 1) if slip else (2, 2)
        if slip == 0 and not (left_over > 1 and data[at] == data[other_at + 1] and data[at + 1] == data[other_at]):
            continue
        more = common_prefix(data, at + skip, stop, data, other_at + other_skip, other_stop) + 2 * (slip == 0)
        if more > best:
            best, is_s = more, skip != other_skip and data[at if skip else other_at] == S
            rest = min(stop - at - skip, other_stop - other_at - other_skip) + 2 * (slip == 0)
            pair[PAIR.left_over_after_typo] = rest - more
    if best == 0:
        pair[PAIR.left_over_after_typo] = left_over
        is_s = at == stop and other_at + 1 == other_stop and data[other_at] == S
    pair[PAIR.shared_after_typo], pair[PAIR.differ_by_s] = best, is_s


def count_neighbours(keys: TextBuffers, blocks: Array, name: int, size: int) -> int:
    """Return how many keys of a name's block start with its first bytes, up to MOST_NEIGHBOURS on each side."""
    start, count = keys.offsets[name], 0
    for other in range(max(name - MOST_NEIGHBOURS, 0), min(name + MOST_NEIGHBOURS + 1, len(blocks))):
        shared = common_prefix(keys.data, start, start + size, keys.data, keys.offsets[other], keys.offsets[other + 1])
        count += (shared == size) & (blocks[other] == blocks[name])
    return count
