"""Merchant ids, which depend on nothing but a name."""

from typing import Any

import numpy as np
import pyarrow as pa

from gpumatch.compute.folding import compact
from gpumatch.compute.string_index import hash_strings
from gpumatch.compute.text import Text

LETTERS = np.frombuffer(b"0123456789abcdefghjkmnpqrstvwxyz", np.uint8)
HALF = 8


def ids_of_keys(keys: Any, seed: int = 0) -> pa.Array:
    """`m` and 80 bits of hash: a billion merchants have under one chance in a million of a clash."""
    halves = np.column_stack([hash_strings(keys, 2 * seed + half) for half in (0, 1)])
    digits = LETTERS[(halves[:, :, None] >> 5 * np.arange(HALF)) & 31].reshape(len(halves), 2 * HALF)
    letters = np.column_stack([np.full(len(digits), ord("m"), np.uint8), digits])
    return Text(np.arange(len(letters) + 1) * letters.shape[1], letters.ravel()).to_arrow()


def ids_of_named(names: Any) -> pa.Array:
    """For merchants that a brand table or a person has named."""
    return ids_of_keys(Text.of(names).translate(compact).to_arrow(), seed=1)
