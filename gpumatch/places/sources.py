"""Reading sources: each row gets a source and an id, and its columns get their common names."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import reduce

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gpumatch.compute.arrays import to_numpy
from gpumatch.compute.arrow import matches, with_columns
from gpumatch.errors import InputError
from gpumatch.files.columns import find_column, is_text, key
from gpumatch.files.totals import TOTAL_LABEL
from gpumatch.places.config import Config
from gpumatch.places.dates import DateLayouts
from gpumatch.places.feeds import Feed
from gpumatch.places.record_ids import OccurrenceCounter, content_digests
from gpumatch.places.tables import lists_of, whole
from gpumatch_kernels.primitives import Array

TEXT_FIELDS = ("name", "address", "city", "postcode", "phone", "website")
LEADING_FIELDS = (*TEXT_FIELDS, "lat", "lon")
"""They come first in the result."""
MATCHED_FIELDS = (*LEADING_FIELDS, "category")
KNOWN_FIELDS = ("source", "id", *MATCHED_FIELDS, "updated")
ADDED_COLUMNS = ("place_id", "slug", "provenance")
OTHER_HEADERS = {"lat": ["latitude"], "lon": ["longitude", "lng"], "updated": ["updated at", "last updated"]}
STAND_INS = {
    "address": [
        "full address",
        "formatted address",
        "street address",
        "address 1",
        "address line 1",
        "street",
        "addr:street",
    ],
    "city": ["town", "locality", "addr:city"],
    "postcode": ["postal code", "zip", "zip code", "addr:postcode", "plz"],
    "phone": ["phone number", "telephone", "tel", "contact:phone"],
    "website": ["homepage", "website url", "contact:website"],
}
"""A source that lacks a field gets a copy of the first of these columns that it has."""
HOUSE_HEADERS = ("house number", "street number", "addr:housenumber")


def columns_for(fields: Iterable[str], columns: Sequence[str]) -> dict[str, str]:
    """Return the column of each field that has one, under any of its usual headers."""
    return {name: column for name in fields if (column := find_column(columns, [name, *OTHER_HEADERS.get(name, [])]))}


def with_stand_ins(rows: pa.Table) -> pa.Table:
    """Return the rows with the fields that their STAND_INS can give. A house number's column joins the street's."""
    flat = [field.name for field in rows.schema if not pa.types.is_nested(field.type)]
    copied = {
        name: _text(rows, column, "the records")
        for name, headers in STAND_INS.items()
        if not find_column(rows.column_names, [name]) and (column := find_column(flat, headers))
    }
    is_street = "address" in copied and key(find_column(flat, STAND_INS["address"]) or "").endswith("street")
    if is_street and (house := find_column(flat, HOUSE_HEADERS)):
        with_house = pc.binary_join_element_wise(_text(rows, house, "the records"), copied["address"], " ")
        copied["address"] = pc.coalesce(with_house, copied["address"])
    return with_columns(rows, **copied)


def check_fields(rows: pa.Table, origin: str) -> None:
    """Refuse what kernels cannot read. They trust their text, which neither Parquet nor Arrow promises to be UTF-8."""
    for name in (name for name in (*MATCHED_FIELDS, "id") if name in rows.column_names):
        if name != "category" and pa.types.is_nested(rows[name].type):
            raise InputError(f"{origin}: {name} must be text or a number, not {rows[name].type}")
        try:
            rows[name].validate(full=True)
        except pa.ArrowInvalid:
            raise InputError(f"{origin}: the column {name} is not valid UTF-8") from None


class SourceReader:
    """Gives tables with `source`, `id` and `name`, and each other column under its common name.

    A row without an id gets a digest of its content or, with `numbers_rows`, its number within its source.
    """

    def __init__(self, config: Config, *, numbers_rows: bool = False) -> None:
        self.sources: set[str] = set()
        """Those that were met, even with no rows."""
        self.sources_without_ids: set[str] = set()
        self.date_layouts = DateLayouts(config.date_formats())
        self._config, self._numbers_rows, self._counter = config, numbers_rows, OccurrenceCounter()

    def read(self, feeds: Sequence[Feed]) -> Iterator[pa.Table]:
        for feed in feeds:
            yield from self._read(feed)
        for name, header in self._config.columns.items():
            if not any(find_column(feed.schema.names, [header]) for feed in feeds):
                raise InputError(f"no source has the column {header!r}, which the config gives for {name}")

    def _read(self, feed: Feed) -> Iterator[pa.Table]:
        """Yield one feed's tables. The first may be empty, so that a feed with no rows still gives its columns."""
        source_column = self._source_column(feed)
        if source_column is None:
            self.sources.add(feed.source)
            yield self._standardized(feed, [feed.source], feed.schema.empty_table(), pa.array([], pa.string()))
        for batch in feed.batches:
            rows = _without_headers(_without_blank_rows(batch))
            if source_column is None:
                yield self._standardized(feed, [feed.source], rows, pa.repeat(feed.source, len(rows)))
            else:
                yield from self._by_source(
                    feed, rows.drop_columns(source_column), _text(rows, source_column, feed.origin)
                )

    def _source_column(self, feed: Feed) -> str | None:
        """Return the column of sources. One called `source` that the config gives another name is an ordinary field."""
        columns = {**self._config.columns, **self._config.source(feed.source).columns}
        if "source" not in columns and "source" in map(key, columns.values()):
            return None
        return find_column(feed.schema.names, [columns.get("source", "source")])

    def _by_source(self, feed: Feed, rows: pa.Table, sources: pa.Array) -> Iterator[pa.Table]:
        """Yield a table for each source that has column names of its own, and one for the rest."""
        if sources.null_count and len(places := self._places(feed, feed.source, rows.filter(sources.is_null()))):
            raise InputError(f"{feed.origin} has a row with no source: {_quoted(places)}")
        present = sources.unique().drop_null().to_pylist()
        self.sources.update(present)
        mapped = [source for source in present if self._config.source(source).columns]
        groups = [[source] for source in mapped] + [[source for source in present if source not in mapped]]
        for group in filter(None, groups):
            if len(group) == len(present) and not sources.null_count:
                yield self._standardized(feed, group, rows, sources)
            else:
                chosen = pc.is_in(sources, pa.array(group))
                yield self._standardized(feed, group, rows.filter(chosen), sources.filter(chosen))

    def _places(self, feed: Feed, source: str, rows: pa.Table, /, **added: pa.Array) -> pa.Table:
        """Return the rows that are not totals, with their columns under their common names."""
        rows = with_stand_ins(_renamed(rows, self._headers(feed, source, rows.column_names)))
        check_fields(rows, feed.origin)
        texts = {name: _text(rows, name, feed.origin) for name in ("id", *TEXT_FIELDS) if name in rows.column_names}
        return _without_totals(with_columns(rows, **added, **texts))

    def _standardized(self, feed: Feed, group: list[str], rows: pa.Table, sources: pa.Array) -> pa.Table:
        """Return the records of a group of sources that have the same column names."""
        rows = self._places(feed, group[0], rows, source=sources)
        for name, field in self._config.fields.items():
            if field.separator and name in rows.column_names and is_text(rows[name].type):
                rows = with_columns(rows, **{name: _split(whole(rows[name]), field.separator)})
        if "updated" in rows.column_names:
            for source in group:
                self.date_layouts.learn(source, whole(rows["updated"].filter(pc.equal(rows["source"], source))))
        if "id" not in rows.column_names:
            self.sources_without_ids.update(group)
            return with_columns(rows, id=self._invented_ids(rows))
        if rows["id"].null_count:
            raise InputError(f"{feed.origin} has a row with no id: {_quoted(rows.filter(rows['id'].is_null()))}")
        return rows

    def _headers(self, feed: Feed, source: str, columns: list[str]) -> dict[str, str]:
        """Return the column for each field that is known or mapped."""
        own = self._config.source(source).columns
        listed = ", ".join(map(repr, columns[:60]))
        headers = {}
        for name, header in {**self._config.columns, **own}.items():
            if column := find_column(columns, [header]):
                headers[name] = column
            elif name in own and name != "source":
                raise InputError(f"{feed.origin} has no column {header!r} for {name}; its columns are {listed}")
        free = [column for column in columns if column not in headers.values()]
        unmapped = [name for name in (*KNOWN_FIELDS[1:], *self._config.fields) if name not in headers]
        headers |= columns_for(unmapped, free)
        if "name" not in headers:
            raise InputError(f"{feed.origin} has no column 'name'; map one of {listed} to it with --config")
        return headers

    def _invented_ids(self, rows: pa.Table) -> pa.Array:
        if self._numbers_rows:
            return self._counter.count(whole(rows["source"]))
        digests = content_digests(rows)
        return pc.binary_join_element_wise(digests, self._counter.count(digests), "-")


def _without_blank_rows(rows: pa.Table) -> pa.Table:
    if any(not column.null_count for column in rows.columns):
        return rows
    return rows.filter(reduce(pc.or_, (column.is_valid() for column in rows.columns)))


def _without_headers(rows: pa.Table) -> pa.Table:
    """Return the rows without the copies of the header that files joined end to end have."""
    if rows.num_columns < 2 or not all(map(is_text, rows.schema.types)):
        return rows
    first, second = (pc.equal(rows[name], name) for name in rows.column_names[:2])
    is_header = pc.and_(first, second).fill_null(False)
    return rows.filter(pc.invert(is_header)) if pc.any(is_header).as_py() else rows


def _without_totals(rows: pa.Table) -> pa.Table:
    """Return the rows without those that give no way to reach a place, and either say Total or have no name or id."""
    contacts = [rows[name] for name in ("address", "phone", "website") if name in rows.column_names]
    has_id = _is_filled(rows, "id")
    is_suspect = ~_is_filled(rows, "name") | (~has_id & ("id" in rows.column_names))
    for column in contacts:
        is_suspect &= to_numpy(column.is_null())
    if not is_suspect.any():
        return rows
    suspects = rows.filter(is_suspect)
    is_total = ~has_id[is_suspect] & ~_is_filled(suspects, "name") & ~_is_filled(suspects, "lat")
    for name in (field.name for field in suspects.schema if is_text(field.type) and field.name != "source"):
        is_total |= matches(suspects[name].fill_null(""), TOTAL_LABEL)
    is_suspect[is_suspect] = is_total
    return rows.filter(~is_suspect)


def _is_filled(rows: pa.Table, name: str) -> Array:
    return to_numpy(rows[name].is_valid()) if name in rows.column_names else np.zeros(len(rows), bool)


def _renamed(rows: pa.Table, headers: Mapping[str, str]) -> pa.Table:
    """Return the rows under their common names. A column whose name is needed becomes `<name>_input`, unless empty."""
    columns = {name: rows[header] for name, header in headers.items()}
    needed = {key(name) for name in (*headers, *ADDED_COLUMNS, "source", "id")}
    for name, column in zip(rows.column_names, rows.columns, strict=True):
        is_needed = key(name) in needed
        if name not in headers.values() and not (is_needed and column.null_count == len(column)):
            columns[f"{name}_input" if is_needed else name] = column
    return pa.table(columns)


def _text(rows: pa.Table, name: str, origin: str) -> pa.Array:
    """Return a column as text, with whole numbers written without a decimal point."""
    column = whole(rows[name])
    try:
        if pa.types.is_floating(column.type):  # what a gap makes of whole numbers in pandas
            is_whole = pc.and_(pc.equal(pc.floor(column), column), pc.less(pc.abs(column), 2.0**63))
            numbers = pc.if_else(is_whole, column.cast(pa.int64(), safe=False).cast("string"), column.cast("string"))
            return pc.if_else(pc.is_nan(column), None, numbers)
        return column.cast(pa.string())
    except pa.ArrowException:
        raise InputError(f"{origin}: {name} must be text, not {column.type}") from None


def _split(cells: pa.Array, separator: str) -> pa.Array:
    """Return each cell as a list of its trimmed items, without the empty ones."""
    lists = pc.split_pattern(cells, separator)
    items = pc.utf8_trim_whitespace(lists.flatten())
    is_filled = pc.not_equal(items, "")
    owners = to_numpy(pc.list_parent_indices(lists).filter(is_filled))
    return lists_of(np.bincount(owners, minlength=len(cells)), items.filter(is_filled))


def _quoted(rows: pa.Table) -> str:
    """Return the start of the first row, for a message."""
    return repr(", ".join(str(cell) for cell in rows.slice(0, 1).to_pylist()[0].values() if cell is not None)[:100])
