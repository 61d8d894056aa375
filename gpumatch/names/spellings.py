"""Setting repeated rows aside before a job, and giving them their answers afterwards."""

from dataclasses import dataclass
from operator import itemgetter

import numpy as np
import pyarrow as pa

from gpumatch.compute.arrays import count_values
from gpumatch.compute.device import Device
from gpumatch.compute.partitions import Parts, Runner
from gpumatch.compute.string_index import hash_strings
from gpumatch.compute.text import STRING, Text
from gpumatch.names.distinct import distinct_with
from gpumatch.names.numbered import ROWS_PER_PARTITION, Numbered
from gpumatch_kernels.primitives import Array


@dataclass(frozen=True)
class Spellings:
    """The rows of some tables of names that repeat no earlier row of their table, in their order."""

    tables: Numbered[pa.Table]
    """In partitions of a size to work on. Each row also has its `input_row` and its number of `copies`."""
    bounds: tuple[int, ...]
    """Where the spellings of each input table start."""
    positions: Parts[Array]
    """Each input row's position among the spellings of its table."""

    @staticmethod
    def of(runner: Runner, given: Numbered[pa.Table]) -> "Spellings":
        found = runner.map(_first_rows, given.parts, given.first_rows, runner.device)
        distinct = Numbered.of(runner, runner.map(itemgetter(0), found))
        return Spellings(distinct.evened(runner), distinct.bounds, runner.map(itemgetter(1), found))

    def for_each_row(self, runner: Runner, answers: Parts[pa.Table]) -> Parts[pa.Table]:
        """Return an answer for each row of each input table, given one for each row of `tables`."""
        by_input = self.tables.holding(answers).cut_at(runner, self.bounds)
        return runner.map(_repeated, by_input.parts, self.positions)


def _first_rows(table: pa.Table, first_row: int, device: Device) -> tuple[pa.Table, Array]:
    """Return a table's spellings, and each row's position among them."""
    blocks = device.xp.zeros(len(table), np.int8)
    if "block" in table.column_names:
        blocks = hash_strings(Text.of(table["block"], device))
    firsts, positions = map(device.to_host, distinct_with(Text.of(table["name"], device), blocks))
    distinct = table.take(firsts).append_column("input_row", [firsts + first_row])
    return distinct.append_column("copies", [count_values(positions, len(firsts))]), positions


def _repeated(answers: pa.Table, positions: Array) -> pa.Table:
    """Return the answers at some positions. They are taken in pieces, since a piece holds at most 2 GB of text."""
    large = pa.schema([field.with_type(STRING) if field.type == pa.string() else field for field in answers.schema])
    whole = answers.cast(large).combine_chunks()
    pieces = np.array_split(positions, len(positions) // ROWS_PER_PARTITION + 1)
    return pa.concat_tables(whole.take(piece).cast(answers.schema) for piece in pieces)
