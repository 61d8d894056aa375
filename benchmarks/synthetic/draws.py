"""Random columns of text, drawn without a Python object per value."""

from collections.abc import Callable, Sequence
from itertools import count

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.random import Generator
from numpy.typing import NDArray

Integers = NDArray[np.int64]
Floats = NDArray[np.float64]
Mask = NDArray[np.bool_]

DRAWN_AT_ONCE = 250_000


def join(*parts: pa.Array | str) -> pa.Array:
    return pc.binary_join_element_wise(*parts, "")


def skewed(rng: Generator, choices: int, size: int) -> Integers:
    """Positions below `choices`, of which the first tenth get almost half of the draws."""
    return (choices * rng.random(size) ** 3).astype(np.int64)


def pick(rng: Generator, choices: pa.Array | Sequence[str], size: int) -> pa.Array:
    """Values from `choices`, favouring the earlier ones."""
    return pc.take(pa.array(choices, pa.string()), skewed(rng, len(choices), size))


def shuffled(rng: Generator, values: pa.Array) -> pa.Array:
    return values.take(rng.permutation(len(values)))


def characters(rng: Generator, alphabet: str, width: int, size: int) -> pa.Array:
    drawn = rng.choice(np.frombuffer(alphabet.encode(), np.uint8), size * width)
    return pa.Array.from_buffers(pa.binary(width), size, [None, pa.py_buffer(drawn)]).cast(pa.string())


def digits(rng: Generator, width: int, size: int) -> pa.Array:
    return characters(rng, "0123456789", width, size)


def changed(values: pa.Array, where: Mask, change: Callable[[pa.Array], pa.Array]) -> pa.Array:
    """`values`, with `change` applied to the chosen ones alone."""
    mask = pa.array(where)
    return pc.replace_with_mask(values, mask, change(values.filter(mask)))


def draw_distinct(
    size: int, draw: Callable[[Integers, int], pa.Array], key: Callable[[pa.Array], pa.Array] = lambda values: values
) -> pa.Array:
    """Fill `size` slots from `draw(slots, attempt)`, drawing again wherever a value's key is already taken."""
    values: list[pa.Array] = []
    keys: list[pa.Array] = []
    filled: list[Integers] = []
    slots = np.arange(size)
    for attempt in count():
        if not len(slots):
            break
        batches = np.split(slots, range(DRAWN_AT_ONCE, len(slots), DRAWN_AT_ONCE))
        drawn = pa.chunked_array([draw(batch, attempt).cast(pa.large_string()) for batch in batches]).combine_chunks()
        drawn_keys = key(drawn)
        fresh = is_new(drawn_keys, pa.chunked_array(keys, drawn_keys.type))
        values.append(drawn.filter(fresh))
        keys.append(key(values[-1]))
        filled.append(slots[fresh])
        slots = slots[~fresh]
    return pa.concat_arrays(values).take(pc.inverse_permutation(np.concatenate(filled)))


def is_new(keys: pa.Array, taken: pa.ChunkedArray) -> Mask:
    """True at the first occurrence of each key that is not in `taken`."""
    encoded = keys.dictionary_encode()
    codes = encoded.indices.to_numpy()
    is_first = np.diff(np.maximum.accumulate(codes), prepend=-1) > 0
    is_free = np.ones(len(encoded.dictionary), bool)
    if len(taken):  # hash the few new keys, and only scan the many taken ones
        is_free[pc.index_in(taken, encoded.dictionary).drop_null().to_numpy()] = False
    fresh: Mask = is_first & is_free[codes]
    return fresh
