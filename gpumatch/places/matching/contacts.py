"""Phones, websites, postcodes and coordinates in canonical form. What cannot be read becomes null or NaN."""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gpumatch.compute.arrays import to_numpy
from gpumatch.compute.arrow import edited
from gpumatch.compute.folding import compact
from gpumatch.places.matching.vocabulary import per_distinct, word_list
from gpumatch.places.splitting import replace, translated, words_of
from gpumatch_kernels.primitives import Array

COUNTRY_CODE = r"[17]|2[07]|3[0-469]|4[013-9]|5[1-8]|6[0-6]|8[1246]|9[0-58]|\d{3}"
"""No calling code starts another, so the first that fits is the one."""
SHORTEST_PHONE, LONGEST_PHONE = 6, 15
PHONE_REPAIRS = {
    r"^\s*\d\.\d+[eE]\+?\d+\s*$": "",  # a spreadsheet has rounded it
    r"^(\s*\d+)\.0\s*$": r"\1",
    r"^((?:[^\d/]*\d){7,})\s*/.*": r"\1",  # a slash after an area code is no end
    r"^((?:\D*\d){9,12}?)\s(?:\D*\d){8}.*": r"\1",  # two numbers, with only a space between
}
BEFORE_HOST, HOST = r"^\s*(\w+://)?(www\d?\.|m\.)?", r"^([^@.]+\.)+[^@.]{2,}$"
NUMBER = r"^[-+]?(\d{1,3}(\.\d*)?|\.\d+)([eE][-+]?\d{1,2})?$"


def _dial(character: str) -> str:
    """Digits and a plus stay. A letter or a comma may start an extension or a second number."""
    if character.isdecimal():
        return str(int(character))
    return "+" if character in "+＋" else "," if character.isalpha() or character in ",;|#，；、" else ""


def phones(written: pa.Array) -> tuple[pa.Array, Array]:
    """The first number's digits, with no country code, trunk prefix or extension; and which are bad."""
    is_odd = pc.match_substring_regex(written, "|".join(PHONE_REPAIRS))
    digits = words_of(edited(written, to_numpy(is_odd.fill_null(False)), _first_phones), _dial).joined.to_arrow()
    digits = replace(pc.ascii_ltrim(digits, ","), r",.*", "")
    digits = pc.ascii_ltrim(replace(digits, rf"^(\+|00)({COUNTRY_CODE})", ""), "0")
    digits = replace(digits, r"^1([2-9]\d\d[2-9]\d{6})$", r"\1")
    dummy = "|".join(f"{digit}+" for digit in range(1, 10))
    sizes = to_numpy(pc.binary_length(digits))
    is_good = (sizes >= SHORTEST_PHONE) & (sizes <= LONGEST_PHONE)
    is_good &= ~to_numpy(pc.match_substring_regex(digits, rf"^({dummy}|1234567890?)$|\+"))
    return pc.if_else(is_good, digits, None), _is_given(written) & ~is_good


def _first_phones(written: pa.Array) -> pa.Array:
    for pattern, replacement in PHONE_REPAIRS.items():
        written = replace(written, pattern, replacement)
    return written


def domains(websites: pa.Array) -> pa.Array:
    """The host, unless many businesses share it."""

    def hosts_of(given: pa.Array) -> pa.Array:
        # Three plain patterns are twice as quick as one that does it all.
        hosts = pc.replace_substring_regex(pc.utf8_lower(given), BEFORE_HOST, "")
        hosts = pc.struct_field(pc.extract_regex(hosts, r"^(?P<host>[^\s/:?#]*)"), "host")
        names = "|".join(map(re.escape, word_list("shared_hosts.txt").keys().to_pylist()))
        is_shared = pc.match_substring_regex(hosts, rf"(^|\.)({names})(\.com?)?(\.\w\w)?$")
        return pc.if_else(pc.and_not(pc.match_substring_regex(hosts, HOST), is_shared), hosts, None)

    return edited(websites, to_numpy(websites.is_valid()), hosts_of)


def postcodes(written: pa.Array) -> pa.Array:
    def canonical(codes: pa.Array) -> pa.Array:
        codes = replace(codes, r"^\s*(\d{5})[- ]?\d{4}\s*$|^(\d+)\.0$", r"\1\2")  # ZIP+4, or a code stored as a float
        codes = translated(codes, compact)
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
