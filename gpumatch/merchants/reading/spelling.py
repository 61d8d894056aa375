"""How a descriptor's characters are respelled before it is read."""

import unicodedata

import numpy as np
import pyarrow as pa

from gpumatch.compute.folding import APOSTROPHES
from gpumatch.compute.text import STRING, Text

_PLAIN_MARKS = {"•": "*", "°": ".", "®": "", "™": "", "©": "", **dict.fromkeys("«»“”„", '"')}
_MAY_COMBINE = np.isin(np.arange(256), [0xCC, 0xCD, 0xD9, 0xE0, 0xE1, 0xE3]).astype(np.uint8)
"""The first bytes of the marks that can join the character before them."""


def tidy(character: str) -> str:
    """Return a character in upper case and with plain punctuation. Accents stay, for the display name."""
    if character in APOSTROPHES:
        return "'"
    match unicodedata.category(character):
        case "Cf":
            return ""
        case "Pd":
            return "-"
        case category if category[0] in "CZ":
            return " "
    return unicodedata.normalize("NFKC", character).upper()


def as_lines(descriptors: Text) -> Text:
    """Return descriptors as the kernels read them: tidied beyond ASCII, with their own case and gaps within it."""
    return descriptors if descriptors.is_ascii() else _composed(descriptors).translate(tidy_beyond_ascii)


def tidy_beyond_ascii(character: str) -> str:
    """Return a character as the kernels read it."""
    spelling = character if character.isascii() else _PLAIN_MARKS.get(character, tidy(character))
    return spelling.replace(" ", "\t")  # a run of spaces would become one


def _composed(descriptors: Text) -> Text:
    """Return descriptors with each accent joined to its letter. Only the few that have a loose one go to the host."""
    may_combine = descriptors.first_bytes(_MAY_COMBINE)[:, 1] >= 0
    if not may_combine.any():
        return descriptors
    loose = descriptors.take(np.flatnonzero(may_combine)).to_arrow().to_pylist()
    composed = Text.of(pa.array([unicodedata.normalize("NFC", text) for text in loose], STRING), descriptors.device)
    return composed.take(may_combine.cumsum() - 1).where(may_combine, descriptors)
