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
from gpumatch.places.record_ids import record_keys
from gpumatch.places.sources import columns_for
from gpumatch.places.tables import as_text, occur_in
from gpumatch_kernels.primitives import Array

Reference = tuple[str, str]
"""A record's source and id."""
Pair = tuple[Reference, Reference]
Value = tuple[int, str, str]
"""A place, a field and a value as text."""

PAIR_COLUMNS = ("left_source", "left_id", "right_source", "right_id")
NAME_COLUMNS = ("left_name", "right_name")
VALUE_COLUMNS = ("place_id", "field", "value")
MARKS = dict.fromkeys(["accept", "accepted", "yes", "y", "true", "1"], True)
MARKS |= dict.fromkeys(["reject", "rejected", "no", "n", "false", "0"], False)


@dataclass(frozen=True)
class PlaceRulings:
    """True accepts, False rejects, and None withdraws an earlier ruling."""

    pairs: dict[Pair, bool | None] = field(default_factory=dict)
    values: dict[Value, bool | None] = field(default_factory=dict)
    shown_names: dict[Reference, str] = field(default_factory=dict)
    """The name that stood beside a record in the file that ruled on it."""

    def __or__(self, later: "PlaceRulings") -> "PlaceRulings":
        return PlaceRulings(self.pairs | later.pairs, self.values | later.values, self.shown_names | later.shown_names)

    def __sub__(self, standing: "PlaceRulings") -> "PlaceRulings":
        """Return the rulings that would change something."""
        return PlaceRulings(
            {pair: ruled for pair, ruled in self.pairs.items() if standing.pairs.get(pair) != ruled},
            {value: ruled for value, ruled in self.values.items() if standing.values.get(value) != ruled},
        )

    def without(self, others: "PlaceRulings") -> "PlaceRulings":
        """Return the rulings on which the others are silent."""
        return PlaceRulings(
            {pair: ruled for pair, ruled in self.pairs.items() if pair not in others.pairs},
            {value: ruled for value, ruled in self.values.items() if value not in others.values},
        )

    def __bool__(self) -> bool:
        return bool(self.pairs or self.values)

    def records(self, *ways: bool | None) -> Array:
        """Return a row of two records for each pair that was ruled in one of these ways."""
        return keys_of(end for pair, ruled in self.pairs.items() if ruled in ways for end in pair).reshape(-1, 2)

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
    """Read the rows that have a `decision`, from a review file or a like table about values."""
    columns = columns_for((*PAIR_COLUMNS, *VALUE_COLUMNS, "decision", *NAME_COLUMNS), table.column_names)
    kinds = [kind for kind in (PAIR_COLUMNS, VALUE_COLUMNS) if {*kind, "decision"} <= set(columns)]
    if not kinds:
        wanted = f"{', '.join(PAIR_COLUMNS)}, or {', '.join(VALUE_COLUMNS)}"
        raise InputError(f"{origin} needs a column 'decision', and either {wanted}")
    rulings, marked = PlaceRulings(), table.filter(table[columns["decision"]].is_valid())
    wanted_cells = (as_text(marked, columns.get(name, name)) for name in ("decision", *NAME_COLUMNS, *kinds[0]))
    cells = [unguard_formulas(column).to_pylist() for column in wanted_cells]
    for mark, left_name, right_name, *about in zip(*cells, strict=True):
        if mark and mark.strip():
            _note(rulings, origin, mark, about)
            if left_name and right_name and kinds[0] == PAIR_COLUMNS:
                rulings.shown_names.update({(about[0], about[1]): left_name, (about[2], about[3]): right_name})
    return rulings


def warn_of_strays(rulings: PlaceRulings, ledger: Ledger) -> None:
    """Warn of rulings on what is not there. They are kept, since their records may come back."""
    has_records = occur_in(rulings.records(True, False).ravel(), ledger.records["record"]).reshape(-1, 2).all(axis=1)
    has_place = occur_in(rulings.places(), ledger.records["place"])
    has_field = np.array([name in ledger.fields.names for _, name, _ in rulings.values], bool)
    if strays := (~has_records).sum() + (~(has_place & has_field)).sum():
        logging.getLogger("gpumatch").warning(
            f"{strays:,} of the rulings name a record, place or field that is not there"
        )


def _note(rulings: PlaceRulings, origin: str, mark: str, about: list[Any]) -> None:
    row = ", ".join(map(str, about))
    if (accepted := MARKS.get(mark.strip().lower())) is None:
        raise InputError(f"{origin}: the decision on {row} is {mark!r}; write accept or reject")
    if None in about:
        raise InputError(f"{origin}: a decided row has an empty cell: {row}")
    if len(about) == len(PAIR_COLUMNS):
        standing = rulings.pairs.setdefault(pair_of((about[0], about[1]), (about[2], about[3])), accepted)
    else:
        standing = rulings.values.setdefault(value_of(*about), accepted)
    if standing != accepted:
        raise InputError(f"{origin} both accepts and rejects {row}")
