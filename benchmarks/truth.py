"""B-cubed scores of a grouping of descriptors, against the generator's truth."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from benchmarks.synthetic.draws import Floats, Integers


def score(result: pa.Table, truth: pa.Table) -> dict[str, float]:
    """Score `result` (descriptor, merchant_id) against `truth` (descriptor, merchant, rows).

    `precision`, `recall` and `f1` count every true merchant alike, and its descriptors alike within it; the `row_`
    figures count every transaction alike. A descriptor's first row in `result` decides, and one that is missing or
    has no id stands alone.
    """
    position = pc.index_in(truth["descriptor"], result["descriptor"])
    found = group_numbers(result["merchant_id"].take(position))
    true = group_numbers(truth["merchant"])
    overlap = group_numbers(pa.chunked_array([true * len(true) + found]))
    rows = truth["rows"].to_numpy().astype(np.float64)

    scores: dict[str, float] = {}
    for prefix, mass, importance in (("", np.ones(len(true)), 1 / np.bincount(true)[true]), ("row_", rows, rows)):
        shared = group_mass(overlap, mass)
        precision = float(np.average(shared / group_mass(found, mass), weights=importance))
        recall = float(np.average(shared / group_mass(true, mass), weights=importance))
        f1 = 2 * precision * recall / (precision + recall)
        scores |= {f"{prefix}precision": precision, f"{prefix}recall": recall, f"{prefix}f1": f1}
    return scores


def group_numbers(labels: pa.ChunkedArray) -> Integers:
    """Return a number below len(labels) for each distinct label, and for each null."""
    codes = labels.combine_chunks().dictionary_encode().indices
    numbers: Integers = pc.fill_null(codes, -1).to_numpy().astype(np.int64)
    numbers[numbers < 0] = np.arange(len(labels) - codes.null_count, len(labels))
    return numbers


def group_mass(groups: Integers, mass: Floats) -> Floats:
    """Return, for each member, the mass of its whole group."""
    return np.bincount(groups, mass)[groups].astype(np.float64)
