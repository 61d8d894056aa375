"""The few names that each name is compared with. Their number is capped, so the work is linear."""

import numpy as np

from gpumatch.compute.arrays import starts_run
from gpumatch.merchants.grouping.facts import DescribedNames
from gpumatch_kernels.grouping.candidates import NOBODY, SLOTS, propose_pairs, sketch_trigrams
from gpumatch_kernels.grouping.facts import ROW_MASK
from gpumatch_kernels.primitives import Array


def propose(names: DescribedNames) -> tuple[Array, Array]:
    """Return pairs of a name that is free to join another, and one of lower rank. Each pair comes once, in order."""
    device, xp = names.rows.device, names.rows.device.xp
    sketches, pairs = xp.zeros(2 * len(names), np.uint64), xp.empty(SLOTS * len(names), np.int64)
    device.launch(sketch_trigrams, len(names), names.buffers.in_full, sketches, grain=1 << 14)
    device.launch(propose_pairs, len(names), names.buffers, names.families, names.rows.block, sketches, pairs)
    pairs = np.sort(pairs[pairs != NOBODY])
    pairs = pairs[starts_run(pairs)]
    return pairs >> 32, pairs & ROW_MASK
