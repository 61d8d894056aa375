import os

import numpy as np
import pyarrow as pa
import pytest

from gpumatch.compute.string_index import StringIndex, hash_strings, shared_prefixes
from gpumatch.compute.text import Text
from tests.naive import random_names


@pytest.mark.parametrize("size", [0, 1, 2, 700])
def test_find_equals_list_index(size):
    keys, asked = ([name or "" for name in random_names(count, seed)] for count, seed in ((size, 0), (900, 1)))
    found = StringIndex(pa.array(keys, pa.string())).find(pa.array(asked))
    assert found.tolist() == [keys.index(name) if name in keys else -1 for name in asked]


def test_hashes_are_fnv_1a_with_the_splitmix_finish():
    state = 0xCBF29CE484222325
    for byte in "CAFÉ".encode():
        state = (state ^ byte) * 0x100000001B3 % 2**64
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB), (31, 1)):
        state = (state ^ state >> shift) * factor % 2**64
    assert hash_strings(pa.array(["CAFÉ"])).tolist() == [state >> 1]


def test_shared_prefixes_equal_commonprefix():
    names = sorted((name or "").encode() for name in random_names(200, seed=2))
    rows = np.arange(len(names) - 1)
    lengths = shared_prefixes(Text.of(pa.array(names)), rows, rows + 1)
    assert lengths.tolist() == [len(os.path.commonprefix(names[row : row + 2])) for row in rows]  # noqa: RUF071


def test_a_growing_index_numbers_strings_as_they_come():
    index, numbers = StringIndex(), {}
    for seed in range(6):
        names = [name or "" for name in random_names(3**seed, seed)]
        assert index.add(pa.array(names)).tolist() == [numbers.setdefault(name, len(numbers)) for name in names]
    assert index.keys().to_pylist() == list(numbers)
