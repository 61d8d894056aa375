"""Joining the names in files."""

import logging
from collections.abc import Sequence

import pyarrow as pa

from gpumatch.compute.columns import as_names
from gpumatch.compute.partitions import Parts, Runner
from gpumatch.compute.text import STRING
from gpumatch.files import Inputs, Output, Part, Piece
from gpumatch.jobs.rows import write_tables
from gpumatch.names.matches import Matches, join_names


def match_files(
    runner: Runner, left: Inputs, right: Inputs | None, output: Output, k: int, threshold: float, rerank: bool = True
) -> int:
    """Returns how many pairs it wrote."""
    with runner.stage("read"):
        left_names, right_names = _names(runner, left), None if right is None else _names(runner, right)
    matches = join_names(runner, left_names, right_names, k, threshold, rerank)
    with runner.stage("write"):
        if output.is_partitioned:
            files: Parts[Part] = Parts([output.part(number) for number in range(len(matches))])
            return sum(runner.fetch(runner.map(_write_part, matches, files)))
        advance, pairs = runner.advance_here(1 / len(matches)), 0
        for found in runner.stream(matches):
            pairs += write_tables(output, found.batches())
            advance(1)
        return pairs


def _write_part(matches: Matches, part: Part) -> int:
    with part.open() as output:
        return write_tables(output, matches.batches())


def _names(runner: Runner, inputs: Inputs) -> Parts[pa.ChunkedArray]:
    column = inputs.name_column()
    logging.getLogger("gpumatch").info(f"Names in {inputs.files[0]} are in {column!r}")
    return runner.map(_read_names, runner.share_out(inputs.pieces), column)


def _read_names(pieces: Sequence[Piece], column: str) -> pa.ChunkedArray:
    batches = (batch for piece in pieces for batch in piece.batches_with_names(column, []))
    return pa.chunked_array([as_names(names) for _, names in batches], STRING)
