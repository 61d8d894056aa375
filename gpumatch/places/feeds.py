"""The files and tables that records are read from, each with the source that it stands for."""

from collections import Counter
from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace
from fnmatch import fnmatch
from pathlib import PurePath

import pyarrow as pa

from gpumatch.files import Inputs, Piece
from gpumatch.files.columns import plain_schema, plain_type
from gpumatch.places.config import Config
from gpumatch.places.tables import conformed


@dataclass(frozen=True)
class Feed:
    """The rows of one file or table."""

    origin: str
    """Messages call the feed by this name."""
    source: str
    """This is its rows' source, unless a column gives that."""
    schema: pa.Schema
    batches: Iterable[pa.Table]


def feeds_of_files(inputs: Inputs, config: Config, known_sources: Collection[str] = ()) -> list[Feed]:
    """Return a feed for each file. Files of one name are told apart by their paths, in later runs too."""
    by_file: dict[str, list[Piece]] = {}
    for piece in inputs.pieces:
        by_file.setdefault(piece.location.name, []).append(_with_own_schema(piece))
    stems = {file: PurePath(file.removesuffix(".gz").removesuffix(".zst")).stem for file in by_file}
    uses = Counter(stems.values())

    def source_of(file: str) -> str:
        named = (name for name, source in config.sources.items() if fnmatch(f"/{file}", f"*/{source.files or ''}"))
        return next(named, file if uses[stems[file]] > 1 or file in known_sources else stems[file])

    return [
        Feed(file, source_of(file), pieces[0].schema, (batch for piece in pieces for batch in piece.batches()))
        for file, pieces in by_file.items()
    ]


def feed_of_table(source: str, table: pa.Table) -> Feed:
    schema = plain_schema(table.schema)
    return Feed(source, source, schema, (conformed(pa.table(batch), schema) for batch in table.to_batches(1 << 16)))


def _with_own_schema(piece: Piece) -> Piece:
    """Return the piece with its own file's columns, since sources differ too much to be read as one table."""
    types = dict.fromkeys(piece.sources.values(), pa.string())
    types |= {field.name: plain_type(field.type) for field in piece.file_schema}
    return replace(piece, schema=pa.schema(types.items()), sources={name: name for name in types})
