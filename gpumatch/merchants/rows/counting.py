"""The first pass over the rows: what each distinct descriptor amounts to."""

from collections.abc import Iterable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gpumatch.compute.arrays import extended, to_numpy
from gpumatch.compute.arrow import EMPTY
from gpumatch.compute.columns import as_names, check_names
from gpumatch.compute.partitions import Parts, Runner, by_text
from gpumatch.compute.string_index import StringIndex
from gpumatch.compute.text import STRING, as_strings
from gpumatch.compute.threads import read_ahead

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
_MERGED_BY = {"rows": (np.add, 0), "spend": (np.add, 0), "mcc_low": (np.minimum, 1 << 30), "mcc_high": (np.maximum, -1)}


def as_counts(
    descriptors: pa.ChunkedArray, amounts: pa.Array | None = None, codes: pa.ChunkedArray | None = None
) -> pa.Table:
    """Rows in the form of COUNTS, one each."""
    size = len(descriptors)
    mcc = pa.nulls(size, pa.int32()) if codes is None else _as_mcc(codes)
    spend = pa.nulls(size, pa.int64()) if amounts is None else _as_spend(amounts)
    return pa.table([as_names(descriptors), np.ones(size, np.int64), spend, mcc, mcc], schema=COUNTS)


def _as_spend(amounts: pa.Array) -> pa.Array:
    return pc.round(pc.multiply(pc.if_else(pc.is_finite(amounts), amounts, None), SPEND_UNITS)).cast(pa.int64())


def _as_mcc(codes: pa.ChunkedArray) -> pa.Array:
    """The number that a code starts with. A code is only a hint, so one that is no number is left out."""
    encoded = codes.combine_chunks().dictionary_encode()
    digits = pc.extract_regex(as_names(encoded.dictionary), r"^\s*(?P<code>\d{1,6})(?:\D|$)")
    numbers = pc.struct_field(digits, "code").cast(pa.int32())
    return pc.if_else(pc.equal(numbers, 0), None, numbers).take(encoded.indices)


def count_descriptors(batches: Iterable[pa.Table]) -> pa.Table:
    """Stream through tables of COUNTS, holding one row per descriptor. Blank ones are left out."""
    index = StringIndex()
    totals = {column: np.empty(0, np.int64) for column in _MERGED_BY}
    for batch in read_ahead(batches):
        known = len(index)
        positions = index.add(as_strings(batch["descriptor"]))
        for column, (merge, nothing) in _MERGED_BY.items():
            totals[column] = extended(totals[column], known, np.full(len(index) - known, nothing))
            if batch[column].null_count < len(batch):
                merge.at(totals[column], positions, to_numpy(batch[column].cast(pa.int64()).fill_null(nothing)))

    descriptors = index.keys()
    check_names(descriptors)
    rows, spend, *codes = (values[: len(index)] for values in totals.values())
    codes = [pa.array(values.astype(np.int32), mask=codes[1] < 0) for values in codes]
    counts = pa.table([descriptors, rows, spend, *codes], schema=COUNTS)
    is_blank = pc.equal(pc.utf8_trim_whitespace(descriptors), EMPTY)
    return counts.filter(pc.invert(is_blank)) if is_blank.true_count else counts


def distinct_descriptors(runner: Runner, counts: Parts[pa.Table]) -> Parts[pa.Table]:
    """Each descriptor once, in partitions of a size that the later stages work well in."""
    width = runner.width_for(runner.estimate_distinct(counts, "descriptor"), DESCRIPTORS_PER_PARTITION)
    shuffled = runner.shuffle(counts, by_text("descriptor"), width)
    return shuffled if len(counts) == 1 else runner.map(lambda table: count_descriptors([table]), shuffled)
