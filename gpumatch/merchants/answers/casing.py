"""Upper-case names in the case that people write them in."""

from typing import Any

import pyarrow as pa

from gpumatch.compute.text import Text
from gpumatch.merchants.grouping.characters import characters_of
from gpumatch.merchants.words.lexicon import Lexicon
from gpumatch_kernels.answers.casing import case_names


def capitalized(names: Text, lexicon: Lexicon) -> Text:
    """Return names with each word capitalized, on their device. Initials such as CVS, B&Q and 3M stay as they are."""
    device, starts, stops = names.device, names.offsets[:-1], names.offsets[1:].copy()
    cased = Text(names.offsets, names.data.copy(), device)
    device.launch(case_names, len(names), cased.data, starts, stops, characters_of(names), lexicon.on(device))
    return cased.spans(starts, stops)


def title_case(names: Any, lexicon: Lexicon) -> pa.Array:
    """Return `capitalized` of an Arrow column."""
    return capitalized(Text.of(names), lexicon).to_arrow()
