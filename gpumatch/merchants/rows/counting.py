"""The first pass over the rows: what each distinct descriptor amounts to."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gpumatch.compute.arrays import extended, group_maximums, group_minimums, group_sums, to_numpy
from gpumatch.compute.arrow import EMPTY
from gpumatch.compute.columns import as_names, check_names
from gpumatch.compute.device import CPU, Device
from gpumatch.compute.partitions import Parts, Runner, by_text
from gpumatch.compute.records import Columns
from gpumatch.compute.string_index import StringIndex, distinct_strings
from gpumatch.compute.text import STRING, Text, as_strings
from gpumatch.compute.threads import read_ahead
from gpumatch_kernels.primitives import Array

DESCRIPTORS_PER_PARTITION = 200_000
COUNTS = pa.schema(
    [
        ("descriptor", STRING),
        ("rows", pa.int64()),
        ("spend", pa.int64()),
        ("mcc_low", pa.int32()),
        ("mcc_high", pa.int32()),
    ]
)
"""The lowest and highest MCC stand for the rest, because unlike the commonest they ignore copies."""
SPEND_UNITS = 10_000
"""Spend is in whole ten-thousandths, so that its sum does not depend on the order of the rows."""
NO_MCC, ABOVE_EVERY_MCC = -1, 1 << 30
_MCC = re.compile(r"\s*([0-9]{1,6})(?![0-9])")
_MERGED_BY = {
    "rows": (np.add, 0),
    "spend": (np.add, 0),
    "mcc_low": (np.minimum, ABOVE_EVERY_MCC),
    "mcc_high": (np.maximum, NO_MCC),
}


@dataclass(frozen=True, eq=False)
class Descriptors(Columns):
    """Descriptors with their counts, as in COUNTS. The MCCs are int32, and -1 where no row has one."""

    descriptor: Text
    rows: Array
    spend: Array
    mcc_low: Array
    mcc_high: Array

    @staticmethod
    def from_counts(counts: pa.Table, device: Device = CPU) -> "Descriptors":
        """Return a table that has the columns of COUNTS as typed columns on a device."""

        def numbers(name: str, missing: int) -> Array:
            column = counts[name]
            on_device: Array = device.xp.asarray(to_numpy(column.fill_null(missing) if column.null_count else column))
            return on_device

        sums, codes = (
            (numbers("rows", 0), numbers("spend", 0)),
            (numbers("mcc_low", NO_MCC), numbers("mcc_high", NO_MCC)),
        )
        return Descriptors(Text.of(counts["descriptor"], device), *sums, *codes, device=device)

    def to_counts(self) -> pa.Table:
        """Return a table of COUNTS on the host."""
        here = self.to(CPU)
        codes = [pa.array(codes, mask=codes == NO_MCC) for codes in (here.mcc_low, here.mcc_high)]
        return pa.table([here.descriptor.to_arrow(), here.rows, here.spend, *codes], schema=COUNTS)

    def merged(self) -> "Descriptors":
        """Return one row for each descriptor, in the order of their first rows."""
        firsts, groups = distinct_strings(self.descriptor)
        rows, spend = (group_sums(groups, column, len(firsts)) for column in (self.rows, self.spend))
        high = group_maximums(groups, self.mcc_high, len(firsts), NO_MCC)
        known_low = np.where(self.mcc_low == NO_MCC, np.int32(ABOVE_EVERY_MCC), self.mcc_low)
        low = np.minimum(group_minimums(groups, known_low, len(firsts), ABOVE_EVERY_MCC), high)
        return Descriptors(self.descriptor.take(firsts), rows, spend, low, high, device=self.device)


@dataclass
class RowPositions:
    """Which distinct descriptor each row has. It takes four bytes a row, and spares the second pass reading them."""

    batches: list[Array] = field(default_factory=list)
    descriptors: pa.Array | None = None
    """What the positions are among, once every row has been counted."""

    def of_rows(self, first: int, count: int) -> Array:
        """Return the positions of a run of rows."""
        return to_numpy(pa.chunked_array(self.batches).slice(first, count))

    def fingerprint(self) -> str:
        """Return a constant, since no count depends on this."""
        return ""


def as_counts(
    descriptors: pa.ChunkedArray, amounts: pa.Array | None = None, codes: pa.ChunkedArray | None = None
) -> pa.Table:
    """Return a table of COUNTS in which each row counts itself."""
    size = len(descriptors)
    mcc = pa.nulls(size, pa.int32()) if codes is None else _as_mcc(codes)
    spend = pa.nulls(size, pa.int64()) if amounts is None else _as_spend(amounts)
    return pa.table([as_names(descriptors), np.ones(size, np.int64), spend, mcc, mcc], schema=COUNTS)


def _as_spend(amounts: pa.Array) -> pa.Array:
    return pc.round(pc.multiply(pc.if_else(pc.is_finite(amounts), amounts, None), SPEND_UNITS)).cast(pa.int64())


def _as_mcc(codes: pa.ChunkedArray) -> pa.Array:
    """Return the number that each code starts with. A code is only a hint, so one that is no number is left out."""
    encoded = codes.combine_chunks().dictionary_encode()
    found = (_MCC.match(code or "") for code in as_names(encoded.dictionary).to_pylist())
    return pa.array([digits and (int(digits[1]) or None) for digits in found], pa.int32()).take(encoded.indices)


def count_descriptors(batches: Iterable[pa.Table], kept: RowPositions | None = None) -> pa.Table:
    """Stream through tables of COUNTS, holding one row per descriptor. Blank ones are left out."""
    index = StringIndex()
    totals = {column: np.empty(0, np.int64) for column in _MERGED_BY}
    for batch in read_ahead(batches):
        known = len(index)
        positions = index.add(as_strings(batch["descriptor"]))
        if kept is not None:
            kept.batches.append(positions.astype(np.int32))
        for column, (merge, nothing) in _MERGED_BY.items():
            totals[column] = extended(totals[column], known, np.full(len(index) - known, nothing))
            if batch[column].null_count < len(batch):
                merge.at(totals[column], positions, to_numpy(batch[column].cast(pa.int64()).fill_null(nothing)))

    descriptors = index.keys()
    check_names(descriptors)
    if kept is not None:
        kept.descriptors = descriptors
    rows, spend, *codes = (values[: len(index)] for values in totals.values())
    codes = [pa.array(values.astype(np.int32), mask=codes[1] < 0) for values in codes]
    counts = pa.table([descriptors, rows, spend, *codes], schema=COUNTS)
    is_blank = pc.equal(pc.utf8_trim_whitespace(descriptors), EMPTY)
    return counts.filter(pc.invert(is_blank)) if is_blank.true_count else counts


def distinct_descriptors(runner: Runner, counts: Parts[pa.Table]) -> Parts[Descriptors]:
    """Return each descriptor once, on the runner's device, in partitions of a size that suits the later stages."""
    counted = runner.map(Descriptors.from_counts, counts, runner.device)
    width = runner.width_for(runner.estimate_distinct(counted, "descriptor"), DESCRIPTORS_PER_PARTITION)
    shuffled = runner.shuffle(counted, by_text("descriptor"), width)
    return shuffled if len(counts) == 1 else runner.map(Descriptors.merged, shuffled)
