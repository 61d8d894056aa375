"""The widths at which a corpus's fields cut names off."""

import numpy as np

from gpumatch.compute.arrays import group_sums
from gpumatch.compute.partitions import Parts, Runner
from gpumatch.merchants.reading.record import Reading
from gpumatch.merchants.rows.counting import Descriptors
from gpumatch.merchants.words.compared import index_of
from gpumatch_kernels.merchants.fields import measure_fields
from gpumatch_kernels.merchants.reading.parts import PAYPAL_WIDTH
from gpumatch_kernels.primitives import Array

USUAL_WIDTHS = (22, 23, 25)
SHORTEST_WIDTH, TOO_WIDE = 13, 64
ENOUGH_NAMES = 200
ACH_WIDTH = 16
NARROWEST_FIELD = 18
"""A bank's own field for the name is at least this wide, but for that of an American direct debit."""
FACILITATOR_WIDTH = len("SQ *")


def learn_widths(runner: Runner, descriptors: Parts[Descriptors], parts: Parts[Reading]) -> tuple[int, ...]:
    """Return the lengths at which descriptors pile up, or the usual widths if there are too few to tell."""
    counts = np.sum(runner.fetch(runner.map(_count_lengths, descriptors, parts)), axis=0)[:TOO_WIDE]
    if counts.sum() < ENOUGH_NAMES:
        return USUAL_WIDTHS
    # Two lengths on each side are averaged, since one month of a card feed has only a few dozen names of each length.
    pairs = (counts + np.roll(counts, -1)) / 2
    above, below = np.roll(pairs, -1), np.minimum(np.roll(pairs, 2), np.roll(pairs, 3))
    is_beyond_chance = counts - above > 2 * np.sqrt(counts + above / 2)
    is_peak, is_end = (counts > 1.4 * above) & (counts > 1.25 * below), counts > 3 * above
    # Where the cut falls after a space the name is one shorter, so the length below a width can look like one too.
    is_width = is_beyond_chance & (is_peak | is_end) & (counts > np.roll(counts, -1)) & (counts > counts.sum() / 100)
    return tuple(int(width) for width in np.flatnonzero(is_width) if width >= SHORTEST_WIDTH)


def mark_cut_names(descriptors: Descriptors, parts: Reading, widths: tuple[int, ...]) -> Array:
    """Mark the names that may have lost their end: to the corpus's field, to PayPal's or to a bank's."""
    is_width = np.zeros(TOO_WIDE + 1, bool)
    is_width[list(widths)] = True
    length = parts.name.lengths()
    by_field = parts.ends_field & parts.device.xp.asarray(is_width)[_field_lengths(descriptors)]
    by_paypal = (index_of(("PayPal",), parts.device).find(parts.facilitator) == 0) & (length == PAYPAL_WIDTH)
    by_bank = parts.from_statement & (length + FACILITATOR_WIDTH * parts.has_facilitator >= NARROWEST_FIELD)
    by_bank |= parts.from_statement & (length == ACH_WIDTH)
    is_cut: Array = by_field | by_paypal | by_bank
    return is_cut


def _count_lengths(descriptors: Descriptors, parts: Reading) -> Array:
    """Count the descriptors of each length that are a name and nothing else."""
    is_plain = parts.ends_field & ~parts.has_facilitator & ~parts.has_number
    lengths = np.where(is_plain, _field_lengths(descriptors), TOO_WIDE)
    return parts.device.to_host(group_sums(lengths, is_plain, TOO_WIDE + 1))


def _field_lengths(descriptors: Descriptors) -> Array:
    """Return each descriptor's length without its padding, or TOO_WIDE if that is less."""
    lengths = descriptors.device.xp.empty(len(descriptors), np.int64)
    descriptors.device.launch(measure_fields, len(lengths), descriptors.descriptor.buffers, lengths, grain=1 << 14)
    return np.minimum(lengths, TOO_WIDE)  # type: ignore[no-any-return]
