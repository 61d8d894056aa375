"""Records as the matcher reads them: canonical fields, and the integers that keys are made of."""

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gpumatch.engine.arrays import to_numpy
from gpumatch.engine.columns import as_names
from gpumatch.engine.lookup import hash_bytes, hash_strings
from gpumatch.engine.text import STRING, Text
from gpumatch.engine.words import Words
from gpumatch.places.matching import contacts, wording
from gpumatch.places.matching.vocabulary import (
    find_words,
    first_marked,
    initials,
    is_number,
    is_syllable,
    per_distinct,
    word_list,
)
from gpumatch_kernels.primitives import Array

NORMALIZED_FORMAT = 1
"""Changes when `normalize` does, so that stored results can be told from current ones."""
ANCHOR_BYTES = 4
ROADS = ["lu", "jie", "dao"]
LOCAL_DIGITS = 7
SIGNATURE_BITS = 128


def normalize(records: pa.Table) -> pa.Table:
    """A row for each record, in order. A `_code` column is a hash, or 0 for a missing value."""

    def column(name: str) -> pa.Array:
        return records[name].combine_chunks() if name in records.column_names else pa.nulls(len(records), STRING)

    name, branch = wording.names(as_names(column("name")))
    address, unit, house = wording.addresses(as_names(column("address")))
    phone, bad_phone = contacts.phones(as_names(column("phone")))
    domain = contacts.domains(as_names(column("website")))
    postcode = contacts.postcodes(as_names(column("postcode")))
    city = per_distinct(as_names(column("city")).fill_null(""), lambda cities: wording.names(cities)[0])
    lat, lon, bad_coordinates = contacts.coordinates(column("lat"), column("lon"))
    name_words, address_words = Words.of(name), Words.of(address)
    is_anchor = _is_distinctive(name_words)
    texts = {"name": name, "branch": branch, "address": address, "city": city}
    texts |= {"phone": phone, "domain": domain, "postcode": postcode}
    return pa.table(
        {
            "record": records["record"],
            "source": records["source"],
            **{field: text.cast(pa.string()) for field, text in texts.items()},
            "lat": pa.array(lat, from_pandas=True),
            "lon": pa.array(lon, from_pandas=True),
            "house": house,
            "unit_code": _codes(unit),
            "name_code": _codes(name_words.joined.to_arrow()),
            "branch_code": _codes(branch),
            "first_code": _anchors(name_words, first_marked(name_words, is_anchor)),
            "second_code": _anchors(name_words, first_marked(name_words, is_anchor, skip=1)),
            "street_code": _anchors(address_words, _street_words(address_words)),
            "phone_code": _codes(pc.binary_slice(phone.cast(pa.large_binary()), -LOCAL_DIGITS, 99)),
            "domain_code": _codes(domain),
            "postcode_code": _codes(pc.ascii_ltrim(postcode, "0")),  # spreadsheets drop the zeros
            **_signatures(name_words),
            "bad_phone": bad_phone,
            "bad_coordinates": bad_coordinates,
        }
    )


def _codes(strings: Any) -> Array:
    return _shorten(hash_strings(strings)) * (Text.of(strings).sizes() > 0)


def _shorten(hashes: Array) -> Array:
    return (hashes >> 32).astype(np.int32) | 1 << 30


def _is_distinctive(words: Words) -> Array:
    """Syllables are taken two at a time. A string with no distinctive word makes do with its others."""
    sizes = words.text.sizes()
    is_distinctive = (find_words(word_list("generic.txt"), words) < 0) & (sizes > 1)
    is_distinctive &= ~is_number(words) | (words.places > 0)
    is_distinctive = np.where(is_syllable(words), words.places % 2 == 0, is_distinctive)
    is_distinctive |= ~words.any(is_distinctive)[words.owners] & (sizes > 0)
    return is_distinctive


def _street_words(words: Words) -> Array:
    """A Chinese address starts with its city, and names its street just before the word for road."""
    chosen = first_marked(words, _is_distinctive(words))
    is_road = is_syllable(words) & (words.places > 1)
    is_road[is_road] = to_numpy(pc.is_in(words.text.to_arrow().filter(is_road), pa.array(ROADS, STRING)))
    roads = first_marked(words, is_road)
    return np.where(roads >= 0, roads - 2, chosen)


def _anchors(words: Words, chosen: Array) -> Array:
    """The code of the start of one word of each string, or of two syllables."""
    bounds, syllables = words.text.offsets, is_syllable(words)
    word = chosen[chosen >= 0]
    pair_ends = bounds[np.minimum(word + 2, words.offsets[1:][chosen >= 0])]
    stops = np.where(syllables[word], pair_ends, np.minimum(bounds[word] + ANCHOR_BYTES, bounds[word + 1]))
    codes = np.zeros(len(words), np.int32)
    codes[chosen >= 0] = _shorten(hash_bytes(words.text.data, bounds[word], stops))
    return codes


def _signatures(words: Words) -> dict[str, Array]:
    """A bit for each pair of adjacent letters, and of adjacent initials, so that KFC resembles its long form."""
    halves = _bigram_bits(words.joined) | _bigram_bits(Text(words.offsets, initials(words)))
    return {"signature_low": halves[0], "signature_high": halves[1]}


def _bigram_bits(text: Text) -> Array:
    letters = np.append(text.data | 0x20, np.uint8(0))
    bigrams = letters[:-1].astype(np.uint16) << 8 | letters[1:]
    filled = np.flatnonzero(text.sizes())
    bigrams[text.offsets[filled + 1] - 1] = 0
    halves = np.zeros((2, len(text)), np.uint64)
    for half, bits in zip(halves, _BITS, strict=True):
        half[filled] = np.bitwise_or.reduceat(bits[bigrams], text.offsets[filled])
    return halves


def _bits_of_bigrams() -> Array:
    bigrams = np.arange(1, 1 << 16, dtype=np.uint64)
    positions = (bigrams * np.uint64(0x9E3779B97F4A7C15)) >> np.uint64(57)
    bits = np.zeros((2, 1 << 16), np.uint64)
    bits[positions // 64, bigrams] = np.uint64(1) << positions % 64
    return bits


_BITS = _bits_of_bigrams()
