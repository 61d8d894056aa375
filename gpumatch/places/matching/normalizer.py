"""Records as the matcher reads them: canonical fields, and the integers that keys are made of."""

from typing import Any

import numpy as np
import pyarrow as pa

from gpumatch.compute.arrays import to_numpy
from gpumatch.compute.columns import as_names
from gpumatch.compute.device import CPU
from gpumatch.compute.string_index import hash_strings
from gpumatch.compute.text import STRING, Text
from gpumatch.places.matching import contacts
from gpumatch.places.matching.categories import kinds_of
from gpumatch.places.matching.vocabulary import generic_words
from gpumatch.places.matching.wording import read_addresses, read_names
from gpumatch.places.tables import as_text, whole
from gpumatch_kernels.places.contacts import BAD_PHONE
from gpumatch_kernels.places.names import NO_WORD, code_anchors, sign_names
from gpumatch_kernels.primitives import Array

NORMALIZED_FORMAT = 3
"""This changes when `normalize` does, so that stored results can be told from current ones."""


def normalize(records: pa.Table) -> pa.Table:
    """Return a row for each record, in order. A `_code` column is a hash, or 0 for a missing value."""

    def column(name: str) -> pa.Array:
        return whole(records[name]) if name in records.column_names else pa.nulls(len(records), STRING)

    names, branches, forms = read_names(as_names(column("name")))
    streets, address = read_addresses(as_names(column("address")))
    cities = as_names(column("city")).fill_null("").dictionary_encode()
    city_names, city_rows = read_names(cities.dictionary)[0], to_numpy(cities.indices).astype(np.int64)
    phone = contacts.phones(as_names(column("phone")))
    postcode_code = _codes(contacts.postcodes(as_names(column("postcode"))))
    lat, lon, bad_coordinates = contacts.coordinates(column("lat"), column("lon"))
    first_code, second_code = _anchor_codes(names, np.full(len(records), NO_WORD, np.int32))
    street_code, _ = _anchor_codes(streets, address.anchors)
    area_code = np.where(postcode_code, postcode_code, _codes(city_names)[city_rows])
    site_code = street_code * 31 + area_code * 17 + address.unit_codes * 7 + address.houses | contacts.PRESENT_BIT
    texts = {"name": names, "branch": branches, "address": streets, "city": city_names.take(city_rows)}
    return pa.table(
        {
            "record": records["record"],
            "source": records["source"],
            **{field: text.to_arrow() for field, text in texts.items()},
            "phone": pa.array(phone, mask=phone <= 0),
            "lat": lat,
            "lon": lon,
            "house": address.houses,
            "street_end": address.street_ends.astype(np.int8),
            "qualifiers": address.qualifiers,
            "kinds": kinds_of(as_text(records, "category")),
            "form": forms,
            **_signatures(names),
            "unit_code": address.unit_codes,
            "branch_code": _codes(branches),
            "first_code": first_code,
            "second_code": second_code,
            "street_code": street_code,
            "site_code": site_code * (street_code != 0),
            "phone_code": contacts.phone_codes(phone),
            "domain_code": _codes(contacts.domains(as_names(column("website")))),
            "postcode_code": postcode_code,
            "bad_phone": phone == BAD_PHONE,
            "bad_coordinates": bad_coordinates,
        }
    )


def _codes(strings: Any) -> Array:
    text = Text.of(strings)
    codes: Array = ((hash_strings(text) >> 32).astype(np.int32) | contacts.PRESENT_BIT) * (text.sizes() > 0)
    return codes


def _anchor_codes(text: Text, given: Array) -> Array:
    """Return a row of codes for each string's first telling word, and a row for its second."""
    codes = np.empty((2, len(text)), np.int32)
    CPU.launch(code_anchors, len(text), text.buffers, generic_words().buffers, given, *codes, grain=1 << 14)
    return codes


def _signatures(names: Text) -> dict[str, Array]:
    codes, (low, high) = np.empty(len(names), np.int32), np.empty((2, len(names)), np.uint64)
    CPU.launch(sign_names, len(names), names.buffers, codes, low, high, grain=1 << 14)
    return {"name_code": codes, "signature_low": low, "signature_high": high}
