"""How much of its field a descriptor fills."""

from gpumatch_kernels.primitives import Array
from gpumatch_kernels.text import SPACE, TextBuffers

CONTINUATION = 0b10
"""The top bits of each byte of a character after its first."""


def measure_fields(first: int, last: int, descriptors: TextBuffers, lengths: Array) -> None:
    """Kernel: count each descriptor's characters, without the spaces that pad it."""
    for row in range(first, last):
        counted, length = 0, 0
        for at in range(descriptors.offsets[row], descriptors.offsets[row + 1]):
            byte = descriptors.data[at]
            if byte >> 6 != CONTINUATION and (counted > 0 or byte > SPACE):
                counted += 1
            if byte > SPACE:
                length = counted
        lengths[row] = length
