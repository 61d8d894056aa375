"""Setting repeated rows aside before a job, and giving them their answers afterwards."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from gpumatch.compute.arrays import count_values, starts_run, to_numpy
from gpumatch.compute.partitions import Parts, Runner
from gpumatch.compute.text import STRING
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
        positions = runner.map(_positions, given.parts)
        distinct = Numbered.of(runner, runner.map(_first_rows, given.parts, positions, given.first_rows))
        return Spellings(distinct.evened(runner), distinct.bounds, positions)

    def for_each_row(self, runner: Runner, answers: Parts[pa.Table]) -> Parts[pa.Table]:
        """Return an answer for each row of each input table, given one for each row of `tables`."""
        by_input = self.tables.holding(answers).cut_at(runner, self.bounds)
        return runner.map(_repeated, by_input.parts, self.positions)


def _positions(table: pa.Table) -> Array:
    """Number the distinct rows in the order in which they first occur."""
    names, *blocks = (_numbers(column.combine_chunks()) for column in table.columns)
    return _numbers(pa.array(names.astype(np.int64) << 31 | blocks[0])) if blocks else names


def _numbers(values: pa.Array) -> Array:
    return to_numpy(values.dictionary_encode(null_encoding="encode").indices)


def _first_rows(table: pa.Table, positions: Array, first_row: int) -> pa.Table:
    firsts = np.flatnonzero(starts_run(np.maximum.accumulate(positions)))
    distinct = table.take(firsts).append_column("input_row", [firsts + first_row])
    return distinct.append_column("copies", [count_values(positions, len(firsts))])


def _repeated(answers: pa.Table, positions: Array) -> pa.Table:
    """Return the answers at some positions. They are taken in pieces, since a piece holds at most 2 GB of text."""
    large = pa.schema([field.with_type(STRING) if field.type == pa.string() else field for field in answers.schema])
    whole = answers.cast(large).combine_chunks()
    pieces = np.array_split(positions, len(positions) // ROWS_PER_PARTITION + 1)
    return pa.concat_tables(whole.take(piece).cast(answers.schema) for piece in pieces)
