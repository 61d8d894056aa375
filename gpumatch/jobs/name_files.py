"""Matching, joining and grouping the names in files."""

import logging
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import pyarrow as pa

from gpumatch.compute.partitions import Parts, Runner
from gpumatch.compute.text import STRING
from gpumatch.files import Inputs, Output, Part, Piece, side_by_side
from gpumatch.jobs.names import RegisterRows, grouped_columns, joined_columns, name_table
from gpumatch.jobs.rows import write_tables
from gpumatch.names.joining import Decider
from gpumatch.names.matches import Matches, match_names
from gpumatch.names.saved import SavedRegister


@dataclass(frozen=True)
class NamedInputs:
    """Files, with the column that holds their names and perhaps one that pairs must agree on."""

    inputs: Inputs
    column: str
    block: str | None

    @staticmethod
    def of(inputs: Inputs, block: str | None = None) -> "NamedInputs":
        column = inputs.name_column()
        logging.getLogger("gpumatch").info(f"Names in {inputs.files[0]} are in {column!r}")
        return NamedInputs(inputs, column, None if block is None else inputs.name_column(block))

    def names(self, runner: Runner) -> Parts[pa.Table]:
        """Return a `name_table` for each share of the rows."""
        with runner.stage("read"):
            return runner.map(_read_names, runner.share_out(self.inputs.pieces), self.column, self.block)

    def as_register(self, runner: Runner) -> RegisterRows:
        names = self.names(runner)
        with runner.stage("read"):
            return RegisterRows(runner.map(read_rows, runner.share_out(self.inputs.pieces, len(names))), names)


def match_files(
    runner: Runner, left: Inputs, right: Inputs | None, output: Output, k: int, threshold: float, rerank: bool = True
) -> int:
    """Write each left name's most similar names, and return how many pairs there are."""
    sides = [NamedInputs.of(inputs).names(runner) for inputs in (left, right) if inputs is not None]
    columns = [runner.map(pa.Table.column, names, "name") for names in sides]
    matches = match_names(runner, columns[0], None if right is None else columns[1], k, threshold, rerank)
    return _write(runner, output, Matches.batches, matches)


def join_files(
    runner: Runner, left: NamedInputs, right: NamedInputs | SavedRegister, output: Output, decider: Decider
) -> dict[str, int]:
    """Write each left row with its best match, and return how many rows and matches there are."""
    register = right if isinstance(right, SavedRegister) else right.as_register(runner)
    added = joined_columns(runner, left.names(runner), left.inputs.schema.names, register, decider)
    unmatched = sum(runner.fetch(runner.map(lambda table: table["right_row"].null_count, added)))
    rows = _write_beside(runner, left.inputs, added, output)
    return {"rows": rows, "matched": rows - unmatched}


def dedupe_files(runner: Runner, names: NamedInputs, output: Output, decider: Decider) -> dict[str, int]:
    """Write each row with its group, and return how many rows there are."""
    return {"rows": _write_beside(runner, names.inputs, grouped_columns(runner, names.names(runner), decider), output)}


def read_rows(pieces: Sequence[Piece]) -> pa.Table:
    return pa.concat_tables([pieces[0].schema.empty_table(), *(batch for piece in pieces for batch in piece.batches())])


def _read_names(pieces: Sequence[Piece], column: str, block: str | None) -> pa.Table:
    empty = pa.chunked_array([], STRING)
    batches = (batch for piece in pieces for batch in piece.batches_with_names(column, [block] if block else []))
    tables = (name_table(names, rows[block] if block else None) for rows, names in batches)
    return pa.concat_tables([name_table(empty, empty if block else None), *tables])


def _write_beside(runner: Runner, inputs: Inputs, added: Parts[pa.Table], output: Output) -> int:
    """Read each share of the rows again, and write it with its added columns. Return how many rows there are."""
    return _write(runner, output, _beside, runner.share_out(inputs.pieces, len(added)), added)


def _write(runner: Runner, output: Output, tables_of: Callable[..., Iterator[pa.Table]], *arguments: Parts[Any]) -> int:
    """Write the tables that a function makes of each partition, and return how many rows they have."""
    width = len(arguments[0])
    with runner.stage("write"):
        if output.is_partitioned:
            files: Parts[Part] = Parts([output.part(number) for number in range(width)])
            return sum(runner.fetch(runner.map(_write_part, files, tables_of, *arguments)))
        advance, rows = runner.advance_here(1 / width), 0
        for values in zip(*map(runner.stream, arguments), strict=True):
            rows += write_tables(output, tables_of(*values))
            advance(1)
        return rows


def _write_part(part: Part, tables_of: Callable[..., Iterator[pa.Table]], *values: Any) -> int:
    with part.open() as output:
        return write_tables(output, tables_of(*values))


def _beside(pieces: Sequence[Piece], added: pa.Table) -> Iterator[pa.Table]:
    """Yield the rows with their added columns. The first table is empty, so that no rows still give the columns."""
    start = 0
    yield side_by_side(pieces[0].schema.empty_table(), added[:0])
    for rows in (batch for piece in pieces for batch in piece.batches()):
        yield side_by_side(rows, added.slice(start, len(rows)))
        start += len(rows)
