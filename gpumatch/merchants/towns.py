"""The town and region that banks put after a name."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gpumatch.engine.arrays import to_numpy
from gpumatch.engine.text import Text
from gpumatch.merchants.lexicon import Lexicon
from gpumatch_kernels.primitives import Array
from gpumatch_kernels.text import SPACE

SHORTEST_NAME = 3
TOWN_LENGTHS = range(3, 20)
SHORTEST_GLUED_TOWN = 6
NAME_FIELD = 13
"""A town is glued only to a name that fills its field, and no field is shorter than this."""
ALSO_ENDS_NAMES = pa.array(
    ["CO", "IN", "ON", "OR", "OK", "ME", "HI", "US", "IT", "AT", "BE", "TV", "ART", "CAR", "SE", "DE"]
)


class Located(NamedTuple):
    names: pa.Array
    towns: pa.Array
    regions: pa.Array


def split_towns(names: pa.Array, is_long: Array, lexicon: Lexicon) -> Located:
    """Only a region's code shows that a town is not part of the name, as it is in BANK OF MONTREAL.

    In a descriptor too short to have a bank's additions, what looks like a code alone is more often a cut word.
    """
    text = Text.of(names)
    data, starts, stops = text.data, text.offsets[:-1], text.offsets[1:]
    name_stops, town_stops, region_starts = stops.copy(), stops.copy(), stops.copy()
    for size in (2, 3):
        rows = np.flatnonzero(stops - starts > SHORTEST_NAME + size)
        rows = rows[data[stops[rows] - size - 1] == SPACE]
        rows = rows[lexicon.regions.find_spans(data, stops[rows] - size, stops[rows]) >= 0]
        region_starts[rows], town_stops[rows] = stops[rows] - size, stops[rows] - size - 1
    with_region = np.flatnonzero(region_starts < stops)

    town_starts = town_stops.copy()
    for glued in (True, False) if len(with_region) else ():
        for length in TOWN_LENGTHS[SHORTEST_GLUED_TOWN - TOWN_LENGTHS[0] if glued else 0 :]:
            rows = with_region[(town_stops - starts)[with_region] - length >= (NAME_FIELD if glued else SHORTEST_NAME)]
            rows = rows[(data[town_stops[rows] - length - 1] == SPACE) != glued]
            rows = rows[lexicon.spaced_towns.find_spans(data, town_stops[rows] - length, town_stops[rows]) >= 0]
            town_starts[rows] = town_stops[rows] - length
    before_town = text.spans(starts, town_starts)
    is_needed = to_numpy(pc.match_substring_regex(before_town, "(^| )(OF|DE|AT|THE|CITY|HOTEL) $"))
    town_starts[is_needed] = town_stops[is_needed]

    has_town = town_starts < town_stops
    is_word = to_numpy(pc.is_in(text.spans(region_starts, stops), ALSO_ENDS_NAMES))
    is_sure = np.where(is_long, has_town | ~is_word, has_town & ~is_word)
    name_stops[is_sure] = town_starts[is_sure]
    region_starts[~is_sure] = stops[~is_sure]
    return Located(
        pc.utf8_rtrim(text.spans(starts, name_stops), " ,"),
        text.spans(town_starts, town_stops),
        text.spans(region_starts, stops),
    )
