"""Reading the places' ledger from the catalog, and adding to it."""

import hashlib
import json
from collections.abc import Callable, Iterable, Sequence
from contextlib import AbstractContextManager
from dataclasses import asdict, dataclass, field, replace
from typing import Any

import numpy as np
import pyarrow as pa
import sqlalchemy as sa

from gpumatch.catalog.places import tables
from gpumatch.catalog.places.rulings import rulings_after
from gpumatch.compute.arrays import to_numpy
from gpumatch.compute.partitions import Runner
from gpumatch.compute.threads import in_threads
from gpumatch.errors import InputError, OutputError
from gpumatch.places.config import PlaceSettings
from gpumatch.places.ledger import TABLES, Ledger, amended, entries, normalized_schema
from gpumatch.places.matching import NORMALIZED_FORMAT
from gpumatch.places.record_store import RecordStore, packed, unpacked
from gpumatch.places.relinking import normalize_records
from gpumatch.places.rulings import PlaceRulings
from gpumatch.places.tables import conformed, rows_not_among

FORMAT = 2
"""Format 1 called `stored_rows` `shelved`, and its doubts had fewer columns."""
SEGMENT_ROWS = 200_000
OVERTAKEN = "another run of gpumatch places has started on this catalog, so this one changed nothing"

Transaction = Callable[[], AbstractContextManager[sa.Connection]]


@dataclass(frozen=True)
class LedgerSummary:
    format: int = FORMAT
    normalized_format: int = NORMALIZED_FORMAT
    version: int = 0
    sources: Sequence[str] = ()
    date_orders: dict[str, str] = field(default_factory=dict)
    stored_rows: int = 0
    """Rows in blocks, those of replaced and deleted records included."""
    # The rest is as the last batch run left it.
    run_version: int = 0
    """Places of a later version have not reached a run's files."""
    run_claim: str = ""
    config: dict[str, Any] = field(default_factory=dict)
    distinct_sources: bool = False
    matcher: str = ""
    published: str = ""
    """This tells the last whole places.parquet from any other."""
    is_published: bool = False
    """Whether the last batch run wrote that file, and not just its changes."""


@dataclass(frozen=True)
class StoredPlaces:
    """The catalog's places at one moment."""

    summary: LedgerSummary = field(default_factory=LedgerSummary)
    ledger: Ledger = field(default_factory=Ledger)
    rulings: PlaceRulings = field(default_factory=PlaceRulings)
    last_segment: int = 0
    last_ruling: int = 0


@dataclass
class CatalogRecordStore:
    reading: Transaction
    writing: Transaction
    added: list[int] = field(default_factory=list)

    def pack(self, table: pa.Table) -> pa.Buffer:
        return packed(table)

    def put(self, block: pa.Buffer) -> int:
        with self.writing() as connection:
            insert = tables.blocks.insert().returning(tables.blocks.c.id)
            self.added.append(connection.execute(insert, {"data": memoryview(block)}).scalar_one())
        return self.added[-1]

    def get(self, number: int) -> pa.Buffer:
        with self.reading() as connection:
            data = connection.scalar(sa.select(tables.blocks.c.data).where(tables.blocks.c.id == number))
        if data is None:
            raise OutputError(OVERTAKEN)
        return pa.py_buffer(data)


@dataclass
class LedgerChanges:
    """Changes to the ledger that are in the store, and no part of the catalog until they are committed."""

    store: RecordStore
    is_base: bool = False
    segments: list[dict[str, Any]] = field(default_factory=list)

    def keep(self, name: str, rows: pa.Table) -> None:
        pieces = [rows.slice(start, SEGMENT_ROWS) for start in range(0, len(rows), SEGMENT_ROWS)]
        for piece, block in zip(pieces, in_threads(packed, pieces), strict=True):
            self.segments.append(
                {"block": self.store.put(block), "name": name, "rows": len(piece), "is_base": self.is_base}
            )

    def commit(self, connection: sa.Connection, summary: LedgerSummary, ledger: Ledger) -> None:
        if self.segments:
            connection.execute(tables.segments.insert(), self.segments)
        orders = dict(ledger.date_orders)
        save_summary(connection, replace(summary, version=ledger.version, sources=ledger.sources, date_orders=orders))
        connection.execute(tables.head.update().values(fields=ledger.fields.serialize().to_pybytes()))


def matcher_of(settings: PlaceSettings) -> str:
    """Return a digest that changes when the same records might be matched differently."""
    model = settings.model
    digest = hashlib.sha256(repr((NORMALIZED_FORMAT, settings.distinct_sources, model.names, model.bias)).encode())
    digest.update(b"".join(part.tobytes() for part in (model.features, model.splits, model.leaves)))
    return digest.hexdigest()


def summary_of(text: str) -> LedgerSummary:
    """Read a stored summary of this format or an earlier one."""
    written = json.loads(text)
    if written["format"] > FORMAT:
        raise InputError(f"the catalog's places are in format {written['format']}, and this gpumatch reads {FORMAT}")
    if written["format"] == 1:
        written["stored_rows"] = written.pop("shelved")
    return LedgerSummary(**written | {"format": FORMAT})


def save_summary(connection: sa.Connection, summary: LedgerSummary) -> None:
    connection.execute(tables.head.update().values(summary=json.dumps(asdict(summary))))


def load(connection: sa.Connection, store: RecordStore, known: StoredPlaces | None = None) -> StoredPlaces:
    """Read the catalog's places. Given what was loaded before, this reads only what has been added since."""
    head = connection.execute(sa.select(tables.head.c.summary, tables.head.c.fields)).one()
    if head.summary is None:
        return StoredPlaces()
    summary = summary_of(head.summary)
    if known is None or known.summary.run_claim != summary.run_claim:
        known = StoredPlaces()
    elif known.summary.version == summary.version:
        return replace(known, summary=summary)

    query = sa.select(tables.segments).where(tables.segments.c.id > known.last_segment).order_by(tables.segments.c.id)
    segments = connection.execute(query).all()
    # What an older normalizer stored is of no use. Posts since then have stored the present format.
    must_normalize = summary.normalized_format != NORMALIZED_FORMAT and not known.summary.version
    ledger = replace(
        known.ledger,
        version=summary.version,
        sources=summary.sources,
        date_orders=summary.date_orders,
        fields=pa.ipc.read_schema(pa.py_buffer(head.fields)),
        **{
            name: _extended(getattr(known.ledger, name), store, [row for row in segments if row.name == name])
            for name in TABLES
            if name != "normalized" or not must_normalize
        },
    )
    if must_normalize:
        normalized = normalize_records(Runner(), ledger.records, ledger.fields, store)
        ledger = replace(ledger, normalized=entries(normalized_schema(), normalized))
    rulings, last_ruling = rulings_after(connection, known.last_ruling)
    return StoredPlaces(
        summary, ledger, known.rulings | rulings, segments[-1].id if segments else known.last_segment, last_ruling
    )


def _extended(table: pa.Table, store: RecordStore, segments: Sequence[Any]) -> pa.Table:
    """Return one of the ledger's tables with the rows of some more segments."""

    def rows_of(block: pa.Buffer) -> pa.Table:
        return conformed(unpacked(block), table.schema)

    def read(is_base: bool) -> Iterable[pa.Buffer]:
        return (store.get(segment.block) for segment in segments if segment.is_base == is_base)

    changes = _latest(pa.concat_tables([table.slice(0, 0), *in_threads(rows_of, read(False))]))
    changed = to_numpy(changes.column(0))

    def unchanged(block: pa.Buffer) -> pa.Table:
        return rows_not_among(rows_of(block), table.column_names[0], changed)

    return pa.concat_tables([*in_threads(unchanged, read(True)), amended(table, changes)])


def _latest(changes: pa.Table) -> pa.Table:
    """Return the last change to each key."""
    _, from_the_end = np.unique(to_numpy(changes.column(0))[::-1], return_index=True)
    is_latest = np.zeros(len(changes), bool)
    is_latest[len(changes) - 1 - from_the_end] = True
    return changes if is_latest.all() else changes.filter(is_latest)
