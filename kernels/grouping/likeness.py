"""The evidence on a pair that comes from the letters of its keys."""

from gpumatch_kernels.distances import count_characters, jaro_winkler, lcs_length, osa_distance
from gpumatch_kernels.grouping.columns import PAIR, WIDTH
from gpumatch_kernels.grouping.facts import FullKeys
from gpumatch_kernels.primitives import Array
from gpumatch_kernels.text import TextBuffers, common_prefix


def compare_letters(
    first: int, last: int, keys: TextBuffers, in_full: FullKeys, shorts: Array, longs: Array, matrix: Array
) -> None:
    """Kernel: fill in each pair's string distances."""
    for row in range(first, last):
        pair, short, long = matrix[row * WIDTH : (row + 1) * WIDTH], shorts[row], longs[row]
        data, start, stop = keys.data, keys.offsets[short], keys.offsets[short + 1]
        long_start, long_stop = keys.offsets[long], keys.offsets[long + 1]
        length, long_length = count_characters(data, start, stop), count_characters(data, long_start, long_stop)
        shared = common_prefix(data, start, stop, data, long_start, long_stop)
        shared_length = count_characters(data, start, start + shared)
        in_order = lcs_length(data, start, stop, data, long_start, long_stop)
        edits = osa_distance(data, start, stop, data, long_start, long_stop)
        pair[PAIR.edits], pair[PAIR.edits_beyond_length] = edits, edits - abs(long_length - length)
        pair[PAIR.letters_missing], pair[PAIR.share_in_order] = length - in_order, in_order / max(length, 1)
        pair[PAIR.rest_in_order] = (in_order - shared_length + 0.5) / (length - shared_length + 1)
        pair[PAIR.jaro_winkler] = jaro_winkler(data, start, stop, data, long_start, long_stop)

        data, start, stop = in_full.data, in_full.starts[short], in_full.stops[short]
        long_start, long_stop = in_full.starts[long], in_full.stops[long]
        shared_in_full = common_prefix(data, start, stop, data, long_start, long_stop)
        pair[PAIR.left_over_in_full] = min(stop - start, long_stop - long_start) - shared_in_full
        pair[PAIR.gained_in_full] = shared_in_full - shared
        lengths = count_characters(data, start, stop) + count_characters(data, long_start, long_stop)
        pair[PAIR.ratio_in_full] = 2 * lcs_length(data, start, stop, data, long_start, long_stop) / max(lengths, 1)
