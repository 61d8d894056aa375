"""Records are kept in a store, in blocks, so that their many columns are never all in memory."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol, TypeAlias

import numpy as np
import pyarrow as pa

from gpumatch.compute.arrays import starts_run, to_numpy
from gpumatch.compute.threads import in_threads
from gpumatch.files.columns import key
from gpumatch.files.output import writing
from gpumatch.places.tables import conformed
from gpumatch_kernels.primitives import Array

BLOCK_ROWS = 1 << 13
"""A record's position is its block's number times this, plus its row."""
BYTES_IN_MEMORY = 1 << 28
"""A store with a file keeps this much in memory before it writes anything."""

Block: TypeAlias = pa.Table | pa.Buffer
"""A block holds some records, as they are or `packed`."""


class RecordStore(Protocol):
    """Holds blocks of records by number. Any thread may pack, and one at a time may put and get."""

    def pack(self, table: pa.Table) -> Block: ...

    def put(self, block: Block) -> int: ...

    def get(self, number: int) -> Block: ...


@dataclass
class LocalRecordStore:
    """Holds blocks in memory and, given a `path`, moves on to that file when they grow large."""

    path: Path | None = None
    name: str = ""
    """Errors call the file by this name."""
    blocks: list[pa.Table | tuple[int, int]] = field(default_factory=list)
    """This has each block, or else its start and size in the file."""
    bytes_held: int = 0

    def pack(self, table: pa.Table) -> Block:
        return table if self.path is None or self.bytes_held < BYTES_IN_MEMORY else packed(table)

    def put(self, block: Block) -> int:
        if isinstance(block, pa.Table):
            self.bytes_held += block.nbytes
            self.blocks.append(block)
        else:
            assert self.path is not None
            with writing(self.name), self.path.open("ab") as file:
                self.blocks.append((file.tell(), len(block)))
                file.write(block)
        return len(self.blocks) - 1

    def get(self, number: int) -> Block:
        if isinstance(held := self.blocks[number], pa.Table):
            return held
        with pa.OSFile(str(self.path)) as file:
            start, size = held
            file.seek(start)
            return file.read_buffer(size)


def packed(table: pa.Table) -> pa.Buffer:
    sink = pa.BufferOutputStream()
    options = pa.ipc.IpcWriteOptions(compression="lz4", use_threads=False)
    with pa.ipc.new_file(sink, table.schema, options=options) as writer:
        writer.write_table(table.combine_chunks())
    return sink.getvalue()


def unpacked(block: Block, columns: Collection[str] | None = None) -> pa.Table:
    """Return a block's records, with all of their columns or at least those whose `key` is asked for."""
    if isinstance(block, pa.Table):
        return block
    wanted = None
    if columns is not None:
        wanted = [at for at, name in enumerate(pa.ipc.open_file(block).schema.names) if key(name) in columns]
    options = pa.ipc.IpcReadOptions(included_fields=wanted, use_threads=False)
    return pa.ipc.open_file(block, options=options).read_all()


def fetch(
    store: RecordStore, records: pa.Table, schema: pa.Schema, rows_at_once: int
) -> Iterator[tuple[pa.Table, pa.Table]]:
    """Yield batches of the records with their cells in the schema's columns, in the store's order."""
    positions, columns = to_numpy(records["position"]), set(map(key, schema.names))
    if (np.diff(positions) < 0).any():
        records, positions = records.take(np.argsort(positions)), np.sort(positions)

    def cells_of(wanted: tuple[Block, Array]) -> pa.Table:
        block, rows = unpacked(wanted[0], columns), wanted[1]
        return conformed(block if len(rows) == len(block) else block.take(rows), schema)

    for start in range(0, len(records), rows_at_once):
        blocks, rows = np.divmod(positions[start : start + rows_at_once], BLOCK_ROWS)
        firsts = np.flatnonzero(starts_run(blocks))
        by_block = zip(map(store.get, blocks[firsts].tolist()), np.split(rows, firsts[1:]), strict=True)
        yield records.slice(start, rows_at_once), pa.concat_tables(in_threads(cells_of, by_block))
