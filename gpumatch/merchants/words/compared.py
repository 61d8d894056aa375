"""Names as they are compared."""

from functools import cache
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from gpumatch.compute.device import CPU, Device
from gpumatch.compute.folding import fold
from gpumatch.compute.string_index import StringIndex
from gpumatch.compute.text import STRING, Text
from gpumatch_kernels.merchants.compared import write_compared
from gpumatch_kernels.table import IndexBuffers
from gpumatch_kernels.text import TextBuffers


class Abbreviations(NamedTuple):
    """Some short words, and each one in full."""

    short: IndexBuffers
    in_full: TextBuffers


def match_words(names: Text, abbreviations: Abbreviations | None = None) -> Text:
    """Return names folded and without the words that come and go, on their device.

    Only names that start alike are compared, so a first word among `abbreviations` is spelled out: NATL as NATIONAL.
    """
    folded, device, xp = names.translate(fold), names.device, names.device.xp
    arguments = folded.buffers, *(abbreviations or _no_abbreviations(device))
    sizes = xp.zeros(len(folded) + 1, np.int64)
    device.launch(write_compared, len(folded), *arguments, TextBuffers(sizes, xp.empty(0, np.uint8)))
    words = Text.with_sizes(sizes[1:], device)
    if len(words.data):
        device.launch(write_compared, len(folded), *arguments, words.buffers)
    return words


def match_arrow_words(names: pa.Array) -> pa.Array:
    """Return `match_words` of a column on the host, such as the names in a rules file."""
    return match_words(Text.of(names)).to_arrow()


@cache
def _no_abbreviations(device: Device) -> Abbreviations:
    none = Abbreviations(StringIndex().buffers, Text.of(pa.array([], STRING)).buffers)
    return device.take_from(CPU, none)  # type: ignore[no-any-return]
