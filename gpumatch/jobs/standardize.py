"""Standardizing rows: count their descriptors, resolve those, and stream the rows out with their answers."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import pyarrow as pa

from gpumatch.engine.columns import as_names, to_arrow
from gpumatch.engine.device import Advance, Device, choose_device
from gpumatch.engine.partitions import Parts, Runner, by_text
from gpumatch.engine.threads import in_threads
from gpumatch.errors import InputError
from gpumatch.files import Inputs, Output, Piece
from gpumatch.jobs.resolving import Resolver
from gpumatch.jobs.rows import Columns, Rows, write_tables
from gpumatch.merchants.annotating import Annotator, answer_columns
from gpumatch.merchants.counting import as_counts, count_descriptors

__all__ = ["Columns", "Summary", "standardize_column", "standardize_files"]

ROWS_PER_BATCH = 1 << 20


@dataclass(frozen=True)
class Summary:
    rows: int
    descriptors: int
    merchants: int


def standardize_files(runner: Runner, inputs: Inputs, columns: Columns, output: Output, resolve: Resolver) -> Summary:
    per_row = 1 / inputs.row_count if inputs.row_count else 0

    def count() -> Parts[pa.Table]:
        return runner.map(_count, runner.share_out(inputs.pieces), columns, runner.device, runner.advance_by(per_row))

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
            advance = runner.advance_here(per_row)
            rows = sum(
                write_tables(output, Rows(columns).annotated(pieces, Annotator(found)), advance)
                for pieces, found in zip(runner.stream(shares), runner.stream(answers), strict=True)
            )
    return Summary(rows, descriptors, merchants)


def standardize_column(names: Any, mcc: Any, resolve: Resolver, device: str) -> Any:
    """An Arrow table, or a Dask frame for a Dask column."""
    if hasattr(names, "to_delayed"):
        from gpumatch.cluster.frames import map_columns

        return map_columns(lambda runner, *parts: _standardize_parts(runner, resolve, *parts), names, mcc, device)
    runner = Runner(choose_device(device))
    return runner.fetch(_standardize_parts(runner, resolve, Parts([to_arrow(names)]), Parts([mcc])))[0]


def _count(pieces: Sequence[Piece], columns: Columns, device: Device, advance: Advance) -> pa.Table:
    return _rows_on(device, columns).count(pieces, advance)


def _write_parts(device: Device, columns: Columns, *arguments: Any) -> int:
    return _rows_on(device, columns).write_parts(*arguments)


def _rows_on(device: Device, columns: Columns) -> Rows:
    """Asked where the work is done, since a cluster's client may have no cuDF."""
    if device.has("cudf"):
        from gpumatch.jobs.cudf_rows import CudfRows

        return CudfRows(columns)
    return Rows(columns)


def _count_merchants(runner: Runner, answers: Parts[pa.Table]) -> int:
    ids = runner.shuffle(
        runner.map(_merchant_ids, answers), by_text("merchant_id"), min(len(answers), runner.threads * 4)
    )
    return runner.count_rows(runner.map(_merchant_ids, ids))


def _merchant_ids(answers: pa.Table) -> pa.Table:
    return pa.table({"merchant_id": answers["merchant_id"].unique().drop_null()})


def _standardize_parts(runner: Runner, resolve: Resolver, names: Parts[Any], mcc: Parts[Any]) -> Parts[pa.Table]:
    counts = runner.map(_count_column, names, mcc)
    answers = runner.look_up(counts, runner.map(answer_columns, resolve(runner, counts)), "descriptor")
    return runner.map(_annotate_column, names, answers)


def _batches(column: pa.ChunkedArray) -> list[slice]:
    return [slice(start, start + ROWS_PER_BATCH) for start in range(0, max(len(column), 1), ROWS_PER_BATCH)]


def _count_column(names: Any, mcc: Any) -> pa.Table:
    descriptors, codes = to_arrow(names), None if mcc is None else to_arrow(mcc)
    if codes is not None and len(codes) != len(descriptors):
        raise InputError(f"There are {len(descriptors):,} names but {len(codes):,} MCCs")
    batches = _batches(descriptors)
    return count_descriptors(as_counts(descriptors[at], codes=None if codes is None else codes[at]) for at in batches)


def _annotate_column(names: Any, answers: pa.Table) -> pa.Table:
    descriptors, annotator = to_arrow(names), Annotator(answers)

    def annotate(at: slice) -> pa.Table:
        table = annotator.annotate(descriptors[at]).add_column(0, "descriptor", as_names(descriptors[at]))
        return table.cast(
            pa.schema([field if field.name == "confidence" else field.with_type(pa.string()) for field in table.schema])
        )

    return pa.concat_tables(in_threads(annotate, _batches(descriptors)))
