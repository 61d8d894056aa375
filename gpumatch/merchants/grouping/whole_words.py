"""The words that a fragment such as RESTAUR or BIRMING may have been cut from."""

from functools import lru_cache

import numpy as np
import pyarrow as pa

from gpumatch.compute.device import CPU, Device
from gpumatch.compute.text import STRING, Text
from gpumatch.merchants.words.data_files import DataFiles
from gpumatch.merchants.words.lexicon import Lexicon
from gpumatch_kernels.grouping.cut_words import WholeWords
from gpumatch_kernels.merchants.lexicon import NOT_ENGLISH


@lru_cache(8)
def whole_words_on(files: DataFiles, device: Device) -> WholeWords:
    """Return the sorted lists as a kernel's argument."""
    lexicon = Lexicon.of(files)
    often_cut = pa.array([word.upper() for (word,) in files.rows("often_cut.txt")], STRING)
    english, places = (np.flatnonzero(marks[:-1]) for marks in (lexicon.band < NOT_ENGLISH, lexicon.place))
    lists = often_cut, lexicon.index.keys().take(english), lexicon.index.keys().take(places)
    return device.take_from(CPU, WholeWords(*(Text.of(words.sort()).buffers for words in lists)))  # type: ignore[no-any-return]
