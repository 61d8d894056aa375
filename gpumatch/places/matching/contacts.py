"""Phones, websites, postcodes and coordinates in canonical form. What cannot be read becomes null or NaN."""

import re
import unicodedata

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gpumatch.compute.arrays import to_numpy
from gpumatch.compute.device import CPU
from gpumatch.compute.folding import compact
from gpumatch.compute.text import Text
from gpumatch.places.matching.vocabulary import per_distinct, replace, shared_hosts
from gpumatch_kernels.places.contacts import read_phones
from gpumatch_kernels.primitives import Array

SHORT_COUNTRY_CODE = re.compile(r"[17]|2[07]|3[0-469]|4[013-9]|5[1-8]|6[0-6]|8[1246]|9[0-58]")
"""No calling code starts another, and all the others have three digits."""
CODE_LENGTHS = np.array([short.end() if (short := SHORT_COUNTRY_CODE.match(f"{n:02}")) else 3 for n in range(100)])
LOCAL_NUMBERS = 10**7
"""Only a phone's last seven digits are compared."""
TOLL_FREE_AREAS = (800, 833, 844, 855, 866, 877, 888, 400)
TOLL_FREE_BIT, PRESENT_BIT = 1 << 29, 1 << 30
AROUND_HOST = r"(?s)^\s*(\w+://)?(www\d?\.|m\.)?|[\s/:?#].*"
HOST = r"^([^./@]+\.)+[^./@]{2,}$"
NUMBER = r"^[-+]?(\d{1,3}(\.\d*)?|\.\d+)([eE][-+]?\d{1,2})?$"


def _dial(character: str) -> str:
    """Return a character as the kernel reads it. A letter or a comma may start an extension or a second number."""
    if character.isdecimal():
        return str(int(character))
    if character.isalpha() or character in ",;|#，；、":
        return ","
    return "+" if character in "+＋" else character if character in "./" else " " if character.isspace() else "-"


def phones(written: pa.Array) -> Array:
    """Return each first number without country code, trunk prefix or extension, or NO_PHONE or BAD_PHONE."""
    numbers = np.empty(len(written), np.int64)
    CPU.launch(read_phones, len(numbers), Text.of(written).translate(_dial).buffers, CODE_LENGTHS, numbers)
    return numbers


def phone_codes(numbers: Array) -> Array:
    """Return what is compared of each phone, or 0. A bit marks the toll-free ones, which a whole chain may share."""
    areas, local = np.divmod(numbers, LOCAL_NUMBERS)
    codes: Array = (local | np.isin(areas, TOLL_FREE_AREAS) * TOLL_FREE_BIT | PRESENT_BIT) * (numbers > 0)
    return codes.astype(np.int32)


def domains(websites: pa.Array) -> pa.Array:
    """Return each website's host, or null if it has none or many businesses share it."""
    hosts = pc.replace_substring_regex(pc.utf8_lower(websites), AROUND_HOST, "")
    is_own = pc.and_not(pc.match_substring_regex(hosts, HOST), pc.match_substring_regex(hosts, shared_hosts()))
    return pc.if_else(is_own, hosts, None)


def postcodes(written: pa.Array) -> pa.Array:
    """Return each postcode's letters and digits without leading zeros, which spreadsheets drop."""

    def canonical(codes: pa.Array) -> pa.Array:
        codes = replace(codes, r"^\s*(\d{5})[- ]?\d{4}\s*$|^(\d+)\.0$", r"\1\2")  # ZIP+4, or a code stored as a float
        codes = pc.ascii_ltrim(Text.of(codes).translate(compact).to_arrow(), "0")
        return pc.if_else(pc.match_substring_regex(codes, "[1-9]"), codes, None)

    return per_distinct(written, canonical)


def coordinates(lat: pa.Array, lon: pa.Array) -> tuple[Array, Array, Array]:
    """Return the degrees, or NaN for both, and which were bad. 0, 0 is what a failed geocoder writes."""
    north, east = _degrees(lat), _degrees(lon)
    is_good = (np.abs(north) <= 90) & (np.abs(east) <= 180) & ((north != 0) | (east != 0))
    is_bad = (_is_given(lat) | _is_given(lon)) & ~is_good
    return np.where(is_good, north, np.nan), np.where(is_good, east, np.nan), is_bad


def _is_number(column: pa.Array) -> bool:
    return bool(pa.types.is_floating(column.type) or pa.types.is_integer(column.type))


def _in_ascii(character: str) -> str:
    return {",": ".", "−": "-"}.get(character) or unicodedata.normalize("NFKC", character)


def _degrees(column: pa.Array) -> Array:
    if not _is_number(column):
        column = Text.of(column).translate(_in_ascii).to_arrow()
        column = pc.if_else(pc.match_substring_regex(column, NUMBER), column, None)
    return to_numpy(column.cast(pa.float64(), safe=False))


def _is_given(column: pa.Array) -> Array:
    if _is_number(column):
        return ~to_numpy(pc.is_null(column, nan_is_null=True))
    return to_numpy(pc.not_equal(pc.utf8_trim_whitespace(column.cast(pa.large_string())), "").fill_null(False))
