"""One record for each place: every field's value, with the record that gave it and the rule that chose it.

`provenance` lists `{source, id, rule, fields}`, where null `fields` means all of them. Both coordinates come from one
record, and only a place's first 200 records vote.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gpumatch.compute.arrays import group_maximums, offsets_of, stable_order, starts_run, to_numpy
from gpumatch.compute.arrow import matches, with_columns
from gpumatch.compute.device import CPU
from gpumatch.files.columns import is_text
from gpumatch.places.config import Config, FieldConfig
from gpumatch.places.dates import recency
from gpumatch.places.digests import SALT, cell_digests, folded_digests
from gpumatch.places.tables import among, as_text, is_list, lists_of, whole
from gpumatch_kernels.places.merging import NO_ROW, choose_values
from gpumatch_kernels.primitives import Array

CRITERIA = ("accepted", "super", "trust", "vote", "newer", "newer")
"""The first `newer` goes by the field `updated`, and the second by when a record last changed."""
RULE_NAMES = ("tie", "agreed", "only", *CRITERIA[:-1], "united")
"""These are in the order of the kernel's reasons, which start at -3."""
ONLY, NEWER, UNITED = map(RULE_NAMES.index, ("only", "newer", "united"))
FOLDED_FIELDS = ("name", "address", "city", "postcode", "phone", "website")
"""Their votes ignore case, accents, spaces and punctuation."""
MERGED_FROM = ("place", "record", "source", "id", "version", "phone", "lat", "lon", "bad_phone")
_NO_VALUE = r"n\W?a|null|nil|nan|tb[ad]|unknown|undefined|not (available|known)|no data"
PLACEHOLDER = rf"^[\s\pZ]*([-–—_.?]*|None|NONE|\\N|(?i:[#<(]?({_NO_VALUE})[.>)]?))[\s\pZ]*$"
LONGEST_PLACEHOLDER = 16
_WORD = pa.dictionary(pa.int32(), pa.string())
ORIGIN = pa.struct({"source": _WORD, "id": pa.string(), "rule": _WORD, "fields": pa.list_(_WORD)})

Digest = Callable[[pa.Array], Array]
ValueRulings = dict[str, list[tuple[int, str, bool]]]
"""For each field: a place, a value, and whether a person accepted it."""


@dataclass(frozen=True)
class Merger:
    """Turns ledger entries and their cells into `place_id` (as a number), every field and `provenance`."""

    config: Config
    sources: Sequence[str]
    rulings: ValueRulings
    date_layouts: Mapping[str, str]
    """How each source writes `updated`, where that is known."""

    def pass_through(self, records: pa.Table, cells: pa.Table) -> pa.Table:
        """Return the places of records that are each alone in theirs."""
        ones = np.ones(len(records), np.int32)
        no_fields = lists_of(ones - 1, pa.array([], pa.string()))
        origins = self._origins(records, np.arange(len(records)), ones * ONLY, no_fields)
        return with_columns(_cleaned(records, cells), place_id=records["place"], provenance=lists_of(ones, origins))

    def merge(self, records: pa.Table, cells: pa.Table) -> pa.Table:
        """Return the places of these records, which must include every record of each."""
        alphabetical = np.argsort(np.argsort(np.array(self.sources, object)))[to_numpy(records["source"])]
        order = np.argsort(to_numpy(records["record"]))
        for numbers in (alphabetical, np.unique(to_numpy(records["place"]), return_inverse=True)[1]):
            order = order[stable_order(numbers[order])]
        cells = _cleaned(records, cells)
        by_place = _SortedRecords(self, records.take(order), cells, order)
        merged, credits = {}, []
        for name in cells.column_names:
            merged[name], credit = by_place.unite(name) if is_list(cells[name].type) else by_place.choose(name)
            credits.append(credit)
        provenance = self._provenance(by_place, credits, cells.column_names)
        return pa.table({**merged, "place_id": by_place.places[by_place.starts[:-1]], "provenance": provenance})

    def _provenance(self, by_place: "_SortedRecords", credits: list[Array], names: list[str]) -> pa.Array:
        """Return an entry for each record and rule, with the fields that they settled, by a counting sort."""
        counts = np.zeros(len(by_place.places) * len(RULE_NAMES), np.int16)
        for credit in credits:
            counts[credit] += 1
        cursors = offsets_of(counts).astype(np.int32)
        fields = np.empty(cursors[-1], np.int16)
        for number, credit in enumerate(credits):
            at = cursors[credit]
            fields[at], cursors[credit] = number, at + 1
        used = np.flatnonzero(counts)
        rows, rules = np.divmod(used, len(RULE_NAMES))
        named = lists_of(counts[used], pa.DictionaryArray.from_arrays(fields, names))
        origins = self._origins(by_place.records, rows, rules, named)
        return lists_of(np.diff(np.searchsorted(rows, by_place.starts)), origins)

    def _origins(self, records: pa.Table, rows: Array, rules: Array, fields: pa.Array) -> pa.Array:
        source = pa.DictionaryArray.from_arrays(to_numpy(records["source"])[rows], pa.array(self.sources, pa.string()))
        rule = pa.DictionaryArray.from_arrays(rules.astype(np.int32), RULE_NAMES)
        parts = [source, whole(records["id"]).take(rows), rule, fields]
        return pa.StructArray.from_arrays(parts, ORIGIN.names).cast(ORIGIN)


class _SortedRecords:
    """The records, sorted by place. Their cells stay as they are, in `order`, and only the winners are copied.

    A credit is a sorted row times the number of rules, plus a rule.
    """

    def __init__(self, merger: Merger, records: pa.Table, cells: pa.Table, order: Array) -> None:
        self.merger, self.records, self.cells, self.order = merger, records, cells, order
        self.places = to_numpy(records["place"])
        is_first = starts_run(self.places)
        self.starts, self._owners = np.append(np.flatnonzero(is_first), len(records)), is_first.cumsum() - 1
        self._merits: dict[str | None, Array] = {}

    def choose(self, name: str) -> tuple[pa.Array, Array]:
        """Return each place's best value of a field, and the credits for them."""
        winners, rules = self._coordinates if name in ("lat", "lon") else self._decide(name, self._votes(name))
        is_empty = winners == NO_ROW
        values = whole(self.cells[name]).take(pa.array(self.order[winners], mask=is_empty))
        return values, (winners * len(RULE_NAMES) + rules)[~is_empty]

    def unite(self, name: str) -> tuple[pa.Array, Array]:
        """Return a list for each place with every record's items, each once, and the credits for them."""
        lists = whole(self.cells[name]).take(self.order)
        items, rows = lists.flatten(), to_numpy(pc.list_parent_indices(lists))
        digests = cell_digests(items)
        is_offered = (digests != 0) & ~_are_placeholders(items)
        if name in self.merger.rulings:
            is_offered &= ~self._ruled(name, False, rows, as_text(pa.table({name: items}), name))
        offered = np.flatnonzero(is_offered)
        in_place = digests[offered] + self.places[rows[offered]].view(np.uint64) * np.uint64(SALT)
        kept = offered[np.sort(np.unique(in_place, return_index=True)[1])]
        rows = rows[kept]
        united = lists_of(np.diff(np.searchsorted(rows, self.starts)), items.take(kept))
        return united, rows[starts_run(rows)] * len(RULE_NAMES) + UNITED

    @cached_property
    def _coordinates(self) -> tuple[Array, Array]:
        """Choose both coordinates from one record."""
        lat, lon = (cell_digests(self.records[name]) for name in ("lat", "lon"))
        return self._decide("lat", lat + lon * np.uint64(SALT))

    def _votes(self, name: str) -> Array:
        """Return a digest of each value, such that two spellings of one agree, or 0 for no value."""
        if name == "phone":
            return to_numpy(self.records["phone"])
        column = whole(self.cells[name])
        votes = _digests(name, column)
        if pa.types.is_floating(column.type):
            votes[np.isnan(to_numpy(column))] = 0
        return self._without_placeholders(votes[self.order], column)

    def _without_placeholders(self, votes: Array, column: pa.Array) -> Array:
        """Return the votes without those for N/A and the like, in the places that have a real value."""
        if is_text(column.type):
            sizes = to_numpy(pc.binary_length(column).fill_null(0))[self.order]
            is_placeholder = np.zeros(len(votes), bool)
            is_disputed = votes != group_maximums(self._owners, votes, len(self.starts), 0)[self._owners]
            rows = np.flatnonzero(self._in_place_with(is_disputed & (votes != 0)) & (sizes <= LONGEST_PLACEHOLDER))
            is_placeholder[rows] = _are_placeholders(column.take(self.order[rows]))
            if is_placeholder.any():
                votes[is_placeholder & self._in_place_with((votes != 0) & ~is_placeholder)] = 0
        return votes

    def _in_place_with(self, is_marked: Array) -> Array:
        """Mark every record of the places that have a marked one."""
        has_marked = np.zeros(len(self.starts), bool)
        has_marked[self._owners[is_marked]] = True
        with_marked: Array = has_marked[self._owners]
        return with_marked

    def _decide(self, name: str, votes: Array) -> tuple[Array, Array]:
        merits, wanted = self._merits_for(name), self.merger.config.rules_of(name).rules
        if name in self.merger.rulings:
            wanted, everyone = ["accepted", *wanted], np.arange(len(votes))
            texts = as_text(self.cells, name).take(self.order)
            # The very spelling that was accepted beats its variants, even if one of those was rejected.
            is_spelt_so = self._ruled(name, True, everyone, texts, cell_digests)
            merits[CRITERIA.index("accepted")] = 1.0 * is_spelt_so + self._ruled(name, True, everyone, texts)
            votes = np.where(self._ruled(name, False, everyone, texts) & ~is_spelt_so, 0, votes)
        criteria = np.array([at for rule in wanted for at, named in enumerate(CRITERIA) if named == rule], np.int64)
        winners, reasons = np.empty((2, len(self.starts) - 1), np.int64)
        arguments = (self.starts, votes, merits.ravel(), criteria, CRITERIA.index("vote"), winners, reasons)
        CPU.launch(choose_values, len(winners), *arguments, grain=1 << 16)
        return winners, np.minimum(reasons + RULE_NAMES.index(CRITERIA[0]), NEWER)

    def _merits_for(self, name: str) -> Array:
        """Return a row for each of CRITERIA. Fields that the config leaves alone share theirs."""
        config, sources = self.merger.config, self.merger.sources
        own = None if config.rules_of(name) == FieldConfig() else name
        if own not in self._merits:
            merits = self._merits[own] = np.zeros((len(CRITERIA), len(self.places)))
            numbers = to_numpy(self.records["source"])
            merits[CRITERIA.index("super")] = np.array([config.is_super(source, name) for source in sources])[numbers]
            merits[CRITERIA.index("trust")] = np.array([config.trust(source, name) for source in sources])[numbers]
            if "updated" in self.cells.column_names:
                merits[-2] = self._recency
            merits[-1] = to_numpy(self.records["version"])
        return self._merits[own]

    @cached_property
    def _recency(self) -> Array:
        updated, times = whole(self.cells["updated"]).take(self.order), np.empty(len(self.order))
        layouts = [self.merger.date_layouts.get(source) for source in self.merger.sources]
        for layout in set(layouts):
            has_layout = np.array([own == layout for own in layouts])[to_numpy(self.records["source"])]
            times[has_layout] = recency(updated.filter(has_layout), layout)
        return times

    def _ruled(self, name: str, as_accepted: bool, rows: Array, texts: pa.Array, digest: Digest | None = None) -> Array:
        """Mark the texts that were accepted, or else rejected, for their row's place. They compare as votes do."""
        digest = digest or partial(_digests, name)
        ruled = [(place, text) for place, text, accepted in self.merger.rulings[name] if accepted == as_accepted]
        places = np.array([place for place, _ in ruled], np.uint64)
        wanted = digest(pa.array([text for _, text in ruled], pa.string())) ^ places
        return among(digest(texts) ^ self.places[rows].view(np.uint64), wanted)


def _digests(name: str, values: pa.Array) -> Array:
    """Return digests that ignore case and punctuation in FOLDED_FIELDS. A name that is all symbols counts as it is."""
    if name not in FOLDED_FIELDS:
        return cell_digests(values)
    folded = folded_digests(values)
    if name == "name" and len(symbols := np.flatnonzero(folded == 0)):
        folded[symbols] = cell_digests(values.take(symbols))
    return folded


def _are_placeholders(values: pa.Array) -> Array:
    """Mark the texts that stand for no value. A plain `none` is left alone, since it can be an answer."""
    if not is_text(values.type):
        return np.zeros(len(values), bool)
    distinct = values.fill_null("").dictionary_encode()
    is_placeholder: Array = matches(distinct.dictionary, PLACEHOLDER)[to_numpy(distinct.indices)]
    return is_placeholder


def _cleaned(records: pa.Table, cells: pa.Table) -> pa.Table:
    """Return the cells without bad phones, and with the coordinates that the normalizer could read."""
    cleaned = {name: records[name] for name in ("lat", "lon") if name in cells.column_names}
    if "phone" in cells.column_names:
        cleaned["phone"] = pc.if_else(records["bad_phone"], None, cells["phone"])
    return with_columns(cells, **cleaned)
