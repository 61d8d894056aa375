"""Standardizing rows: count their descriptors, resolve those, and stream the rows out with their answers."""

import logging
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import pyarrow as pa

from gpumatch.engine.columns import as_names, to_arrow
from gpumatch.engine.device import Advance, choose_device
from gpumatch.engine.partitions import Parts, Runner
from gpumatch.engine.threads import in_threads
from gpumatch.errors import InputError
from gpumatch.files import Inputs, Output, Piece, parse_amounts, with_columns
from gpumatch.merchants.annotating import Annotator, answer_columns
from gpumatch.merchants.counting import as_counts, count_descriptors

MCC_COLUMNS = ("mcc", "mcc code", "merchant category code", "merchant type", "sic", "sic code")
ROWS_PER_BATCH = 1 << 20
Resolver = Callable[[Runner, Parts[pa.Table]], Parts[pa.Table]]
"""From counts of descriptors to an answer for each."""


@dataclass(frozen=True)
class Columns:
    """Which columns of the input say what."""

    descriptor: str
    mcc: str | None = None
    amount: str | None = None
    decimal_mark: str | None = None

    @staticmethod
    def find(inputs: Inputs, amount: str | None = None) -> "Columns":
        descriptor, mcc = inputs.name_column(), inputs.find_column(MCC_COLUMNS)
        logging.getLogger("gpumatch").info(f"Descriptors are in {descriptor!r}" + (f", MCCs in {mcc!r}" if mcc else ""))
        return Columns(descriptor, mcc, amount, inputs.decimal_mark(amount) if amount else None)


@dataclass(frozen=True)
class Summary:
    rows: int
    descriptors: int
    merchants: int


def standardize_files(runner: Runner, inputs: Inputs, columns: Columns, output: Output, resolve: Resolver) -> Summary:
    shares = runner.share_out(inputs.pieces)
    counts = runner.keep("count", lambda: runner.map(_count, shares, columns, _row_progress(runner, inputs)))
    answers = resolve(runner, counts)
    with runner.stage("write"):
        by_share = runner.look_up(counts, runner.map(answer_columns, answers), "descriptor")
        rows, advance = 0, _row_progress(runner, inputs)
        for pieces, found in zip(runner.stream(shares), runner.stream(by_share), strict=True):
            for table in _annotated(pieces, columns, found, inputs.schema):
                output.write(table)
                rows += len(table)
                advance(len(table))
    merchants = runner.total(runner.map(_merchant_ids, answers), "merchant_id", len(answers))
    return Summary(rows, runner.count_rows(answers), runner.count_rows(merchants))


def standardize_column(names: Any, mcc: Any, resolve: Resolver, device: str) -> pa.Table:
    runner = Runner(choose_device(device))
    descriptors, codes = to_arrow(names), None if mcc is None else to_arrow(mcc)
    if codes is not None and len(codes) != len(descriptors):
        raise InputError(f"There are {len(descriptors):,} names but {len(codes):,} MCCs")
    batches = [slice(start, start + ROWS_PER_BATCH) for start in range(0, max(len(descriptors), 1), ROWS_PER_BATCH)]
    counts = count_descriptors(as_counts(descriptors[at], codes=None if codes is None else codes[at]) for at in batches)
    annotator = Annotator(runner.gather(runner.map(answer_columns, resolve(runner, Parts([counts])))))

    def annotate(at: slice) -> pa.Table:
        table = annotator.annotate(descriptors[at]).add_column(0, "descriptor", as_names(descriptors[at]))
        return table.cast(
            pa.schema([field if field.name == "confidence" else field.with_type(pa.string()) for field in table.schema])
        )

    return pa.concat_tables(in_threads(annotate, batches))


def _row_progress(runner: Runner, inputs: Inputs) -> Advance:
    return runner.advance_by(1 / inputs.row_count if inputs.row_count else 0)


def _count(pieces: Sequence[Piece], columns: Columns, advance: Advance) -> pa.Table:
    def batches() -> Iterator[pa.Table]:
        others = [column for column in (columns.mcc, columns.amount) if column]
        for piece in pieces:
            for rows, descriptors in piece.batches_with_names(columns.descriptor, others):
                amounts = columns.amount and parse_amounts(rows[columns.amount], columns.decimal_mark, columns.amount)
                yield as_counts(descriptors, amounts, rows[columns.mcc] if columns.mcc else None)
                advance(len(descriptors))

    return count_descriptors(batches())


def _annotated(pieces: Sequence[Piece], columns: Columns, answers: pa.Table, schema: pa.Schema) -> Iterator[pa.Table]:
    """The first table is empty, so that an input with no rows still gives its columns."""
    annotator = Annotator(answers)
    yield with_columns(schema.empty_table(), annotator.annotate(pa.chunked_array([], pa.string())))
    batches = (batch for piece in pieces for batch in piece.batches_with_names(columns.descriptor))
    yield from in_threads(lambda batch: with_columns(batch[0], annotator.annotate(batch[1])), batches)


def _merchant_ids(answers: pa.Table) -> pa.Table:
    return pa.table({"merchant_id": answers["merchant_id"].unique().drop_null()})
