"""What people have decided about pairs of records, and about a place's values."""

import logging
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pyarrow as pa

from gpumatch.errors import InputError
from gpumatch.files import unguard_formulas
from gpumatch.places.identity import number_of
from gpumatch.places.ledger import Ledger
from gpumatch.places.sources import columns_for, record_keys
from gpumatch.places.tables import among, as_text, rows_among
from gpumatch_kernels.primitives import Array

Reference = tuple[str, str]
"""A record's source and id."""
Pair = tuple[Reference, Reference]
Value = tuple[int, str, str]
"""A place, a field and a value as text."""

PAIR_COLUMNS = ("left_source", "left_id", "right_source", "right_id")
VALUE_COLUMNS = ("place_id", "field", "value")
MARKS = dict.fromkeys(["accept", "accepted", "yes", "y", "true", "1"], True)
MARKS |= dict.fromkeys(["reject", "rejected", "no", "n", "false", "0"], False)


@dataclass(frozen=True)
class PlaceRulings:
    """True accepts, False rejects, and None withdraws an earlier ruling."""

    pairs: dict[Pair, bool | None] = field(default_factory=dict)
    values: dict[Value, bool | None] = field(default_factory=dict)

    def __or__(self, later: "PlaceRulings") -> "PlaceRulings":
        return PlaceRulings(self.pairs | later.pairs, self.values | later.values)

    def __sub__(self, standing: "PlaceRulings") -> "PlaceRulings":
        """Those that would change something."""
        return PlaceRulings(
            {pair: ruled for pair, ruled in self.pairs.items() if standing.pairs.get(pair) != ruled},
            {value: ruled for value, ruled in self.values.items() if standing.values.get(value) != ruled},
        )

    def without(self, others: "PlaceRulings") -> "PlaceRulings":
        """Those on which the others are silent."""
        return PlaceRulings(
            {pair: ruled for pair, ruled in self.pairs.items() if pair not in others.pairs},
            {value: ruled for value, ruled in self.values.items() if value not in others.values},
        )

    def __bool__(self) -> bool:
        return bool(self.pairs or self.values)

    def records(self, *verdicts: bool | None) -> Array:
        """A row of two records for each pair with one of these verdicts."""
        return keys_of(end for pair, ruled in self.pairs.items() if ruled in verdicts for end in pair).reshape(-1, 2)

    def places(self) -> Array:
        return np.array([place for place, _, _ in self.values], np.int64)


def keys_of(references: Iterable[Reference]) -> Array:
    listed = list(references)
    return record_keys(*(pa.array([reference[at] for reference in listed], pa.string()) for at in (0, 1)))


def pair_of(one: Reference, other: Reference) -> Pair:
    if one == other:
        raise InputError(f"a pair needs two records, and both are {one[1]!r} of source {one[0]!r}")
    return min(one, other), max(one, other)


def value_of(place_id: str, name: str, value: str) -> Value:
    if (place := number_of(place_id)) is None:
        raise InputError(f"{place_id!r} is not a place id")
    return place, name, value


def read_rulings(origin: str, table: pa.Table) -> PlaceRulings:
    """From the rows of a review file that have a `decision`, or of a like table about values."""
    columns = columns_for((*PAIR_COLUMNS, *VALUE_COLUMNS, "decision"), table.column_names)
    kinds = [kind for kind in (PAIR_COLUMNS, VALUE_COLUMNS) if {*kind, "decision"} <= set(columns)]
    if not kinds:
        wanted = f"{', '.join(PAIR_COLUMNS)}, or {', '.join(VALUE_COLUMNS)}"
        raise InputError(f"{origin} needs a column 'decision', and either {wanted}")
    rulings, marked = PlaceRulings(), table.filter(table[columns["decision"]].is_valid())
    cells = [unguard_formulas(as_text(marked, columns[name])).to_pylist() for name in ("decision", *kinds[0])]
    for mark, *about in zip(*cells, strict=True):
        if mark and mark.strip():
            _note(rulings, origin, mark, about)
    return rulings


def warn_of_strays(rulings: PlaceRulings, ledger: Ledger) -> None:
    """They are kept, since their records may come back, but a typing error should not pass unseen."""
    ends = rulings.records(True, False).ravel()
    is_known = among(ends, rows_among(ledger.records.select(["record"]), "record", ends)["record"])
    strays = int((~is_known.reshape(-1, 2).all(axis=1)).sum())
    places = rows_among(ledger.records.select(["place"]), "place", rulings.places())["place"]
    has_field = np.array([name in ledger.fields.names for _, name, _ in rulings.values], bool)
    strays += int((~(among(rulings.places(), places) & has_field)).sum())
    if strays:
        logging.getLogger("gpumatch").warning(
            f"{strays:,} of the rulings name a record, place or field that is not there"
        )


def _note(rulings: PlaceRulings, origin: str, mark: str, about: list[Any]) -> None:
    row = ", ".join(map(str, about))
    if (verdict := MARKS.get(mark.strip().lower())) is None:
        raise InputError(f"{origin}: the decision on {row} is {mark!r}; write accept or reject")
    if None in about:
        raise InputError(f"{origin}: a decided row has an empty cell: {row}")
    if len(about) == len(PAIR_COLUMNS):
        standing = rulings.pairs.setdefault(pair_of((about[0], about[1]), (about[2], about[3])), verdict)
    else:
        standing = rulings.values.setdefault(value_of(*about), verdict)
    if standing != verdict:
        raise InputError(f"{origin} both accepts and rejects {row}")
