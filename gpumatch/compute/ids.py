"""Ids as users see them: a letter for the kind of thing, and then digits in base 32."""

from collections.abc import Sequence

import numpy as np

from gpumatch.compute.device import CPU, Device
from gpumatch.compute.text import Text
from gpumatch_kernels.ids import write_digits
from gpumatch_kernels.primitives import Array

ALPHABET = "0123456789abcdefghjkmnpqrstvwxyz"
"""Crockford's, which leaves out the letters that are easily misread."""
_LETTERS = np.frombuffer(ALPHABET.encode(), np.uint8)


def spell_ids(
    prefix: str, parts: Sequence[Array], digits: int, device: Device = CPU, lowest_first: bool = False
) -> Text:
    """Return for each row a one-letter prefix, and then the lowest `digits` digits of its number in each part."""
    xp, rows, width = device.xp, len(parts[0]), 1 + digits * len(parts)
    letters, alphabet = xp.full(rows * width, ord(prefix), np.uint8), xp.asarray(_LETTERS)
    for part, numbers in enumerate(parts):
        column, step = (1 + part * digits, 1) if lowest_first else ((1 + part) * digits, -1)
        numbers = np.ascontiguousarray(numbers, np.int64, like=numbers)
        device.launch(write_digits, rows, numbers, alphabet, column, step, digits, letters, grain=1 << 14)
    return Text(xp.arange(rows + 1) * width, letters, device)
