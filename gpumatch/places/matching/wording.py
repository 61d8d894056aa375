"""Names and addresses of any script, as ASCII words in their parts."""

from collections.abc import Sequence
from functools import cache, partial
from itertools import groupby
from operator import itemgetter

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gpumatch.compute.arrays import to_numpy
from gpumatch.compute.arrow import edited
from gpumatch.compute.device import CPU
from gpumatch.compute.string_index import StringIndex
from gpumatch.compute.text import Text
from gpumatch.places.matching.vocabulary import (
    JOINING_DASH,
    JOINING_SLASH,
    NUMERALS,
    address_normalizer,
    address_roles,
    name_normalizer,
    read_list,
    replace,
)
from gpumatch_kernels.places import addresses as kernels
from gpumatch_kernels.places.names import Rewritten, split_asides
from gpumatch_kernels.primitives import Array

LONGEST = 200
"""Characters after these are not compared."""
DASH = "[-–—－−]"
DIGIT = f"([{NUMERALS}])"

Edit = tuple[str, str, str]
"""An ASCII character, a pattern and its replacement. It is tried on strings with that character or any beyond ASCII."""
# 二十三 becomes 二三, 二十 becomes 二〇 and 十三 becomes 1三, so that each character is a digit.
TENS = [("", f"{DIGIT}十{DIGIT}", r"\1\2"), ("", f"{DIGIT}十", r"\1〇"), ("", f"十{DIGIT}", r"1\1")]
NAME_EDITS = [
    ("", r"^(?:\p{Han}{2}省)?\p{Han}[^超夜菜城都]市(.{3})", r"\1"),  # 南京市鼓楼医院 is also listed as 鼓楼医院
    *TENS,
    ("-", rf"\s{DASH}\s", " ("),
]
ADDRESS_EDITS = [
    *TENS,
    ("", rf"〒\s*\pN{{3}}{DASH}?\pN{{4}}", ""),  # a Japanese postcode
    ("", rf"(?:丁目|番地?){DASH}?(\pN)", r"-\1"),  # 3丁目34番11号 is 3-34-11
    ("'", r"(?i)(\s)[dl]['’]", r"\1"),  # avenue d'Italie
    ("-", rf"(\pN){DASH}(\S)", rf"\1{JOINING_DASH}\2"),
    ("-", rf"(\S){DASH}(\pN)", rf"\1{JOINING_DASH}\2"),
    ("-", rf"\s{DASH}\s", ","),
    ("/", r"(\d)/", rf"\1{JOINING_SLASH}"),
]


def read_names(written: pa.Array) -> tuple[Text, Text, Array]:
    """Return the names, their branches and their legal forms. A branch follows a bracket, an @ or a spaced dash."""
    normal = name_normalizer()(_edited(written, NAME_EDITS))
    names, branches = _room_for(normal.words), _room_for(normal.words)
    CPU.launch(split_asides, len(normal), normal.words.buffers, normal.asides, names, branches, grain=1 << 14)
    return _text_of(names, normal.words), _text_of(branches, normal.words), normal.form


def read_addresses(written: pa.Array) -> tuple[Text, kernels.AddressBuffers]:
    """Return the addresses without their units, and the numbers that were read from them."""
    text = address_normalizer()(_edited(written, ADDRESS_EDITS)).words
    if (is_placeholder := _placeholders().find(text) >= 0).any():
        text = text.take(np.where(is_placeholder, -1, np.arange(len(text))))
    unit_codes, houses, anchors, street_ends = (np.empty(len(text), np.int32) for _ in range(4))
    qualifiers = np.empty(len(text), np.int64)
    out = kernels.AddressBuffers(_room_for(text), unit_codes, houses, anchors, street_ends, qualifiers)
    listed, roles = address_roles()
    CPU.launch(kernels.read_addresses, len(text), text.buffers, listed.buffers, roles, out, grain=1 << 14)
    return _text_of(out.streets, text), out


def _edited(strings: pa.Array, edits: Sequence[Edit]) -> Text:
    """Return the strings shortened, and respelt where that depends on more than one character. Few need either."""
    text = Text.of(strings)
    if text.sizes().max(initial=0) > LONGEST:
        text = Text.of(pc.utf8_slice_codeunits(strings, 0, LONGEST))
    strings = text.to_arrow()
    is_foreign = ~to_numpy(pc.string_is_ascii(strings))
    for character, run in groupby(edits, itemgetter(0)):
        is_tried = is_foreign.copy()
        if character:
            is_tried[np.searchsorted(text.offsets, np.flatnonzero(text.data == ord(character)), "right") - 1] = True
        for _, pattern, replacement in run:
            strings = edited(strings, is_tried, partial(replace, pattern=pattern, replacement=replacement))
    return Text.of(strings)


def _room_for(text: Text) -> Rewritten:
    return Rewritten(np.empty(len(text.data), np.uint8), np.empty(len(text), np.int64))


def _text_of(rewritten: Rewritten, original: Text) -> Text:
    return Text(original.offsets, rewritten.data).spans(original.offsets[:-1], rewritten.stops)


@cache
def _placeholders() -> StringIndex:
    written = read_list("placeholders.txt").splitlines()[-1].split(",")
    return StringIndex(address_normalizer()(Text.of(pa.array(written))).words)
