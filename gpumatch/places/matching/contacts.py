"""Phones, websites, postcodes and coordinates in canonical form. What cannot be read becomes null."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gpumatch.engine.arrays import to_numpy
from gpumatch.engine.folding import compact
from gpumatch.engine.text import Text
from gpumatch.places.matching.vocabulary import per_distinct, replace, word_list
from gpumatch_kernels.primitives import Array

COUNTRY_CODE = r"[17]|2[07]|3[0-469]|4[013-9]|5[1-8]|6[0-6]|8[1246]|9[0-58]|\d{3}"
"""No calling code starts another, so the first that fits is the one."""
SHORTEST_PHONE, LONGEST_PHONE = 6, 15
NUMBER = r"^[-+]?(\d{1,3}(\.\d*)?|\.\d+)([eE][-+]?\d{1,2})?$"


def _dial(character: str) -> str:
    """Digits and a plus stay. A letter or separator may start an extension or a second number."""
    if character.isdecimal():
        return str(int(character))
    return "+" if character in "+＋" else "," if character.isalpha() or character in ",;|#，；、" else ""


def phones(written: pa.Array) -> tuple[pa.Array, Array]:
    """The first number's digits, with no country code, trunk prefix or extension; and which are bad."""
    digits = replace(Text.of(written).translate(_dial).to_arrow(), r"^,+", "")
    digits = replace(digits, r",.*", "")
    digits = replace(digits, rf"^(\+|00)({COUNTRY_CODE})", "")
    digits = replace(pc.ascii_ltrim(digits, "0"), r"^1([2-9]\d\d[2-9]\d{6})$", r"\1")
    dummy = "|".join(f"{digit}+" for digit in range(1, 10))
    is_good = pc.and_not(
        pc.match_substring_regex(digits, rf"^\d{{{SHORTEST_PHONE},{LONGEST_PHONE}}}$"),
        pc.match_substring_regex(digits, f"^({dummy}|1234567890?)$"),
    )
    return pc.if_else(is_good, digits, None), _is_given(written) & ~to_numpy(is_good)


def domains(websites: pa.Array) -> pa.Array:
    """The host, unless many businesses share it."""
    hosts = pc.utf8_lower(pc.utf8_trim_whitespace(websites))
    hosts = pc.extract_regex(hosts, r"^(?:\w+://)?(?:www\d?\.|m\.)?(?P<host>[^\s/:?#@.]+(?:\.[^\s/:?#@.]+)+)")
    hosts = pc.struct_field(hosts, "host")
    return pc.if_else(word_list("shared_hosts.txt").find(hosts) < 0, hosts, None)


def postcodes(written: pa.Array) -> pa.Array:
    def canonical(codes: pa.Array) -> pa.Array:
        codes = replace(codes, r"^\s*(\d{5})[- ]?\d{4}\s*$|^(\d+)\.0$", r"\1\2")  # ZIP+4, or a code stored as a float
        codes = Text.of(codes).translate(compact).to_arrow()
        return pc.if_else(pc.match_substring_regex(codes, "[1-9]"), codes, None)

    return per_distinct(written, canonical)


def coordinates(lat: pa.Array, lon: pa.Array) -> tuple[Array, Array, Array]:
    """Degrees, or NaN for both; and which are bad. 0, 0 is what a failed geocoder writes."""
    north, east = _degrees(lat), _degrees(lon)
    is_good = (np.abs(north) <= 90) & (np.abs(east) <= 180) & ((north != 0) | (east != 0))
    is_bad = (_is_given(lat) | _is_given(lon)) & ~is_good
    return np.where(is_good, north, np.nan), np.where(is_good, east, np.nan), is_bad


def _is_number(column: pa.Array) -> bool:
    return bool(pa.types.is_floating(column.type) or pa.types.is_integer(column.type))


def _degrees(column: pa.Array) -> Array:
    if not _is_number(column):
        column = pc.utf8_trim_whitespace(column.cast(pa.large_string()))
        column = pc.replace_substring(pc.replace_substring(column, ",", "."), "−", "-")
        column = pc.if_else(pc.match_substring_regex(column, NUMBER), column, None)
    return to_numpy(column.cast(pa.float64(), safe=False))


def _is_given(column: pa.Array) -> Array:
    if _is_number(column):
        return ~to_numpy(pc.is_null(column, nan_is_null=True))
    return to_numpy(pc.not_equal(pc.utf8_trim_whitespace(column.cast(pa.large_string())), "").fill_null(False))
