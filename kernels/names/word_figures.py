"""What the words of a name lack in another name, summed up from their alignment."""

from gpumatch_kernels.names.words import SAME, is_digit
from gpumatch_kernels.primitives import Array

FIGURES = (
    "found_share",
    "same_share",
    "found_weight",
    "rarest_found",
    "missing_weight",
    "missing_words",
    "missing_numbers",
    "missing_short",
    "rarest_missing",
    "commonest_missing",
    "least_foreign_missing",
    "first_missing_at",
    "gaps",
    "first_word",
    "last_word",
)


def sum_up_words(
    first: int,
    last: int,
    rows: Array,
    offsets: Array,
    bounds: Array,
    data: Array,
    rarities: Array,
    foreignness: Array,
    places: Array,
    likeness: Array,
    figures: Array,
) -> None:
    """Kernel: the FIGURES of each row, one figure after another, from what `align_words` wrote."""
    for pair in range(first, last):
        head, count = offsets[rows[pair]], places[pair + 1] - places[pair]
        total = found = same = rarest_found = rarest = 0.0
        commonest = least_foreign = 2.0
        missing = numbers = short = gaps = 0
        first_missing, in_gap = count, False
        for place in range(count):
            word, like = head + place, likeness[places[pair] + place]
            rarity = rarities[word]
            total += rarity
            found += rarity * like
            same += rarity * (like == SAME)
            rarest_found = max(rarest_found, rarity * like)
            if like == 0:
                missing += 1
                gaps += not in_gap
                numbers += is_digit(data[bounds[word]])
                short += bounds[word + 1] - bounds[word] <= 3
                rarest, commonest = max(rarest, rarity), min(commonest, rarity)
                least_foreign = min(least_foreign, foreignness[word])
                first_missing = min(first_missing, place)
            in_gap = like == 0
        step = len(rows)
        figures[pair] = found / total
        figures[pair + step] = same / total
        figures[pair + 2 * step] = found
        figures[pair + 3 * step] = rarest_found
        figures[pair + 4 * step] = total - found
        figures[pair + 5 * step] = missing
        figures[pair + 6 * step] = numbers
        figures[pair + 7 * step] = short
        figures[pair + 8 * step] = rarest
        figures[pair + 9 * step] = commonest
        figures[pair + 10 * step] = least_foreign
        figures[pair + 11 * step] = first_missing / count
        figures[pair + 12 * step] = gaps
        figures[pair + 13 * step] = likeness[places[pair]]
        figures[pair + 14 * step] = likeness[places[pair + 1] - 1]
