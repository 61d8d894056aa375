"""Learning a corpus's own wording and facilitators, before its descriptors are read."""

from typing import Any

import pyarrow as pa

from gpumatch.compute.device import CPU
from gpumatch.compute.partitions import Parts, Runner, column_of
from gpumatch.compute.text import Text
from gpumatch.merchants.corpus.prefixes import learn_prefixes
from gpumatch.merchants.reading.parse import Parser
from gpumatch.merchants.reading.record import LearnedWording
from gpumatch.merchants.settings import Settings
from gpumatch.merchants.words.data_files import DataFiles


def learn_wording(runner: Runner, descriptors: Parts[Any], files: DataFiles) -> LearnedWording:
    """Return what some distinct descriptors show of their wording. Each partition has a column `descriptor`."""
    return learn_prefixes(runner, runner.map(_parsed, descriptors, files), Settings(files))


def _parsed(rows: Any, files: DataFiles) -> pa.Table:
    return Parser.of(files, ()).parse(Text.of(column_of(rows, "descriptor")).to_arrow(), CPU)
