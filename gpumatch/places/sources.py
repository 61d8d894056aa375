"""Reading sources: each row gets a source and an id, and its columns get their common names."""

import logging
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatch
from functools import reduce
from pathlib import PurePath
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gpumatch.compute.arrays import place_in_run, to_numpy
from gpumatch.compute.arrow import with_columns
from gpumatch.compute.string_index import StringIndex, hash_strings
from gpumatch.errors import InputError
from gpumatch.files import Inputs, Piece
from gpumatch.files.columns import find_column, is_text, key, plain_type
from gpumatch.places.config import Config
from gpumatch.places.dates import first_unreadable
from gpumatch.places.digests import row_digests
from gpumatch.places.identity import spelled
from gpumatch.places.tables import lists_of, whole
from gpumatch_kernels.primitives import Array

TEXT_FIELDS = ("name", "address", "city", "postcode", "phone", "website")
MATCHED_FIELDS = (*TEXT_FIELDS, "lat", "lon")
KNOWN_FIELDS = ("source", "id", *MATCHED_FIELDS, "category", "updated")
ADDED_COLUMNS = ("place_id", "slug", "provenance")
OTHER_HEADERS = {"lat": ["latitude"], "lon": ["longitude", "lng"], "updated": ["updated at", "last updated"]}


@dataclass(frozen=True)
class Feed:
    """The rows of one file or table."""

    origin: str
    """What messages call it."""
    source: str
    """Its rows' source, unless a column gives that."""
    schema: pa.Schema
    batches: Iterable[pa.Table]


def feeds_of_files(inputs: Inputs, config: Config) -> list[Feed]:
    by_file: dict[str, list[Piece]] = {}
    for piece in inputs.pieces:
        by_file.setdefault(piece.location.name, []).append(_with_own_schema(piece))
    stems = {file: PurePath(file.removesuffix(".gz").removesuffix(".zst")).stem for file in by_file}
    uses = Counter(stems.values())

    def source_of(file: str) -> str:
        named = (name for name, source in config.sources.items() if source.files and _fits(file, source.files))
        return next(named, stems[file] if uses[stems[file]] == 1 else file)

    return [
        Feed(file, source_of(file), pieces[0].schema, (batch for piece in pieces for batch in piece.batches()))
        for file, pieces in by_file.items()
    ]


def feed_of_table(source: str, table: pa.Table) -> Feed:
    schema = pa.schema([(field.name, plain_type(field.type)) for field in table.schema])
    return Feed(source, source, schema, (pa.table(batch).cast(schema) for batch in table.to_batches(1 << 16)))


def columns_for(fields: Iterable[str], columns: Sequence[str]) -> dict[str, str]:
    """The column of each field that has one, under any of its usual headers."""
    return {name: column for name in fields if (column := find_column(columns, [name, *OTHER_HEADERS.get(name, [])]))}


def check_fields(rows: pa.Table, origin: str) -> None:
    """Kernels trust their text, which neither Parquet nor Arrow promises to be UTF-8."""
    for name in (name for name in (*MATCHED_FIELDS, "id", "category") if name in rows.column_names):
        if name != "category" and pa.types.is_nested(rows[name].type):
            raise InputError(f"{origin}: {name} must be text or a number, not {rows[name].type}")
        try:
            rows[name].validate(full=True)
        except pa.ArrowInvalid:
            raise InputError(f"{origin}: the column {name} is not valid UTF-8") from None


def record_keys(sources: Any, ids: Any) -> Array:
    """A number for each record that is the same in every run."""
    return hash_strings(pc.binary_join_element_wise(sources.cast(pa.string()), ids.cast(pa.string()), "\x1f"))


class SourceReader:
    """Gives tables with `source`, `id` and `name`, and each other column under its common name."""

    def __init__(self, config: Config, lasting_ids: bool) -> None:
        self.sources: set[str] = set()
        """Those that were met, even with no rows."""
        self._config = config
        self._lasting_ids = lasting_ids
        self._warned: set[str] = set()
        self._kinds, self._numbered = StringIndex(), np.zeros(0, np.int64)

    def read(self, feeds: Sequence[Feed]) -> Iterator[pa.Table]:
        for feed in feeds:
            yield from self._read(feed)
        for name, header in self._config.columns.items():
            if not any(find_column(feed.schema.names, [header]) for feed in feeds):
                raise InputError(f"no source has the column {header!r}, which the config gives for {name}")

    def _read(self, feed: Feed) -> Iterator[pa.Table]:
        """The first table may be empty, so that a feed with no rows still gives its columns."""
        source_column = self._source_column(feed)
        if source_column is None:
            self.sources.add(feed.source)
            yield self._standardized(feed, feed.source, feed.schema.empty_table(), pa.array([], pa.string()))
        for batch in feed.batches:
            rows = _without_headers(_without_blank_rows(batch))
            if source_column is None:
                yield self._standardized(feed, feed.source, rows, pa.repeat(feed.source, len(rows)))
            else:
                yield from self._by_source(feed, rows.drop_columns(source_column), _text(rows, source_column, feed))

    def _source_column(self, feed: Feed) -> str | None:
        """A column called `source` that the config gives another name is an ordinary field."""
        columns = {**self._config.columns, **self._config.source(feed.source).columns}
        if "source" not in columns and "source" in map(key, columns.values()):
            return None
        return find_column(feed.schema.names, [columns.get("source", "source")])

    def _by_source(self, feed: Feed, rows: pa.Table, sources: pa.Array) -> Iterator[pa.Table]:
        if sources.null_count:
            raise InputError(f"{feed.origin} has a row with no source: {_quoted(rows.filter(sources.is_null()))}")
        present = sources.unique().to_pylist()
        self.sources.update(present)
        mapped = [source for source in present if self._config.source(source).columns]
        groups = [[source] for source in mapped] + [[source for source in present if source not in mapped]]
        for group in filter(None, groups):
            if len(group) == len(present):
                yield self._standardized(feed, group[0], rows, sources)
            else:
                chosen = pc.is_in(sources, pa.array(group))
                yield self._standardized(feed, group[0], rows.filter(chosen), sources.filter(chosen))

    def _standardized(self, feed: Feed, source: str, rows: pa.Table, sources: pa.Array) -> pa.Table:
        rows = _renamed(rows, self._headers(feed, source, rows.column_names))
        check_fields(rows, feed.origin)
        texts = [name for name in ("id", *TEXT_FIELDS) if name in rows.column_names]
        rows = with_columns(rows, source=sources, **{name: _text(rows, name, feed) for name in texts})
        for name, field in self._config.fields.items():
            if field.separator and name in rows.column_names and is_text(rows[name].type):
                rows = with_columns(rows, **{name: _split(whole(rows[name]), field.separator)})
        if "updated" in rows.column_names and feed.origin not in self._warned:
            self._check_dates(feed, whole(rows["updated"]))
        if "id" not in texts:
            return with_columns(rows, id=self._invented_ids(rows))
        if rows["id"].null_count:
            raise InputError(f"{feed.origin} has a row with no id: {_quoted(rows.filter(rows['id'].is_null()))}")
        return rows

    def _headers(self, feed: Feed, source: str, columns: list[str]) -> dict[str, str]:
        """The column for each field that is known or mapped."""
        own = self._config.source(source).columns
        listed = ", ".join(map(repr, columns[:60]))
        headers = {}
        for name, header in {**self._config.columns, **own}.items():
            if column := find_column(columns, [header]):
                headers[name] = column
            elif name in own and name != "source":
                raise InputError(f"{feed.origin} has no column {header!r} for {name}; its columns are {listed}")
        free = [column for column in columns if column not in headers.values()]
        headers |= columns_for(
            [name for name in (*KNOWN_FIELDS[1:], *self._config.fields) if name not in headers], free
        )
        if "name" not in headers:
            raise InputError(f"{feed.origin} has no column 'name'; map one of {listed} to it with --config")
        return headers

    def _check_dates(self, feed: Feed, updated: pa.Array) -> None:
        if text := first_unreadable(updated):
            self._warned.add(feed.origin)
            message = f"{feed.origin}: dates such as {text[:40]!r} count as oldest; write them as 2026-01-31"
            logging.getLogger("gpumatch").warning(message)

    def _invented_ids(self, rows: pa.Table) -> pa.Array:
        """Row numbers. They shift between snapshots, so lasting ids are made of the name and address instead."""
        if not self._lasting_ids:
            return self._occurrences(whole(rows["source"]))
        told = [name for name in ("source", "name", "address", "city") if name in rows.column_names]
        digests = spelled(row_digests(rows, told), "r")
        return pc.binary_join_element_wise(digests, self._occurrences(digests), "-")

    def _occurrences(self, kinds: pa.Array) -> pa.Array:
        """Counts the rows of each kind from 1, across calls."""
        found = self._kinds.add(kinds)
        order = np.argsort(found, kind="stable")
        before = np.pad(self._numbered, (0, len(self._kinds) - len(self._numbered)))
        self._numbered = before + np.bincount(found, minlength=len(before))
        numbers = np.empty(len(found), np.int64)
        numbers[order] = place_in_run(found[order])
        return pa.array(before[found] + numbers + 1).cast(pa.string())


def _fits(file: str, pattern: str) -> bool:
    return fnmatch(file, pattern) or fnmatch(file, f"*/{pattern}")


def _with_own_schema(piece: Piece) -> Piece:
    """Sources differ too much to be read as one table."""
    types = dict.fromkeys(piece.sources.values(), pa.string())
    types |= {field.name: plain_type(field.type) for field in piece.file_schema}
    return replace(piece, schema=pa.schema(types.items()), sources={name: name for name in types})


def _without_blank_rows(rows: pa.Table) -> pa.Table:
    if any(not column.null_count for column in rows.columns):
        return rows
    return rows.filter(reduce(pc.or_, (column.is_valid() for column in rows.columns)))


def _without_headers(rows: pa.Table) -> pa.Table:
    """Files that were joined end to end repeat theirs."""
    if rows.num_columns < 2 or not all(map(is_text, rows.schema.types)):
        return rows
    first, second = (pc.equal(rows[name], name) for name in rows.column_names[:2])
    is_header = pc.and_(first, second).fill_null(False)
    return rows.filter(pc.invert(is_header)) if pc.any(is_header).as_py() else rows


def _renamed(rows: pa.Table, headers: Mapping[str, str]) -> pa.Table:
    """A column whose name is needed becomes `<name>_input`, unless it is empty."""
    columns = {name: rows[header] for name, header in headers.items()}
    needed = {key(name) for name in (*headers, *ADDED_COLUMNS, "source", "id")}
    for name, column in zip(rows.column_names, rows.columns, strict=True):
        is_needed = key(name) in needed
        if name not in headers.values() and not (is_needed and column.null_count == len(column)):
            columns[f"{name}_input" if is_needed else name] = column
    return pa.table(columns)


def _text(rows: pa.Table, name: str, feed: Feed) -> pa.Array:
    column = whole(rows[name])
    try:
        if pa.types.is_floating(column.type):  # what a gap makes of whole numbers in pandas
            is_whole = pc.and_(pc.equal(pc.floor(column), column), pc.less(pc.abs(column), 2.0**63))
            numbers = pc.if_else(is_whole, column.cast(pa.int64(), safe=False).cast("string"), column.cast("string"))
            return pc.if_else(pc.is_nan(column), None, numbers)
        return column.cast(pa.string())
    except pa.ArrowException:
        raise InputError(f"{feed.origin}: {name} must be text, not {column.type}") from None


def _split(cells: pa.Array, separator: str) -> pa.Array:
    lists = pc.split_pattern(cells, separator)
    items = pc.utf8_trim_whitespace(lists.flatten())
    is_filled = pc.not_equal(items, "")
    owners = to_numpy(pc.list_parent_indices(lists).filter(is_filled))
    return lists_of(np.bincount(owners, minlength=len(cells)), items.filter(is_filled))


def _quoted(rows: pa.Table) -> str:
    """The first row, briefly."""
    return repr(", ".join(str(cell) for cell in rows.slice(0, 1).to_pylist()[0].values() if cell is not None)[:100])
