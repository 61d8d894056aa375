"""The town and region that banks put after a name."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gpumatch.compute.arrays import best_in_group, to_numpy
from gpumatch.compute.arrow import matches
from gpumatch.compute.text import STRING, Text
from gpumatch.merchants.words.lexicon import Lexicon
from gpumatch_kernels.merchants.lexicon import REGION
from gpumatch_kernels.primitives import Array
from gpumatch_kernels.text import SPACE

SHORTEST_NAME = 3
TOWN_SIZES = np.arange(3, 20)
SHORTEST_GLUED_TOWN = 6
NAME_FIELD = 13
"""A town is glued only to a name that fills its field, and no field is shorter than this."""
ALSO_ENDS_NAMES = pa.array(
    ["CO", "IN", "ON", "OR", "OK", "ME", "HI", "US", "IT", "AT", "BE", "TV", "ART", "CAR", "SE", "DE"], STRING
)


class Located(NamedTuple):
    """Where the parts of some names start and stop, in bytes."""

    text: Text
    name_stops: Array
    town_starts: Array
    town_stops: Array
    region_starts: Array

    def names(self) -> pa.Array:
        return self.text.spans(self.text.offsets[:-1], self.name_stops).to_arrow()

    def towns(self) -> pa.Array:
        return self.text.spans(self.town_starts, self.town_stops).to_arrow()

    def regions(self) -> pa.Array:
        return self.text.spans(self.region_starts, self.text.offsets[1:]).to_arrow()


def split_towns(names: pa.Array, is_long: Array, lexicon: Lexicon) -> Located:
    """Only a region's code shows that a town is not part of the name, as it is in BANK OF MONTREAL.

    In a descriptor too short to have a bank's additions, what looks like a code alone is more often a cut word.
    """
    text = Text.of(names)
    located = Located(text, *np.tile(text.offsets[1:], (4, 1)))
    rows, region_starts = _regions(text, lexicon)
    if len(rows):
        stops, town_stops = text.offsets[rows + 1], region_starts - 1
        town_starts = _town_starts(text, text.offsets[rows], town_stops, lexicon)
        has_town = town_starts < town_stops
        is_word = to_numpy(pc.is_in(text.spans(region_starts, stops).to_arrow(), ALSO_ENDS_NAMES))
        is_sure = np.where(is_long[rows], has_town | ~is_word, has_town & ~is_word)
        located.town_starts[rows], located.town_stops[rows] = town_starts, town_stops
        sure = rows[is_sure]
        located.name_stops[sure], located.region_starts[sure] = town_starts[is_sure], region_starts[is_sure]
    return located


def _regions(text: Text, lexicon: Lexicon) -> tuple[Array, Array]:
    """The names that end in a region's code of two or three letters, and where it starts."""
    (rows,) = (text.sizes() > SHORTEST_NAME + 2).nonzero()
    stops = text.offsets[rows + 1]
    starts = stops - 3 + (text.data[stops - 3] == SPACE)
    is_code = (text.data[starts - 1] == SPACE) & (starts - text.offsets[rows] > SHORTEST_NAME)
    is_code &= lexicon.place[lexicon.index.find_spans(text.data, starts, stops)] & REGION > 0
    return rows[is_code], starts[is_code]


def _town_starts(text: Text, starts: Array, stops: Array, lexicon: Lexicon) -> Array:
    """Where the town that ends each span starts: after a space if it can, and then the longest. Else its stop."""
    tried, room = stops[:, None] - TOWN_SIZES, (stops - starts)[:, None] - TOWN_SIZES
    is_glued = text.data.take(tried - 1, mode="clip") != SPACE
    fits = np.where(is_glued, (room >= NAME_FIELD) & (TOWN_SIZES >= SHORTEST_GLUED_TOWN), room >= SHORTEST_NAME)
    span, tried, is_glued = fits.nonzero()[0], tried[fits], is_glued[fits]
    (towns,) = (lexicon.spaced_towns.find_spans(text.data, tried, stops[span]) >= 0).nonzero()
    best = towns[best_in_group(span[towns], is_glued[towns], tried[towns])]
    is_needed = matches(text.spans(starts[span[best]], tried[best]).to_arrow(), "(^| )(OF|DE|AT|THE|CITY|HOTEL) $")
    town_starts = stops.copy()
    town_starts[span[best[~is_needed]]] = tried[best[~is_needed]]
    return town_starts
