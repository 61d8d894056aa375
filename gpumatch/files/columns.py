"""Columns by name: which one holds the names, and how those of several tables line up."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache

import pyarrow as pa
import pyarrow.compute as pc

from gpumatch.errors import InputError

# Headers of the column of names, best first. Two from the same line are a tie that the user must settle.
NAME_HEADERS = (
    "unified descriptor, descriptor, raw descriptor, "
    "merchant descriptor, statement descriptor, transaction descriptor, card descriptor",
    "merchant name, card acceptor name, supplier name, vendor name, payee name, counterparty name",
    "merchant, supplier, vendor, payee, counterparty, beneficiary, händler, commerçant, comercio, estabelecimento, "
    "empfänger, zahlungsempfänger, zahlungsempfänger in, auftraggeber empfänger, begünstigter zahlungspflichtiger, "
    "name zahlungsbeteiligter, beguenstigter zahlungspflichtiger, naam tegenpartij, counter party, partner name",
    "company name, business name, legal name, place name, store name, organization name, organisation name",
    "transaction description, original description, raw description, merchant description",
    "name, names, description, narrative, naam, nom, nombre, nome, libellé, beschreibung, omschrijving, "
    "naam omschrijving, descripción, descrição, descrizione, concepto, "
    "histórico, beskrivning, beskrivelse",
    "company, business, details, transaction details, narration, particulars, buchungstext, verwendungszweck",
)
NOTES = b"gpumatch"
"""The key of the metadata that passes from an input's schema to a Parquet or Arrow output."""
_ID_OR_DATE = re.compile(r"(^|[\W_])(id|date)$", re.IGNORECASE)
_CODE = r"^\s*[A-Za-z]{0,4}[-_]?\d[\d\s./-]*$"
SAMPLED_ROWS = 200


class CellError(InputError):
    """A value that cannot be used. On its way out of `open_inputs`, it gets its file and line."""

    def __init__(self, column: str, text: str, problem: str) -> None:
        super().__init__(column, text, problem)  # as `args`, they survive the trip from a worker
        self.column, self.text, self.problem = column, text, problem

    def __str__(self) -> str:
        return f"{self.text[:60]!r} in column {self.column!r} {self.problem}"

    @classmethod
    def check(cls, column: str, values: pa.Array, is_bad: pa.Array, problem: str) -> None:
        """Refuse the first bad value, if there is one."""
        if pc.any(is_bad).as_py():
            raise cls(column, values.filter(is_bad)[:1].cast(pa.string())[0].as_py(), problem)


@lru_cache(maxsize=1 << 14)
def key(header: str) -> str:
    """Return a header without its case, accents, spaces and punctuation."""
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKD", header).casefold()) or header.strip()


_RANK_BY_KEY = {key(header): rank for rank, line in enumerate(NAME_HEADERS) for header in line.split(",")}


def name_rank(header: str) -> int | None:
    """Return the line of NAME_HEADERS that has a header."""
    return _RANK_BY_KEY.get(key(header))


def is_name_header(header: str, requested: str | None = None) -> bool:
    return key(header) in _RANK_BY_KEY or (requested is not None and key(header) == key(requested))


def find_column(columns: Sequence[str], candidates: Iterable[str]) -> str | None:
    """Return the column for the first candidate that has one. An exact spelling wins over another case."""
    for candidate in candidates:
        alike = [column for column in columns if key(column) == key(candidate)]
        if alike:
            return candidate if candidate in alike else alike[0]
    return None


def name_column(schema: pa.Schema, requested: str | None, source: str) -> str:
    """Return the requested column, or else the one that obviously holds the names."""
    listed = ", ".join(map(repr, schema.names[:60])) + (", ..." if len(schema) > 60 else "")
    if requested is not None:
        if (column := find_column(schema.names, [requested])) is None:
            raise InputError(f"{source} has no column {requested!r}; the columns are {listed}")
        return column
    if all(map(pa.types.is_nested, schema.types)):
        raise InputError(f"{source} has no column of plain values; give each row a line or record of its own")
    ranks = {column: _RANK_BY_KEY[key(column)] for column in schema.names if key(column) in _RANK_BY_KEY}
    # A vendor's number is no name, however its column is headed.
    ranks = {column: rank for column, rank in ranks.items() if is_text(schema.field(column).type)} or ranks
    best = [column for column, rank in ranks.items() if rank == min(ranks.values())]
    texts = [field.name for field in schema if is_text(field.type) and not _ID_OR_DATE.search(field.name)]
    candidates = best or texts
    if len(candidates) == 1:
        return str(candidates[0])
    raise InputError(f"cannot tell which column of {source} holds the names; pass --column with one of {listed}")


def without_codes(schema: pa.Schema, head: Callable[[int], pa.Table]) -> pa.Schema:
    """Return a schema for `name_column`, in which a column of codes such as 101 or V-102 does not count as text.

    `head` gives so many first rows. It is called only if several headers could be that of the names.
    """
    rivals = [field.name for field in schema if name_rank(field.name) is not None and is_text(field.type)]
    if len(rivals) < 2:
        return schema
    rows = head(SAMPLED_ROWS)
    codes = {name for name in rivals if name in rows.column_names and _are_codes(rows[name].cast(pa.string()))}
    return pa.schema([field.with_type(pa.null()) if field.name in codes else field for field in schema])


def _are_codes(cells: pa.ChunkedArray) -> bool:
    filled = cells.filter(pc.not_equal(pc.utf8_trim_whitespace(cells), ""))
    return bool(pc.all(pc.match_substring_regex(filled, _CODE)).as_py())


def is_text(type_: pa.DataType) -> bool:
    return bool(pa.types.is_string(type_) or pa.types.is_large_string(type_))


def plain_type(type_: pa.DataType) -> pa.DataType:
    """Return the type without the encodings that only say how values lie in memory."""
    if pa.types.is_dictionary(type_):
        return plain_type(type_.value_type)
    return {pa.string_view(): pa.string(), pa.binary_view(): pa.binary()}.get(type_, type_)


def plain_schema(schema: pa.Schema) -> pa.Schema:
    return pa.schema([(field.name, plain_type(field.type)) for field in schema], notes_of(schema))


def notes_of(schema: pa.Schema) -> dict[bytes, bytes] | None:
    """Return a schema's metadata without that of other libraries, which would not fit more columns."""
    return {NOTES: schema.metadata[NOTES]} if NOTES in (schema.metadata or {}) else None


def unify(schemas: Iterable[pa.Schema]) -> tuple[pa.Schema, list[dict[str, str]]]:
    """Return one schema for several tables, and for each table its own name for each column that it has."""
    types: dict[str, pa.DataType] = {}
    sources = []
    for schema in schemas:
        present = set(schema.names)
        unclaimed = {key(column): column for column in types if column not in present}
        source = {}
        for field in schema:
            column = field.name if field.name in types else unclaimed.pop(key(field.name), field.name)
            types[column] = common_type(types.get(column, pa.null()), plain_type(field.type))
            source[column] = field.name
        sources.append(source)
    return pa.schema(types.items()), sources


def common_type(first: pa.DataType, second: pa.DataType) -> pa.DataType:
    """Return a type that holds the values of both, which is text if no other does."""
    if first == second:
        return first
    try:
        schemas = [pa.schema([("column", type_)]) for type_ in (first, second)]
        return pa.unify_schemas(schemas, promote_options="permissive").field(0).type
    except (pa.ArrowTypeError, pa.ArrowInvalid):
        return pa.string()


def side_by_side(rows: pa.Table, added: pa.Table) -> pa.Table:
    """Return the rows with another table's columns on their right. A column in the way is renamed."""
    names = names_beside(rows.column_names, added.column_names)
    return pa.Table.from_arrays(
        rows.columns + added.columns, names=names + added.column_names, metadata=notes_of(rows.schema)
    )


def names_beside(columns: Sequence[str], added: Sequence[str]) -> list[str]:
    """Return what a user's columns are called beside added ones. One whose name is needed becomes `<name>_input`."""
    # Spreadsheets and SQL engines do not tell names apart by case.
    ours = {name.casefold() for name in added}
    taken = ours | {name.casefold() for name in columns}
    names = []
    for name in columns:
        if name.casefold() in ours:
            while name.casefold() in taken:
                name += "_input"
            taken.add(name.casefold())
        names.append(name)
    return names
