"""Records as the matcher reads them: canonical fields, and the integers that keys are made of."""

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gpumatch.compute.columns import as_names
from gpumatch.compute.device import CPU
from gpumatch.compute.string_index import hash_bytes, hash_strings
from gpumatch.compute.text import STRING, Text
from gpumatch.compute.words import Words
from gpumatch.places.matching import contacts, wording
from gpumatch.places.matching.vocabulary import per_distinct, spaced, word_list
from gpumatch.places.splitting import buffers_of
from gpumatch_kernels.places.pairs import sign_names
from gpumatch_kernels.places.words import find_anchors
from gpumatch_kernels.primitives import Array

NORMALIZED_FORMAT = 2
"""Changes when `normalize` does, so that stored results can be told from current ones."""
ANCHOR_BYTES = 4
LOCAL_DIGITS = 7


def normalize(records: pa.Table) -> pa.Table:
    """A row for each record, in order. A `_code` column is a hash, or 0 for a missing value."""

    def column(name: str) -> pa.Array:
        return records[name].combine_chunks() if name in records.column_names else pa.nulls(len(records), STRING)

    name, branch = wording.names(as_names(column("name")))
    address = wording.addresses(as_names(column("address")))
    phone, bad_phone = contacts.phones(as_names(column("phone")))
    domain = contacts.domains(as_names(column("website")))
    postcode = contacts.postcodes(as_names(column("postcode")))
    city = per_distinct(as_names(column("city")).fill_null(""), lambda cities: spaced(wording.names(cities)[0]))
    lat, lon, bad_coordinates = contacts.coordinates(column("lat"), column("lon"))
    first, second = (_start_codes(name, anchors) for anchors in _anchors(name))
    texts = {"name": spaced(name), "branch": spaced(branch), "address": spaced(address.streets), "city": city}
    texts |= {"phone": phone, "domain": domain, "postcode": postcode}
    return pa.table(
        {
            "record": records["record"],
            "source": records["source"],
            **{field: text.cast(pa.string()) for field, text in texts.items()},
            "lat": lat,
            "lon": lon,
            "house": address.houses,
            "unit_code": _codes(pc.ascii_ltrim(address.units.joined.to_arrow(), "0")),
            "name_code": _codes(name.joined.to_arrow()),
            "branch_code": _codes(branch.joined.to_arrow()),
            "first_code": first,
            "second_code": second * (second != first),
            "street_code": _start_codes(address.streets, _street_anchors(address)),
            "phone_code": _codes(pc.binary_slice(phone.cast(pa.large_binary()), -LOCAL_DIGITS, 99)),
            "domain_code": _codes(domain),
            "postcode_code": _codes(pc.ascii_ltrim(postcode, "0")),  # spreadsheets drop the zeros
            **_signatures(name),
            "bad_phone": bad_phone,
            "bad_coordinates": bad_coordinates,
        }
    )


def _codes(strings: Any) -> Array:
    return _shorten(hash_strings(strings)) * (Text.of(strings).sizes() > 0)


def _shorten(hashes: Array) -> Array:
    return (hashes >> 32).astype(np.int32) | 1 << 30


def _anchors(words: Words) -> Array:
    """A row with each string's first distinctive word, and one with its second, or -1."""
    anchors = np.empty((2, len(words)), np.int64)
    is_generic = word_list("generic.txt").find(words.text) >= 0
    CPU.launch(find_anchors, len(words), *buffers_of(words), is_generic, *anchors, grain=1 << 16)
    return anchors


def _street_anchors(address: wording.Addresses) -> Array:
    """A Chinese address starts with its city, and names its street just before the word for road."""
    anchors: Array = _anchors(address.streets)[0]
    return np.where(address.roads >= 0, address.streets.offsets[:-1] + address.roads - 2, anchors)


def _start_codes(words: Words, chosen: Array) -> Array:
    """The code of the start of one word of each string, or of two syllables."""
    rows, bounds = np.flatnonzero(chosen >= 0), words.text.offsets
    word = chosen[rows]
    starts, pair_ends = bounds[word], bounds[np.minimum(word + 2, words.offsets[rows + 1])]
    stops = np.where(
        words.text.data[starts] >= ord("a"), pair_ends, np.minimum(starts + ANCHOR_BYTES, bounds[word + 1])
    )
    codes = np.zeros(len(words), np.int32)
    codes[rows] = _shorten(hash_bytes(words.text.data, starts, stops))
    return codes


def _signatures(words: Words) -> dict[str, Array]:
    low, high = np.empty((2, len(words)), np.uint64)
    CPU.launch(sign_names, len(words), *buffers_of(words), low, high, grain=1 << 16)
    return {"signature_low": low, "signature_high": high}
