"""Names and addresses of any script, as ASCII words in their parts."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gpumatch.compute.arrays import to_numpy
from gpumatch.compute.arrow import edited
from gpumatch.compute.device import CPU
from gpumatch.compute.string_index import StringIndex
from gpumatch.compute.text import Text
from gpumatch.places.matching.vocabulary import (
    JOINER,
    NUMERALS,
    address_normalizer,
    index_of,
    name_normalizer,
    read_list,
    replace,
)
from gpumatch_kernels.places import addresses as kernels
from gpumatch_kernels.places.names import Rewritten, split_asides
from gpumatch_kernels.primitives import Array

LONGEST = 200
"""Characters after these are not compared."""
CITY_PREFIX = r"^(?:\p{Han}{2}省)?\p{Han}[^超夜菜城都]市(.{3})"
"""As in 南京市鼓楼医院, which others list as 鼓楼医院."""
DASHES = "[-–—－]"
DIAGONALS = ("NE", "NW", "SE", "SW")
STREET_TYPES = ("ST", "RD", "AVE", "BLVD", "DR", "LN", "CT", "PL", "TER", "CIR", "CRES", "CL", "PKWY", "WAY")
ROLES = {
    **dict.fromkeys(["STE", "#"], kernels.UNIT_BEFORE),
    "FL": kernels.FLOOR,
    **dict.fromkeys(["lou", "ceng", "shi", "DANYUAN"], kernels.UNIT_AFTER),
    "fu": kernels.BASEMENT,
    "hao": kernels.HOUSE_AFTER,
    **dict.fromkeys(["lu", "jie", "dao", "lo", "gil"], kernels.ROAD),
    **{word: kernels.QUALIFIER + bit for bit, word in enumerate((*DIAGONALS, *STREET_TYPES), kernels.DIAGONAL_BITS)},
}


@dataclass(frozen=True)
class PlaceNames:
    names: Text
    branches: Text
    """What stands in brackets, or after an @ or a spaced dash."""
    forms: Array
    """The number of the legal form, or 0."""


@dataclass(frozen=True)
class Addresses:
    """The fields are those of the kernel's `AddressBuffers`."""

    streets: Text
    unit_codes: Array
    houses: Array
    anchors: Array
    qualifiers: Array


def read_names(written: pa.Array) -> PlaceNames:
    prepared = _prepared(written, lambda some: _with_tens(replace(some, CITY_PREFIX, r"\1")), rf"\s{DASHES}\s", " (")
    normal = name_normalizer()(prepared)
    names, branches = _room_for(normal.words), _room_for(normal.words)
    CPU.launch(split_asides, len(normal), normal.words.buffers, normal.asides, names, branches, grain=1 << 14)
    return PlaceNames(_text_of(names, normal.words), _text_of(branches, normal.words), normal.form)


def read_addresses(written: pa.Array) -> Addresses:
    prepared = _prepared(written, _with_tens, rf"(\d){DASHES}(\S)|(\S){DASHES}(\d)", rf"\1\3{JOINER}\2\4")
    text = address_normalizer()(prepared).words
    if (is_placeholder := _placeholders().find(text) >= 0).any():
        text = text.take(np.where(is_placeholder, -1, np.arange(len(text))))
    unit_codes, houses, anchors = np.empty((3, len(text)), np.int32)
    out = kernels.AddressBuffers(_room_for(text), unit_codes, houses, anchors, np.empty(len(text), np.int64))
    listed, roles = _roles()
    CPU.launch(kernels.read_addresses, len(text), text.buffers, listed.buffers, roles, out, grain=1 << 14)
    return Addresses(_text_of(out.streets, text), *out[1:])


def _prepared(
    strings: pa.Array, edit_foreign: Callable[[pa.Array], pa.Array], dash_pattern: str, dash_meaning: str
) -> Text:
    """Return the strings shortened and respelt where that depends on more than one character. Few need it."""
    text = Text.of(strings)
    if text.sizes().max(initial=0) > LONGEST:
        text = Text.of(pc.utf8_slice_codeunits(strings, 0, LONGEST))
    strings, has_dash = text.to_arrow(), _rows_with(text, text.data == ord("-"))
    if not text.is_ascii():
        is_foreign = ~to_numpy(pc.string_is_ascii(strings))
        strings, has_dash = edited(strings, is_foreign, edit_foreign), has_dash | is_foreign
    return Text.of(edited(strings, has_dash, lambda some: replace(some, dash_pattern, dash_meaning)))


def _rows_with(text: Text, is_marked: Array) -> Array:
    """Mark the strings that have a marked byte."""
    rows = np.zeros(len(text), bool)
    rows[np.searchsorted(text.offsets, np.flatnonzero(is_marked), "right") - 1] = True
    return rows


def _with_tens(strings: pa.Array) -> pa.Array:
    """Turn 二十三 into 二三, 二十 into 二〇 and 十三 into 1三, so that each character is a digit."""
    digit = f"([{NUMERALS}])"
    return replace(replace(replace(strings, f"{digit}十{digit}", r"\1\2"), f"{digit}十", r"\1〇"), f"十{digit}", r"1\1")


def _room_for(text: Text) -> Rewritten:
    return Rewritten(np.empty(len(text.data), np.uint8), np.empty(len(text), np.int64))


def _text_of(rewritten: Rewritten, original: Text) -> Text:
    return Text(original.offsets, rewritten.data).spans(original.offsets[:-1], rewritten.stops)


@cache
def _roles() -> tuple[StringIndex, Array]:
    return index_of(ROLES), np.array([*ROLES.values(), kernels.PLAIN])


@cache
def _placeholders() -> StringIndex:
    written = read_list("placeholders.txt").splitlines()[-1].split(",")
    return StringIndex(address_normalizer()(Text.of(pa.array(written))).words)
