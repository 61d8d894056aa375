"""Undoing UTF-8 that was once read as Windows-1252 or Latin-1, as in MÃ¼ller."""

from gpumatch_kernels.primitives import Array
from gpumatch_kernels.text import TextBuffers, decode

PUNCTUATION_LEAD = 0xE2


def repair_names(first: int, last: int, names: TextBuffers, byte_of: Array, out: Array, stops: Array) -> None:
    """Kernel: copy each name to its own place in `out` with such runs repaired, and note where it ends.

    `byte_of` gives the continuation byte that a code point was misread from, or 0. Only Latin letters and punctuation
    are repaired, since other leading bytes read as letters that real names have before a mark, as in CAFÉ®.
    """
    for name in range(first, last):
        at = position = names.offsets[name]
        stop = names.offsets[name + 1]
        while at < stop:
            lead, after = decode(names.data, at)
            wanted, found, end = 2 if lead == PUNCTUATION_LEAD else 1 if 0xC2 <= lead <= 0xC5 else 0, 0, after
            while found < wanted and end < stop:
                code, end = decode(names.data, end)
                if code >= len(byte_of) or not byte_of[code]:
                    break
                found += 1
                out[position + found] = byte_of[code]
            if wanted and found == wanted:
                out[position] = lead
                at, position = end, position + 1 + found
            else:
                for byte in range(at, after):
                    out[position + byte - at] = names.data[byte]
                at, position = after, position + after - at
        stops[name] = position
