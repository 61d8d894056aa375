"""The two passes over a share of the rows: counting their descriptors, and writing them with their answers."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate

import pyarrow as pa

from gpumatch.compute.device import Advance, ignore_progress
from gpumatch.compute.threads import in_threads, thread_count
from gpumatch.exports.export import Choices
from gpumatch.exports.unifying import open_export
from gpumatch.files import Inputs, Output, Part, Piece, side_by_side
from gpumatch.files.splicing import SplicedGroup, can_splice, row_groups, splice, write_spliced
from gpumatch.merchants.rows.annotating import ANSWER_COLUMNS, Annotator
from gpumatch.merchants.rows.counting import RowPositions, as_counts, count_descriptors

Shares = Sequence[Sequence[Piece]]
"""The input's pieces, in the runs that they were counted in."""


@dataclass(frozen=True)
class InputColumns:
    """Which columns of the input say what."""

    descriptor: str
    mcc: str | None = None

    @staticmethod
    def find(inputs: Inputs) -> "InputColumns":
        export = open_export(inputs, Choices(column=inputs.options.column))
        return InputColumns(export.descriptors.main, export.mcc)

    @property
    def counted(self) -> list[str]:
        return list(dict.fromkeys(filter(None, (self.descriptor, self.mcc))))

    def as_counts(self, rows: pa.Table, descriptors: pa.ChunkedArray) -> pa.Table:
        return as_counts(descriptors, codes=rows[self.mcc] if self.mcc else None)


@dataclass(frozen=True)
class RowPasses:
    """Both passes with Arrow, for any input."""

    columns: InputColumns
    positions: RowPositions | None = None
    """Where the first pass leaves what the second can use, if both go through all the rows in one process."""

    def count(self, pieces: Sequence[Piece], advance: Advance = ignore_progress) -> pa.Table:
        """Return a table of COUNTS with a row for each descriptor in the pieces."""

        def batches() -> Iterator[pa.Table]:
            for piece in pieces:
                for batch in self._counts_in(piece):
                    yield batch
                    advance(batch["rows"].to_numpy().sum())

        return count_descriptors(batches(), self.positions)

    def annotated(self, pieces: Sequence[Piece], annotator: Annotator) -> Iterator[pa.Table]:
        """Yield the rows with their answers. The first table is empty, so that no rows still give the columns."""
        yield side_by_side(pieces[0].schema.empty_table(), annotator.annotate(pa.chunked_array([], pa.string())))
        batches = (batch for piece in pieces for batch in piece.batches_with_names(self.columns.descriptor))
        each = in_threads if thread_count() > 2 else map  # the writer is the slowest step, and needs a core to itself
        yield from each(lambda batch: side_by_side(batch[0], annotator.annotate(batch[1])), batches)

    def write_file(self, shares: Shares, all_answers: Iterable[pa.Table], output: Output, advance: Advance) -> int:
        """Write each share's rows with its answers to one file, and return the number of rows."""
        return self._write(shares, map(Annotator, all_answers), output, advance)

    def write_parts(self, pieces: Sequence[Piece], parts: Sequence[Part], answers: pa.Table, advance: Advance) -> int:
        """Write a part for each piece, so that the files do not depend on the workers. Return the number of rows."""
        annotator = Annotator(answers)

        def write(at: int) -> int:
            with parts[at].open() as output:
                return self._write([[pieces[at]]], [annotator], output, advance)

        return sum(in_threads(write, range(len(pieces))))

    def _write(self, shares: Shares, annotators: Iterable[Annotator], output: Output, advance: Advance) -> int:
        paired = zip(shares, annotators, strict=True)
        if output.parquet_draft and can_splice([piece for pieces in shares for piece in pieces], ANSWER_COLUMNS):
            groups = (group for share in paired for group in self._spliced(*share, advance))
            return write_spliced(output.name, output.parquet_draft, groups)
        return write_tables(output, (table for share in paired for table in self.annotated(*share)), advance)

    def _spliced(self, pieces: Sequence[Piece], annotator: Annotator, advance: Advance) -> Iterator[SplicedGroup]:
        groups, kept = list(row_groups(pieces)), self.positions
        first_rows = [0, *accumulate(group.row_count or 0 for group in groups)]
        found = None if kept is None or kept.descriptors is None else annotator.find(kept.descriptors)

        def with_answers(at: int) -> SplicedGroup:
            if kept is not None and found is not None:
                positions = kept.of_rows(first_rows[at], first_rows[at + 1] - first_rows[at])
                return splice(groups[at], annotator.answers_at(found.take(positions)))
            batches = groups[at].batches_with_names(self.columns.descriptor, [])
            descriptors = pa.chunked_array([chunk for _, names in batches for chunk in names.chunks])
            return splice(groups[at], annotator.annotate(descriptors))

        for group in in_threads(with_answers, range(len(groups))):
            yield group
            advance(group.rows)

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
