"""The first pass over the rows: what each distinct descriptor amounts to."""

from collections.abc import Iterable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gpumatch.engine.columns import as_names, check_names
from gpumatch.engine.partitions import Parts, Runner, by_text
from gpumatch.engine.text import STRING, as_strings
from gpumatch.engine.threads import in_threads

DESCRIPTORS_PER_PARTITION = 200_000
COUNTS = pa.schema(
    [("descriptor", STRING), ("rows", pa.int64()), ("spend", pa.float64()), ("mcc_low", pa.int32()), ("mcc_high", pa.int32())]
)
"""The lowest and highest MCC stand for the rest, because unlike the commonest they ignore copies."""
_MERGED_BY = [("rows", "sum"), ("spend", "sum"), ("mcc_low", "min"), ("mcc_high", "max")]


def as_counts(descriptors: pa.ChunkedArray, amounts: pa.Array | None = None, codes: pa.ChunkedArray | None = None) -> pa.Table:
    """Rows in the form of COUNTS, one each."""
    size = len(descriptors)
    mcc = pa.nulls(size, pa.int32()) if codes is None else _as_mcc(codes)
    spend = pa.nulls(size, pa.float64()) if amounts is None else amounts
    return pa.table([as_names(descriptors), np.ones(size, np.int64), spend, mcc, mcc], schema=COUNTS)


def _as_mcc(codes: pa.ChunkedArray) -> pa.Array:
    """The number that a code starts with. A code is only a hint, so one that is no number is left out."""
    encoded = codes.combine_chunks().dictionary_encode()
    digits = pc.extract_regex(as_names(encoded.dictionary), r"^\s*(?P<code>\d{1,6})(?:\D|$)")
    numbers = pc.struct_field(digits, "code").cast(pa.int32())
    return pc.if_else(pc.equal(numbers, 0), None, numbers).take(encoded.indices)


def merge_counts(counts: pa.Table) -> pa.Table:
    merged = counts.group_by("descriptor", use_threads=False).aggregate(_MERGED_BY)
    return pa.table([merged["descriptor"], *(merged[f"{column}_{how}"] for column, how in _MERGED_BY)], schema=COUNTS)


def count_descriptors(batches: Iterable[pa.Table]) -> pa.Table:
    """Stream through tables of COUNTS, holding little more than one row per descriptor."""
    held = [COUNTS.empty_table()]
    for counts in in_threads(merge_counts, batches):
        held.append(counts)
        if sum(map(len, held[1:])) > max(2 * len(held[0]), 1 << 20):
            held = [merge_counts(pa.concat_tables(held))]
    return _without_blanks(merge_counts(pa.concat_tables(held)) if len(held) != 2 or len(held[0]) else held[1])


def _without_blanks(counts: pa.Table) -> pa.Table:
    descriptors = as_strings(counts["descriptor"])
    check_names(descriptors)
    return counts.filter(pc.not_equal(pc.utf8_trim_whitespace(descriptors), ""))


def distinct_descriptors(runner: Runner, counts: Parts[pa.Table]) -> Parts[pa.Table]:
    """Each descriptor once, in partitions of a size that the later stages work well in."""
    width = runner.width_for(runner.count_rows(counts), DESCRIPTORS_PER_PARTITION)
    shuffled = runner.shuffle(counts, by_text("descriptor"), width)
    return shuffled if len(counts) == 1 else runner.map(merge_counts, shuffled)
