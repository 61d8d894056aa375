"""Outputs that appear whole or not at all."""

import secrets
import shutil
import sys
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass

import pyarrow as pa
import pyarrow.fs

from gpumatch.errors import GpumatchError, OutputError
from gpumatch.files.locations import filesystem_of, is_url, reason
from gpumatch.files.writers import CsvWriter, ParquetWriter, Writer


class Output(ABC):
    name: str
    is_partitioned = False

    @abstractmethod
    def write(self, table: pa.Table) -> None:
        """Add rows. The first table, which may be empty, fixes the columns."""

    def part(self, number: int) -> "Part":
        """A file of a partitioned output. Rows are in the order of the numbers, which may have gaps."""
        raise OutputError(f"{self.name} is one file; end the path in / for a folder that workers write in parallel")


@dataclass(frozen=True)
class Part:
    """One file of a partitioned output. Any process that sees the folder can write it, also a second time."""

    name: str
    path: str
    """Where the finished part belongs, for a writer of its own such as cuDF."""

    def open(self) -> AbstractContextManager[Output]:
        return open_file(self.name, self.path, ParquetWriter)


class StreamOutput(Output):
    """Encodes each table on another thread while the caller makes the next, so errors come one call late."""

    def __init__(self, name: str, sink: pa.NativeFile, kind: type[Writer], ours: Collection[str]) -> None:
        self.name = name
        self._sink, self._kind, self._ours = sink, kind, ours
        self._writer: Writer | None = None
        self._thread = ThreadPoolExecutor(1, "gpumatch-output")
        self._pending: Future[None] | None = None

    def write(self, table: pa.Table) -> None:
        self._wait()
        with writing(self.name):
            self._writer = self._writer or self._kind(self._sink, table.schema, self._ours)
        self._pending = self._thread.submit(self._writer.write, table)

    def _wait(self) -> None:
        with writing(self.name):
            if self._pending:
                self._pending.result()

    @contextmanager
    def finishing(self) -> Iterator[Output]:
        try:
            with self._thread:
                yield self
                self._wait()
            with writing(self.name):
                if self._writer:
                    self._writer.finish()
        except BaseException:
            if self._writer:
                self._writer.abandon()
            raise


@contextmanager
def open_standard_output(ours: Collection[str]) -> Iterator[Output]:
    sink = pa.PythonFile(_Unclosed(), mode="w")
    with StreamOutput("standard output", sink, CsvWriter, ours).finishing() as output:
        yield output


class _Unclosed:
    """Standard output, safe from a sink that closes what it wraps."""

    closed = False

    def write(self, data: bytes) -> None:
        sys.stdout.buffer.write(data)
        sys.stdout.buffer.flush()

    def close(self) -> None:
        pass


@contextmanager
def open_file(
    name: str, target: str, kind: type[Writer], compression: str | None = None, ours: Collection[str] = ()
) -> Iterator[Output]:
    filesystem, path = filesystem_of(target)
    draft = f"{path.rpartition('/')[0]}/{draft_name()}"
    with writing(name):
        sink = filesystem.open_output_stream(draft, compression=compression)
    try:
        if not is_url(target):
            with suppress(OSError):  # a private file stays private
                shutil.copymode(path, draft)
        with StreamOutput(name, sink, kind, ours).finishing() as output:
            yield output
        with writing(name):
            sink.close()
            filesystem.move(draft, path)
    except BaseException:
        with suppress(OSError):
            sink.close()
        with suppress(OSError):
            filesystem.delete_file(draft)
        raise


def draft_name() -> str:
    return f".gpumatch-{secrets.token_hex(6)}.partial"


@contextmanager
def writing(name: str) -> Iterator[None]:
    try:
        yield
    except (GpumatchError, MemoryError, BrokenPipeError):
        raise
    except Exception as error:
        raise OutputError(f"cannot write {name}: {reason(error)}") from error
