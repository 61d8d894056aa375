"""Outputs that appear whole or not at all."""

import re
import secrets
import shutil
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa

from gpumatch.errors import GpumatchError, OutputError
from gpumatch.files.locations import filesystem_of, is_url, reason
from gpumatch.files.writers import Write, Writer, parquet_writer

DRAFT = re.compile(r"\.gpumatch-\w+\.partial")


class Output(ABC):
    name: str
    is_partitioned = False
    parquet_draft: str | None = None
    """For one local Parquet file, where a writer of its own, such as cuDF, may write it in place of `write`."""

    @abstractmethod
    def write(self, table: pa.Table) -> None:
        """Add rows. The first table, which may be empty, fixes the columns."""

    def part(self, number: int) -> "Part":
        """Return a file of a partitioned output. Rows are in the order of the numbers, which may have gaps."""
        raise OutputError(f"{self.name} is one file; end the path in / for a folder that workers write in parallel")


@dataclass(frozen=True)
class Part:
    """One file of a partitioned output. Any process that sees the folder can write it, also a second time."""

    name: str
    path: str
    """Where the finished part belongs, for a writer of its own such as cuDF."""

    def open(self) -> AbstractContextManager[Output]:
        return open_file(self.name, self.path, parquet_writer)


class StreamOutput(Output):
    """Encodes each table on another thread while the caller makes the next, so errors come one call late."""

    def __init__(self, name: str, thread: ThreadPoolExecutor, start: Callable[[pa.Schema], Write]) -> None:
        self.name, self._thread, self._start = name, thread, start
        self._write: Write | None = None
        self._pending: Future[object] | None = None

    def write(self, table: pa.Table) -> None:
        with writing(self.name):
            self.wait()
            self._write = self._write or self._start(table.schema)
        self._pending = self._thread.submit(self._write, table) if len(table) else None

    def wait(self) -> None:
        if self._pending:
            self._pending.result()


@contextmanager
def open_stream(name: str, sink: pa.NativeFile, writer: Writer) -> Iterator[Output]:
    """Open an output that encodes its tables to a stream."""
    with ExitStack() as started, ThreadPoolExecutor(1, "gpumatch-output") as thread:
        output = StreamOutput(name, thread, lambda schema: started.enter_context(writer(sink, schema)))
        yield output
        with writing(name):
            output.wait()
            started.close()
            sink.flush()


@contextmanager
def open_file(name: str, target: str, writer: Writer, compression: str | None = None) -> Iterator[Output]:
    """Open an output that takes the target's place if all goes well. Messages call it `name`."""
    draft = draft_name()
    with replacing(name, target, compression, draft) as sink, open_stream(name, sink, writer) as output:
        if writer is parquet_writer and not is_url(target):
            output.parquet_draft = str(Path(target).with_name(draft))
        yield output


@contextmanager
def replacing(name: str, target: str, compression: str | None = None, draft: str = "") -> Iterator[pa.NativeFile]:
    """Open a stream to a hidden file, which takes the target's place if all goes well."""
    filesystem, path = filesystem_of(target)
    draft = f"{path.rpartition('/')[0]}/{draft or draft_name()}"
    with writing(name):
        sink = filesystem.open_output_stream(draft, compression=compression)
    try:
        if not is_url(target):
            with suppress(OSError):  # a private file stays private
                shutil.copymode(path, draft)
        yield sink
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
    """Turn whatever a file system or an encoder raises into an error that names the output."""
    try:
        yield
    except (GpumatchError, MemoryError, BrokenPipeError):
        raise
    except Exception as error:
        raise OutputError(f"cannot write {name}: {reason(error)}") from error
