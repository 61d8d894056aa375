"""How likely two names are to be one merchant."""

import numpy as np

from gpumatch.compute.device import CPU
from gpumatch.compute.partitions import GPU_PARTITION_SCALE
from gpumatch.compute.trees import Trees
from gpumatch.errors import InputError
from gpumatch.merchants.grouping.facts import DescribedNames
from gpumatch_kernels.grouping.columns import FEATURES, WIDTH
from gpumatch_kernels.grouping.confirmations import SINCE
from gpumatch_kernels.grouping.contradictions import BECAUSE, find_reasons
from gpumatch_kernels.grouping.evidence import describe_pairs
from gpumatch_kernels.grouping.likeness import compare_letters
from gpumatch_kernels.primitives import Array

CONTRADICTED = 0.1
"""The share of its probability that a pair keeps when something tells against it outright."""
CONFIRMED = 0.8
"""The least probability of a pair that is confirmed, unless something tells against it."""
PAIRS_AT_ONCE = 1 << 15


def evidence_on(names: DescribedNames, left: Array, right: Array) -> tuple[Array, Array, Array]:
    """Return a flat matrix with a row of FEATURES for each pair, and the bits of the reasons against and for each."""
    device, xp, sizes = names.rows.device, names.rows.device.xp, names.keys.offsets
    longer_by = sizes[left + 1] - sizes[left] - (sizes[right + 1] - sizes[right])
    shorts = np.where(2 * longer_by + (left > right) > 0, right, left)
    longs = left + right - shorts
    matrix, (against, confirmed) = xp.empty(len(left) * WIDTH, np.float32), xp.empty((2, len(left)), np.int64)
    lists = names.families, names.known.trades, names.lexicon
    device.launch(describe_pairs, len(left), names.buffers, *lists, shorts, longs, matrix)
    keys = names.keys.buffers, names.buffers.in_full, names.rows.block
    device.launch(compare_letters, len(left), *keys, shorts, longs, matrix)
    device.launch(find_reasons, len(left), matrix, against, confirmed, grain=1 << 14)
    return matrix, against, confirmed


def score_pairs(names: DescribedNames, model: Trees, left: Array, right: Array) -> Array:
    """Return the probability that each pair of names is one merchant."""
    if model.names != FEATURES:
        raise InputError("the merchant model was fitted on other evidence; fit it again with scripts.train_merchants")
    device = names.rows.device
    step = PAIRS_AT_ONCE * (1 if device.name == CPU.name else GPU_PARTITION_SCALE)
    probabilities: Array = device.xp.empty(len(left), np.float64)
    for start in range(0, len(left), step):
        batch = slice(start, start + step)
        matrix, against, confirmed = evidence_on(names, left[batch], right[batch])
        scores = model.score(matrix, device)
        probabilities[batch] = np.where(against, scores * CONTRADICTED, np.maximum(scores, CONFIRMED * (confirmed > 0)))
    return probabilities


def reasons_in(against: int, confirmed: int) -> dict[str, list[str]]:
    """Return in words the reasons that `evidence_on` found against a pair and for it."""
    found = {"against": (against, BECAUSE._asdict()), "confirmed": (confirmed, SINCE._asdict())}
    return {
        side: [reason.replace("_", " ") for reason, bit in reasons.items() if bits & bit]
        for side, (bits, reasons) in found.items()
    }
