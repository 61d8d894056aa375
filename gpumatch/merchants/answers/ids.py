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


def named_ids(names: Text) -> Text:
    """Return the ids of merchants that a brand table or a person has named."""
    return key_ids(names.translate(compact), seed=1)


def ids_of_keys(keys: Any) -> pa.Array:
    """Return `key_ids` of an Arrow column."""
    return key_ids(Text.of(keys)).to_arrow()


def ids_of_named(names: Any) -> pa.Array:
    """Return `named_ids` of an Arrow column."""
    return named_ids(Text.of(names)).to_arrow()
