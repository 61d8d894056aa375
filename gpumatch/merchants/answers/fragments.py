"""The starts of words that a field often cuts, such as RESTAUR."""

from collections import defaultdict
from functools import lru_cache

import pyarrow as pa

from gpumatch.compute.device import CPU, Device
from gpumatch.compute.string_index import StringIndex
from gpumatch.compute.text import STRING, Text
from gpumatch.merchants.words.data_files import DataFiles
from gpumatch_kernels.answers.glued import Fragments
from gpumatch_kernels.answers.spelling import LONGEST_ENDING

SHORTEST = 4


@lru_cache(8)
def fragments_on(files: DataFiles, device: Device) -> Fragments:
    """Return each fragment of the listed words, with the letters that finish it if just one word starts so."""
    endings = defaultdict(set)
    for (word,) in files.rows("often_cut.txt"):
        for size in range(SHORTEST, len(word)):
            endings[word[:size].upper()].add(word[size:].upper())
    sure = [
        ending if not others and len(ending.encode()) <= LONGEST_ENDING else "" for ending, *others in endings.values()
    ]
    fragments = Fragments(StringIndex(pa.array(list(endings), STRING)).buffers, Text.of(pa.array(sure, STRING)).buffers)
    return device.take_from(CPU, fragments)  # type: ignore[no-any-return]
