"""Names as they are compared."""

from functools import lru_cache
from typing import NamedTuple

import pyarrow as pa

from gpumatch.compute.device import Device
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
    none = index_of((), names.device).buffers
    short_words = abbreviations or (none, TextBuffers(none.offsets, none.data))
    return Text.written_by(write_compared, len(names), names.device, names.translate(fold).buffers, *short_words)


def match_arrow_words(names: pa.Array) -> pa.Array:
    """Return `match_words` of a column on the host, such as the names in a rules file."""
    return match_words(Text.of(names)).to_arrow()


@lru_cache(32)
def index_of(words: tuple[str, ...], device: Device) -> StringIndex:
    """Return an index of some fixed words on a device. It is built once."""
    return StringIndex(Text.of(pa.array(words, STRING), device))
