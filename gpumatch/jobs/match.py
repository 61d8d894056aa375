"""Joining the names in files."""

import logging
from collections.abc import Sequence

import pyarrow as pa

from gpumatch.engine.columns import as_names
from gpumatch.engine.join import join_names
from gpumatch.engine.partitions import Parts, Runner
from gpumatch.engine.text import STRING
from gpumatch.files import Inputs, Output, Piece


def match_files(runner: Runner, left: Inputs, right: Inputs | None, output: Output, k: int, threshold: float) -> int:
    """Returns how many pairs it wrote."""
    with runner.stage("read"):
        left_names, right_names = _names(runner, left), None if right is None else _names(runner, right)
    matches, pairs = join_names(runner, left_names, right_names, k, threshold), 0
    with runner.stage("write"):
        for part in runner.stream(matches):
            for table in part.batches():
                output.write(table)
                pairs += len(table)
    return pairs


def _names(runner: Runner, inputs: Inputs) -> Parts[pa.ChunkedArray]:
    column = inputs.name_column()
    logging.getLogger("gpumatch").info(f"Names in {inputs.files[0]} are in {column!r}")
    return runner.map(_read_names, runner.share_out(inputs.pieces), column)


def _read_names(pieces: Sequence[Piece], column: str) -> pa.ChunkedArray:
    batches = (batch for piece in pieces for batch in piece.batches_with_names(column, []))
    return pa.chunked_array([as_names(names) for _, names in batches], STRING)
