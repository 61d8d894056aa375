"""From descriptors to their parts."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gpumatch.compute.arrays import to_numpy
from gpumatch.compute.text import Text
from gpumatch.merchants.reading.parse import Parser
from gpumatch.merchants.reading.record import TYPES, LearnedWording, Reading
from gpumatch.merchants.words.data_files import DataFiles, loaded_once


class Reader:
    def __init__(self, files: DataFiles, learned: LearnedWording) -> None:
        self._parser = Parser.of(files, learned)

    @staticmethod
    @loaded_once
    def of(files: DataFiles, learned: LearnedWording = ()) -> "Reader":
        """Return the reader for some word lists and what a corpus showed of its wording."""
        return Reader(files, learned)

    def read(self, descriptors: Text) -> Reading:
        """Return the parts of each descriptor, on the descriptors' device."""
        parts = self._parser.parse(descriptors.to_arrow(), descriptors.device, in_detail=True)
        kinds = pc.index_in(parts["merchant_type"].cast(pa.string()), pa.array(TYPES))
        ending = pc.replace_substring_regex(parts["domain"], "/.*", "")
        columns = {name: parts[name] for name in parts.column_names} | {
            "merchant_type": to_numpy(kinds).astype(np.int8),
            "domain": pc.binary_join_element_wise(parts["name"], ending, pa.scalar("", ending.type)),
            "is_person": np.zeros(len(parts), bool),
            "probability": np.ones(len(parts), np.float32),
        }
        return Reading.from_arrow(pa.table(columns), descriptors.device)
