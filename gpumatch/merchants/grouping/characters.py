"""What kernels need to know of the characters in some text."""

from collections.abc import Sequence
from functools import cache

import numpy as np

from gpumatch.compute.device import CPU, Device
from gpumatch.compute.folding import compact
from gpumatch.compute.text import ASCII, Text
from gpumatch_kernels.answers.casing import Characters


def characters_of(text: Text) -> Characters:
    """Return a table of the characters that occur in some text, on its device."""
    return _ascii_table(text.device) if text.is_ascii() else _table(text.code_points(), text.device)


@cache
def _ascii_table(device: Device) -> Characters:
    return _table(range(ASCII), device)


def _table(codes: Sequence[int], device: Device) -> Characters:
    table = Characters(np.zeros(codes[-1] + 1, np.int32), np.zeros(codes[-1] + 1, np.int32))
    table.small[codes], table.key_size[codes] = zip(*map(_described, codes), strict=True)
    return device.take_from(CPU, table)  # type: ignore[no-any-return]


@cache
def _described(code: int) -> tuple[int, int]:
    character, small = chr(code), chr(code).lower()[0]
    return ord(small) if len(small.encode()) <= len(character.encode()) else code, len(compact(character).encode())
