"""A register that is saved with its word counts and sorted postings, so that a query reads only what it needs."""

import base64
import hashlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache, lru_cache
from itertools import pairwise
from operator import attrgetter
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from gpumatch.compute.arrays import offsets_of, starts_run
from gpumatch.compute.device import CPU, Device
from gpumatch.compute.partitions import Parts
from gpumatch.compute.text import Text
from gpumatch.compute.words import Words
from gpumatch.errors import InputError
from gpumatch.files.locations import reading
from gpumatch.names.array_file import ArrayFile, ArrayWriter
from gpumatch.names.distinct import DistinctNames, NamePartition, read_normalized
from gpumatch.names.joining import MARGIN, BestMatches, Decider, best_matches, window_for
from gpumatch.names.neighbours import POSTED, Postings
from gpumatch.names.normalizer import DATA, NormalNames
from gpumatch.names.numbered import Numbered, wanted_rows
from gpumatch.names.register import Register
from gpumatch.names.word_counts import RegisterWords, SlotCounts, word_slots
from gpumatch_kernels.names.neighbours import PostingBuffers
from gpumatch_kernels.primitives import Array

MAGIC, FORMAT = b"gpumatch index ", 1
SEARCH_VERSION = 2
"""Goes up when the code gives a name other words or postings. The rows of an older index can still be read."""
ROWS_PER_BATCH = 256
"""The register's own columns are kept as Arrow record batches of at most so many rows."""
PER_ROW: dict[str, Any] = {
    "normal.form": np.int16,
    "normal.asides": np.int64,
    "block": np.int64,
    "size": np.int64,
    "spelling": np.int64,
    "input_row": np.int64,
}


def is_index(path: str | Path) -> bool:
    """Tell whether a path is a local file that starts as an index does."""
    try:
        if not Path(path).is_file():  # reading a pipe would use up its first bytes
            return False
        with Path(path).open("rb") as file:
            return file.read(len(MAGIC)) == MAGIC
    except OSError:
        return False


def write_index(
    sink: pa.NativeFile, register: Register, tables: Numbered[pa.Table], column: str, block: str | None
) -> None:
    """Write a register, whose names are in a column of some tables. One partition at a time comes to this process."""
    runner, writer = register.runner, ArrayWriter(sink, b"%s%d\n" % (MAGIC, FORMAT))

    def each(function: Callable[..., Any], parts: Parts[Any], *arguments: Any) -> Iterator[Any]:
        return (runner.fetch(runner.map(function, Parts([handle]), *arguments))[0] for handle in parts.handles)

    for field, dtype in POSTED.items():
        writer.add(f"postings.{field}", each(_posted, register.postings, field), dtype)
    for field, dtype in PER_ROW.items():
        writer.add(field, each(_of_each_row, register.names.parts, field), dtype)
    writer.add_text("words", each(_of_each_row, register.names.parts, "normal.words"))
    writer.add("counts", [register.words.slots.to(CPU).count], np.int32)
    writer.add_text("batches", each(_serialized, tables.parts))
    starts = [np.arange(start, stop, ROWS_PER_BATCH) for start, stop in pairwise(tables.bounds)]
    writer.add("first_rows", [*starts, np.array([tables.count])], np.int64)
    schema = next(each(getattr, tables.parts, "schema")).serialize()
    facts = {"rows": tables.count, "names": register.words.size, "column": column, "block": block}
    writer.finish(facts | {"schema": base64.b64encode(schema).decode(), "search": _search_digest()})


@dataclass(frozen=True)
class _SavedWords(RegisterWords):
    file: ArrayFile

    def counts_of(self, words: Words) -> Array:
        device = words.text.device
        return device.xp.asarray(self.file.take("counts", device.to_host(word_slots(words, len(self.slots)))))  # type: ignore[no-any-return]


class SavedRegister:
    """An open index. Its postings are read on the host, and its candidates compared on any device."""

    def __init__(self, path: Path) -> None:
        with reading(str(path)):
            with path.open("rb") as opened:
                first_line = opened.readline(len(MAGIC) + 10)
            if not first_line.startswith(MAGIC):
                raise InputError(f"{path} is not an index; `gpumatch index` makes one")
            if first_line != b"%s%d\n" % (MAGIC, FORMAT):
                raise InputError(f"{path} is not an index of format {FORMAT}; it may be from a later gpumatch")
            self.path, self._file = path.absolute(), ArrayFile(path)
        facts, arrays = self._file.facts, self._file.unchecked
        self.row_count: int = facts["rows"]
        self.column: str = facts["column"]
        self.block: str | None = facts["block"]
        self.schema = pa.ipc.read_schema(pa.py_buffer(base64.b64decode(facts["schema"])))
        self.words = _SavedWords(facts["names"], SlotCounts(arrays("counts"), device=CPU), self._file)
        self._postings = Postings(PostingBuffers(*(arrays(f"postings.{field}") for field in POSTED)), device=CPU)
        self._first_rows = self._file.take("first_rows", np.arange(len(arrays("first_rows"))))
        if len(set(map(len, self._postings.buffers))) > 1:
            raise self._file.damage()

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickle only the path, so that a worker opens the file for itself."""
        return _reopened, (self.path, self.fingerprint())

    def fingerprint(self) -> str:
        return f"{self.row_count} {self._file.checksum}"

    def rows(self, rows: Array) -> pa.Table:
        """Return some of the register's own rows. Their numbers must be in rising order."""
        batches = np.searchsorted(self._first_rows, rows, side="right") - 1
        is_first = starts_run(batches)
        stored = self._file.take_text("batches", batches[is_first])
        data, bounds = pa.py_buffer(stored.data), stored.offsets.tolist()
        read = [pa.ipc.read_record_batch(data[start:stop], self.schema) for start, stop in pairwise(bounds)]
        starts = offsets_of(np.array([len(batch) for batch in read], np.int64))[is_first.cumsum() - 1]
        return pa.Table.from_batches(read, self.schema).take(starts + rows - self._first_rows[batches])

    def best_matches(self, table: pa.Table, decider: Decider, device: Device) -> BestMatches:
        """Return the best match of each row in a table of names, as `join_names` would."""
        if self._file.facts["search"] != _search_digest():
            raise InputError(
                f"{self.path} is from another version; renew it with `gpumatch index {self.path} -o {self.path}`"
            )
        part, window = read_normalized(table, 0, device), window_for(self.words.size)
        probes = Postings.of(part.queries(), self.words).to(CPU)
        # A search of damaged keys can only end wrongly beside one of them, and so within a window that is checked.
        positions = self._postings.locate(probes)
        starts = np.maximum(positions - window.reach, 0)
        stops = np.minimum(positions + window.reach + 1, len(self._postings))
        for field in POSTED:
            self._file.check(f"postings.{field}", starts, stops)
        pairs = self._postings.beside(probes, window, positions).near_the_closest(MARGIN)
        found = self._names(wanted_rows(pairs, "row"))
        return best_matches(part, found.to(device), pairs.to(device), self.words, decider)

    def _names(self, rows: Array) -> DistinctNames:
        form, asides, *others = (self._file.take(field, rows) for field in PER_ROW)
        normal = NormalNames(self._file.take_text("words", rows), form, asides, device=CPU)
        return DistinctNames(rows, normal, *others, device=CPU)


@lru_cache(4)
def _reopened(path: Path, fingerprint: str) -> SavedRegister:
    saved = SavedRegister(path)
    if saved.fingerprint() != fingerprint:
        raise InputError(f"{path} has changed since it was opened")
    return saved


@cache
def _search_digest() -> str:
    """Return a digest of all that a name's stored words and postings depend on."""
    lists = (DATA / f"{name}.txt" for name in ("abbreviations", "connectives", "legal_forms", "numbers", "word_kinds"))
    entries = [line for path in lists for line in path.read_text("utf-8").splitlines() if not line.startswith("# ")]
    return hashlib.sha256(repr([SEARCH_VERSION, entries]).encode()).hexdigest()[:16]


def _posted(postings: Postings, field: str) -> Array:
    return postings.device.to_host(getattr(postings.buffers, field))


def _of_each_row(part: NamePartition, field: str) -> Any:
    column = attrgetter(field)(part.names).take(part.rows.name)
    return column.to(CPU) if isinstance(column, Text) else part.rows.device.to_host(column)


def _serialized(table: pa.Table) -> Text:
    """Return each batch of a table's rows as one string of bytes."""
    slices = (table.slice(start, ROWS_PER_BATCH).combine_chunks() for start in range(0, len(table), ROWS_PER_BATCH))
    batches = [some.to_batches()[0].serialize() for some in slices]
    return Text(offsets_of(np.array(list(map(len, batches)), np.int64)), np.frombuffer(b"".join(batches), np.uint8))
