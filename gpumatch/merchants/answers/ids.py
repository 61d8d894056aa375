"""Merchant ids, which depend on nothing but a name. Catalogs and users' files hold them, so they must never change."""

from typing import Any

import pyarrow as pa

from gpumatch.compute.folding import compact
from gpumatch.compute.ids import spell_ids
from gpumatch.compute.string_index import hash_strings
from gpumatch.compute.text import Text

DIGITS_PER_HASH = 8


def key_ids(keys: Text, seed: int = 0) -> Text:
    """Return `m` and 80 bits of hash for each key. A billion merchants have under one chance in a million to clash."""
    hashes = [hash_strings(keys, 2 * seed + half) for half in (0, 1)]
    return spell_ids("m", hashes, DIGITS_PER_HASH, keys.device, lowest_first=True)


def ids_of_named(names: Any) -> pa.Array:
    """Return the ids of merchants that a brand table or a person has named, from a column of their names."""
    return key_ids(Text.of(names).translate(compact), seed=1).to_arrow()
