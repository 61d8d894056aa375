"""From the matches of distinct names to those of rows."""

from gpumatch_kernels.primitives import Array


def list_pairs(
    first: int,
    last: int,
    lists: Array,
    offsets: Array,
    matched_rows: Array,
    own_rows: Array,
    k: int,
    left: Array,
    chosen: Array,
    count: Array,
) -> None:
    """Kernel, for one thread: the first `k` matches in each row's list that are not its own row, and their count."""
    pairs = 0
    for row in range(first, last):
        if lists[row] >= 0:
            most = pairs + k
            for match in range(offsets[lists[row]], offsets[lists[row] + 1]):
                if matched_rows[match] != own_rows[row] and pairs < most:
                    left[pairs], chosen[pairs] = row, match
                    pairs += 1
    count[0] = pairs
