"""Digests of a table's cells, and the choice of one value among a place's records."""

import numpy as np

from gpumatch_kernels.primitives import Array
from gpumatch_kernels.text import TextBuffers

NO_ROW = -1
ONLY, AGREED, TIE = -1, -2, -3
"""Why a value was chosen, where no criterion decided."""
MOST_VOTERS = 200


def mix(state: np.uint64) -> np.uint64:
    """Apply MurmurHash3's finalizer."""
    state = (state ^ (state >> np.uint64(33))) * np.uint64(0xFF51AFD7ED558CCD)
    state = (state ^ (state >> np.uint64(33))) * np.uint64(0xC4CEB9FE1A85EC53)
    return state ^ (state >> np.uint64(33))


def add_numbers(first: int, last: int, numbers: Array, valid: Array, shift: int, salt: int, totals: Array) -> None:
    """Kernel: add a digest of each number to its row's total, where bit `shift + row` of `valid` is set."""
    for row in range(first, last):
        bit = np.uint64(row + shift)
        is_valid = np.uint64(valid[bit >> np.uint64(3)] >> (bit & np.uint64(7))) & np.uint64(1)
        totals[np.uint64(row)] += is_valid * mix(np.uint64(numbers[np.uint64(row)]) + np.uint64(salt))


def add_spans(first: int, last: int, offsets: Array, data: Array, salt: int, totals: Array) -> None:
    """Kernel: add a digest of each row's bytes to its total, unless there are none."""
    for row in range(first, last):
        start, stop = np.uint64(offsets[row]), np.uint64(offsets[row + 1])
        if start < stop:
            state = np.uint64(salt)
            for at in range(start, stop):
                state = (state ^ np.uint64(data[at])) * np.uint64(0x100000001B3)
            totals[row] += mix(state)


def digest_letters(first: int, last: int, text: TextBuffers, spelling: Array, digests: Array) -> None:
    """Kernel: find a digest of each string with its bytes respelt and those spelt 0 left out, or 0 if none is left."""
    for row in range(first, last):
        state = np.uint64(0)
        for at in range(text.offsets[row], text.offsets[row + 1]):
            byte = np.uint64(spelling[text.data[np.uint64(at)]])
            state = (state + byte) * (np.uint64(0x100000001B3) if byte else np.uint64(1))
        digests[row] = mix(state)


def deciding(merits: Array, rows: int, criteria: Array, one: int, other: int) -> int:
    """Return the first criterion on which two rows differ, or TIE."""
    for step in range(len(criteria)):
        criterion: int = criteria[step]
        if merits[criterion * rows + one] != merits[criterion * rows + other]:
            return criterion
    return TIE


def beats(merits: Array, rows: int, criteria: Array, one: int, other: int) -> bool:
    if other == NO_ROW:
        return True
    criterion = deciding(merits, rows, criteria, one, other)
    return criterion != TIE and merits[criterion * rows + one] > merits[criterion * rows + other]


def choose_values(
    first: int,
    last: int,
    starts: Array,
    values: Array,
    merits: Array,
    criteria: Array,
    vote: int,
    winners: Array,
    reasons: Array,
) -> None:
    """Kernel: find each place's best row among those whose value is not 0, and why it beat the best other value.

    `merits` holds a figure for each criterion and row, of which those for criterion `vote` are counted here.
    """
    rows = len(values)
    for place in range(first, last):
        start, stop = starts[place], starts[place + 1]
        best, offers = NO_ROW, 0
        for row in range(start, stop):
            if values[row]:
                offers += 1
                votes = 0
                for voter in range(start, min(stop, start + MOST_VOTERS)):
                    votes += values[voter] == values[row]
                merits[vote * rows + row] = votes
                if beats(merits, rows, criteria, row, best):
                    best = row
        winners[place], reasons[place] = best, ONLY
        if offers > 1:
            rival = NO_ROW
            for row in range(start, stop):
                if values[row] and values[row] != values[best] and beats(merits, rows, criteria, row, rival):
                    rival = row
            reasons[place] = AGREED if rival == NO_ROW else deciding(merits, rows, criteria, best, rival)
