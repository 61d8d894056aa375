"""Standardizing files: count their descriptors, resolve those, and stream the rows out with their answers."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import pyarrow as pa

from gpumatch.compute.device import CPU, Advance, Device
from gpumatch.compute.partitions import Parts, Runner, by_text
from gpumatch.files import Inputs, Output, Piece
from gpumatch.files.splicing import can_splice
from gpumatch.jobs.resolving import Resolver
from gpumatch.jobs.rows import InputColumns, RowPasses
from gpumatch.merchants.rows.annotating import ANSWER_COLUMNS, answer_columns
from gpumatch.merchants.rows.counting import RowPositions

MOST_POSITIONS = 1 << 27
"""They take half a gigabyte."""


@dataclass(frozen=True)
class Summary:
    rows: int
    descriptors: int
    merchants: int


def standardize_files(
    runner: Runner, inputs: Inputs, columns: InputColumns, output: Output, resolve: Resolver
) -> Summary:
    """Write every row of the inputs with its descriptor's answer, and return what was counted."""
    per_row = 1 / inputs.row_count if inputs.row_count else 0
    positions = _room_for_positions(runner, inputs, output)
    version = positions and inputs.fingerprint()

    def count() -> Parts[pa.Table]:
        shares, advance = runner.share_out(inputs.pieces), runner.advance_by(per_row)
        return runner.map(_count, shares, columns, runner.device, positions if len(shares) == 1 else None, advance)

    counts = runner.keep("count", count)
    shares = runner.share_out(inputs.pieces, len(counts))  # as they were counted, perhaps by other workers
    answers = resolve(runner, counts)
    with runner.stage("look up"):
        answers = runner.map(answer_columns, answers)
        descriptors, merchants = runner.count_rows(answers), _count_merchants(runner, answers)
        answers = runner.look_up(counts, answers, "descriptor")
        del counts
    with runner.stage("write"):
        if output.is_partitioned:
            parts = runner.share_out([output.part(number) for number in range(len(inputs.pieces))], len(shares))
            written = runner.map(
                _write_parts, runner.device, columns, shares, parts, answers, runner.advance_by(per_row)
            )
            rows = sum(runner.fetch(written))
        else:
            device = runner.device_here if len(shares) == 1 else CPU
            passes = _rows_on(device, columns, positions if version and inputs.fingerprint() == version else None)
            rows = passes.write_file(runner.fetch(shares), runner.stream(answers), output, runner.advance_here(per_row))
    return Summary(rows, descriptors, merchants)


def _room_for_positions(runner: Runner, inputs: Inputs, output: Output) -> RowPositions | None:
    """Return somewhere to keep each row's position, if the second pass would then have no rows to decode."""
    is_of_use = output.parquet_draft and (inputs.row_count or 0) <= MOST_POSITIONS and not runner.device.has("cudf")
    return RowPositions() if is_of_use and can_splice(inputs.pieces, ANSWER_COLUMNS) else None


def _count(
    pieces: Sequence[Piece], columns: InputColumns, device: Device, positions: RowPositions | None, advance: Advance
) -> pa.Table:
    return _rows_on(device, columns, positions).count(pieces, advance)


def _write_parts(device: Device, columns: InputColumns, *arguments: Any) -> int:
    return _rows_on(device, columns).write_parts(*arguments)


def _rows_on(device: Device, columns: InputColumns, positions: RowPositions | None = None) -> RowPasses:
    """Return the passes that suit a device. Call it where the work is done, since a client may have no cuDF."""
    if device.has("cudf"):
        from gpumatch.jobs.cudf_rows import CudfRows

        return CudfRows(columns)
    return RowPasses(columns, positions)


def _count_merchants(runner: Runner, answers: Parts[pa.Table]) -> int:
    ids = runner.shuffle(
        runner.map(_merchant_ids, answers), by_text("merchant_id"), min(len(answers), runner.threads * 4)
    )
    return runner.count_rows(runner.map(_merchant_ids, ids))


def _merchant_ids(answers: pa.Table) -> pa.Table:
    return pa.table({"merchant_id": answers["merchant_id"].unique().drop_null()})
