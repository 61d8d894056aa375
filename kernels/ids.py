"""Numbers written in base 32."""

from gpumatch_kernels.primitives import Array


def write_digits(
    first: int, last: int, numbers: Array, alphabet: Array, column: int, step: int, digits: int, letters: Array
) -> None:
    """Kernel: write each number in its row of `letters`, with its lowest digit at `column` and the next `step` on."""
    width = len(letters) // len(numbers)
    for row in range(first, last):
        for digit in range(digits):
            letters[row * width + column + digit * step] = alphabet[numbers[row] >> 5 * digit & 31]
