"""The two passes over a share of the rows: counting their descriptors, and writing them with their answers."""

import logging
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import pyarrow as pa

from gpumatch.compute.device import Advance, ignore_progress
from gpumatch.compute.threads import in_threads, thread_count
from gpumatch.files import Inputs, Output, Part, Piece, with_columns
from gpumatch.files.columns import is_text
from gpumatch.merchants.rows.annotating import Annotator
from gpumatch.merchants.rows.counting import as_counts, count_descriptors

MCC_COLUMNS = ("mcc", "mcc code", "merchant category code", "merchant type", "sic", "sic code")


@dataclass(frozen=True)
class InputColumns:
    """Which columns of the input say what."""

    descriptor: str
    mcc: str | None = None

    @staticmethod
    def find(inputs: Inputs) -> "InputColumns":
        descriptor, mcc = inputs.name_column(), inputs.find_column(MCC_COLUMNS)
        logging.getLogger("gpumatch").info(f"Descriptors are in {descriptor!r}" + (f", MCCs in {mcc!r}" if mcc else ""))
        return InputColumns(descriptor, mcc)

    @property
    def counted(self) -> list[str]:
        return list(dict.fromkeys(filter(None, (self.descriptor, self.mcc))))

    def as_counts(self, rows: pa.Table, descriptors: pa.ChunkedArray) -> pa.Table:
        return as_counts(descriptors, codes=rows[self.mcc] if self.mcc else None)


@dataclass(frozen=True)
class RowPasses:
    """Both passes with Arrow, for any input."""

    columns: InputColumns

    def count(self, pieces: Sequence[Piece], advance: Advance = ignore_progress) -> pa.Table:
        """Return a table of COUNTS with a row for each descriptor in the pieces."""

        def batches() -> Iterator[pa.Table]:
            for piece in pieces:
                for batch in self._counts_in(piece):
                    yield batch
                    advance(batch["rows"].to_numpy().sum())

        return count_descriptors(batches())

    def annotated(self, pieces: Sequence[Piece], annotator: Annotator) -> Iterator[pa.Table]:
        """Yield the rows with their answers. The first table is empty, so that no rows still give the columns."""

        def annotate(batch: tuple[pa.Table, pa.ChunkedArray]) -> pa.Table:
            rows, answers = batch[0], annotator.annotate(batch[1])
            at = rows.column_names.index(self.columns.descriptor)
            field, encoded = rows.field(at), answers["descriptor"]
            # Only if every cell was found are they the same text. Encoded, it is written several times as fast.
            if is_text(field.type) and encoded.null_count == rows[at].null_count:
                rows = rows.set_column(at, field.name, encoded.cast(pa.dictionary(pa.int32(), field.type)))
            return with_columns(rows, answers.drop_columns("descriptor"))

        yield annotate((pieces[0].schema.empty_table(), pa.chunked_array([], pa.string())))
        batches = (batch for piece in pieces for batch in piece.batches_with_names(self.columns.descriptor))
        each = in_threads if thread_count() > 2 else map  # the writer is the slowest step, and needs a core to itself
        yield from each(annotate, batches)

    def write_file(self, pieces: Sequence[Piece], output: Output, answers: pa.Table, advance: Advance) -> int:
        """Add the pieces' rows to one file, with their answers. Return the number of rows."""
        return write_tables(output, self.annotated(pieces, Annotator(answers)), advance)

    def write_parts(self, pieces: Sequence[Piece], parts: Sequence[Part], answers: pa.Table, advance: Advance) -> int:
        """Write a part for each piece, so that the files do not depend on the workers. Return the number of rows."""
        annotator = Annotator(answers)

        def write(at: int) -> int:
            with parts[at].open() as output:
                return write_tables(output, self.annotated([pieces[at]], annotator), advance)

        return sum(in_threads(write, range(len(pieces))))

    def _counts_in(self, piece: Piece) -> Iterator[pa.Table]:
        for rows, descriptors in piece.batches_with_names(self.columns.descriptor, self.columns.counted):
            yield self.columns.as_counts(rows, descriptors)


def write_tables(output: Output, tables: Iterable[pa.Table], advance: Advance = ignore_progress) -> int:
    """Write some tables, and return how many rows they had."""
    rows = 0
    for table in tables:
        output.write(table)
        rows += len(table)
        advance(len(table))
    return rows
