"""How likely a display name is to be right."""

from gpumatch_kernels.answers.choosing import Members
from gpumatch_kernels.grouping.facts import COINED, CUT_PLACE, IS_CUT, IS_FIXED, NameBuffers
from gpumatch_kernels.primitives import Array

CONFIRMED = 0.99
"""A brand, a catalog or a second descriptor has the name too."""
SEEN_ONCE = 0.97
MAY_GO_ON = 0.95
"""It was seen once, and fills its field."""
CUT_IN_A_WORD = 0.85
"""It is shown cut, or finished by a guess."""


def rate_sureness(
    first: int, last: int, names: NameBuffers, members: Members, shown: Array, stops: Array, sureness: Array
) -> None:
    """Kernel: find the chance that each group is rightly named by its shown name up to a word."""
    for group in range(first, last):
        name, descriptors, is_fixed = shown[group], 0, False
        for member in range(members.offsets[group], members.offsets[group + 1]):
            descriptors += names.of_name.descriptors[members.names[member]]
            is_fixed |= names.of_name.flags[members.names[member]] & IS_FIXED != 0
        fills_field = names.of_name.flags[name] & IS_CUT != 0 and stops[group] == names.words.offsets[name + 1]
        if is_fixed:
            sureness[group] = CONFIRMED
        elif fills_field and names.of_word.kinds[stops[group] - 1] & (COINED | CUT_PLACE):
            sureness[group] = CUT_IN_A_WORD
        elif descriptors > 1:
            sureness[group] = CONFIRMED
        else:
            sureness[group] = MAY_GO_ON if fills_field else SEEN_ONCE
