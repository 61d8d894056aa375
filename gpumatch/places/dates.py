"""The field `updated`, which says which of two values is newer. Each source writes it in a layout of its own."""

import logging
from collections.abc import Mapping
from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gpumatch.compute.arrays import to_numpy
from gpumatch.files.columns import is_text
from gpumatch.files.dates import DAY_FIRST, INSTANT, MONTH_FIRST, instants_or_null, is_typed
from gpumatch_kernels.primitives import Array

ORDERS = (DAY_FIRST, MONTH_FIRST)
COUNTER = r"^\d{1,15}(\.\d+)?$"
"""A plain number that is no date, such as a revision, still says which value is newer."""


def recency(updated: pa.Array, layout: str | None) -> Array:
    """Return numbers that sort as the dates do, with minus infinity for a value that is none.

    `layout` is one of ORDERS or a format. Without it, 01/02/2026 counts as the earlier of its two meanings.
    """
    if pa.types.is_nested(updated.type) or pa.types.is_binary(updated.type):
        return np.full(len(updated), -np.inf)
    if (instants := _read_by_arrow(updated)) is None:
        readings = [
            instants_or_null(pa.chunked_array([updated]), order)[0] for order in ([layout] if layout else ORDERS)
        ]
        instants = pc.min_element_wise(*(reading.cast(pa.int64()) for reading in readings))
    times = instants.cast(pa.int64()).cast(pa.float64(), safe=False)
    if times.null_count > updated.null_count:
        texts = updated.cast(pa.string())
        times = pc.coalesce(times, pc.if_else(pc.match_substring_regex(texts, COUNTER), texts, None).cast(pa.float64()))
    return to_numpy(times.fill_null(-np.inf))


def _read_by_arrow(updated: pa.Array) -> pa.Array | None:
    """Return the instants of a typed column or of plain ISO 8601, which Arrow reads ten times as fast, or None."""
    if is_typed(updated.type) or is_text(updated.type):
        for kind in (pa.timestamp("us"), INSTANT):
            with suppress(pa.ArrowInvalid):
                updated[:16].cast(kind, safe=False)  # a cast fails slowly
                return updated.cast(kind, safe=False).cast(INSTANT)
    return None


class DateLayouts:
    """Learns whether each source puts the day or the month first, from the dates that only one order can read."""

    def __init__(self, given: Mapping[str, str]) -> None:
        self._given = given
        self._leads: dict[str, int] = {}
        """How many more dates the day could come first in than the month."""
        self._ambiguous: dict[str, str] = {}
        self._unreadable: dict[str, str] = {}

    def learn(self, source: str, updated: pa.Array) -> None:
        if not is_text(updated.type) or _read_by_arrow(updated) is not None:
            return
        texts = pa.chunked_array([updated.unique()])
        orders = [self._given[source]] * 2 if source in self._given else ORDERS
        (first, unread_first), (second, unread_second) = (instants_or_null(texts, order) for order in orders)
        self._leads[source] = self._leads.get(source, 0) + len(unread_second) - len(unread_first)
        unreadable = unread_first.filter(pc.is_in(unread_first, unread_second))
        for example in unreadable.filter(pc.invert(pc.match_substring_regex(unreadable, COUNTER)))[:1].to_pylist():
            self._unreadable.setdefault(source, example)
        for example in texts.filter(pc.not_equal(first, second))[:1].to_pylist():
            self._ambiguous.setdefault(source, example)

    def orders(self) -> dict[str, str]:
        """Return the order of each source whose dates have shown one. Dots mean that the day is first."""
        dotted = {source: DAY_FIRST for source, example in self._ambiguous.items() if "." in example[:3]}
        return dotted | {source: ORDERS[lead < 0] for source, lead in self._leads.items() if lead}

    def warn(self, known: Mapping[str, str]) -> None:
        """Warn of the dates that could not be read, or not with certainty."""
        log, advice = logging.getLogger("gpumatch"), 'set date_format = "%d/%m/%Y" or the like under [sources.NAME]'
        for source, example in self._unreadable.items():
            log.warning(f"{source}: values such as {example[:40]!r} are no dates, and count as oldest; {advice}")
        for source in sorted(self._ambiguous.keys() - known.keys()):
            log.warning(f"{source}: {self._ambiguous[source]!r} has two meanings, and counts as the earlier; {advice}")
