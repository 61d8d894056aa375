"""A text file as numbered lines."""

import csv
import io
import logging
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from statistics import mode
from typing import Final

import pyarrow as pa

from gpumatch.errors import InputError
from gpumatch.files.formats import not_a_table
from gpumatch.files.locations import InputFile

logger = logging.getLogger(__name__)

BLOCK_CHARACTERS = MAX_LINE_CHARACTERS = 4_000_000
NUMBER_OR_DATE = re.compile(r"\W*\d[\d\W]*")
SAMPLED_CHARACTERS = 1 << 13
ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"]
ENCODINGS += ["cp1252", "cp1250", "cp1251", "cp932", "cp949", "gb18030", "big5hkscs"]
LEAST_CONFIDENCE = 0.05  # a few accents fit every code page, and the Western one is the most common


@dataclass(frozen=True)
class Dialect:
    separator: str
    """Empty when a row is one cell."""
    quoted: bool = True
    spaced: bool = False
    """Whether a space follows each separator."""

    @property
    def delimiter(self) -> str:
        """Return the separator, or for a single column one that is part of no name, since parsers need one."""
        return self.separator or "\x1f"

    def reader(self, lines: Iterable[str], strict: bool = False) -> Iterator[list[str]]:
        csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE_CHARACTERS))
        quoting: Final = csv.QUOTE_MINIMAL if self.quoted else csv.QUOTE_NONE
        return csv.reader(lines, delimiter=self.delimiter, quoting=quoting, skipinitialspace=self.spaced, strict=strict)

    def cells_of(self, line: str) -> list[str]:
        """Return the cells of a line that is a row by itself. Quotes that do not pair up are part of its text."""
        try:
            return next(self.reader([line], strict=True))
        except csv.Error:
            return line.rstrip("\r\n").split(self.delimiter)


class Lines:
    """An open text file, read in runs of whole lines."""

    def __init__(self, name: str, text: io.TextIOWrapper) -> None:
        self._name, self._text = name, text
        self.number = 1
        """The number of the next line."""

    def read(self, size: int = 0) -> str:
        """Read so many characters and the rest of their last line; by default, one line."""
        block = self._text.read(size)
        room = MAX_LINE_CHARACTERS - (len(block) - 1 - max(block.rfind("\n"), block.rfind("\r")))
        rest = self._text.readline(room + 1)
        if len(rest) > room:
            problem = f"is longer than the limit of {MAX_LINE_CHARACTERS:,} characters"
            raise self.broken(self.number + _line_ends(block), problem)
        block += rest
        try:
            if not block.isascii():
                block.encode()  # which fails at the first byte that could not be decoded
        except UnicodeEncodeError as error:
            problem = f"is not valid {self._text.encoding}; name the file's encoding with --encoding, such as cp1252"
            raise self.broken(self.number + _line_ends(block[: error.start]), problem) from None
        if self.number == 1:
            block = block.removeprefix("\ufeff")
        self.number += _line_ends(block)
        return block

    def blocks(self) -> Iterator[tuple[int, str]]:
        """Yield the rest of the file in large runs, each with the number of its first line."""
        while (numbered := (self.number, self.read(BLOCK_CHARACTERS)))[1]:
            yield numbered

    def records(self, first: int, block: str, dialect: Dialect) -> Iterator[tuple[range, list[str]]]:
        """Yield the line numbers and cells of each record in the block just read. The last may reach beyond it."""
        pending = io.StringIO(block, newline="")
        taken: list[str] = []

        def lines() -> Iterator[str]:
            while line := pending.readline() or (self.read() if taken else ""):
                taken.append(line)
                yield line

        try:
            for cells in dialect.reader(lines()):
                # A stray quote is harmless within a line, but across lines it swallows rows.
                if len(taken) == 1 and not (cells and cells[-1].endswith(("\n", "\r"))):
                    yield range(first, first + 1), cells
                elif dialect.separator == "\t" and _are_rows(taken, block, dialect):
                    for number, line in enumerate(taken, first):
                        yield range(number, number + 1), dialect.cells_of(line)
                elif len(taken) > 2 and _share_numbers(taken, dialect) and _are_rows(taken, block, dialect):
                    problem = f"opens a quote that takes in the next {len(taken) - 1} lines, which look like rows"
                    raise self.broken(first, f"{problem}; double a quote that is part of a name")
                else:
                    next(dialect.reader(taken, strict=True))
                    yield range(first, first + len(taken)), cells
                first += len(taken)
                taken.clear()
        except csv.Error:
            raise self.broken(first, "has a quote that is not closed") from None

    def broken(self, line: int, problem: str) -> InputError:
        return InputError(f"{self._name}, line {line} {problem}")


def _are_rows(lines: list[str], block: str, dialect: Dialect) -> bool:
    """Tell whether the lines of one quoted record mostly have as many cells each as the block's usual line."""
    usual = mode(line.count(dialect.delimiter) for line in block[:SAMPLED_CHARACTERS].splitlines())
    is_full = [line.count(dialect.delimiter) == usual for line in lines]
    return usual > 0 and is_full[0] and 3 * sum(is_full) > 2 * len(lines)


def _share_numbers(lines: list[str], dialect: Dialect) -> bool:
    """Tell whether the lines all hold a number or a date in one column, as rows do and the lines of a note do not."""
    columns = zip(*(line.split(dialect.delimiter) for line in lines), strict=False)
    return any(all(map(NUMBER_OR_DATE.fullmatch, column)) for column in columns)


@contextmanager
def open_lines(
    location: InputFile, encoding: str, skip: int = 0, start: int = 0, stop: int | None = None, first_line: int = 1
) -> Iterator[Lines]:
    """Open a file after its first `skip` lines. With `stop`, only those bytes of an uncompressed file are read."""
    stream = location.stream() if stop is None else location.open().get_stream(start, stop - start)
    with io.TextIOWrapper(stream, encoding, errors="surrogateescape", newline="") as text:
        lines = Lines(location.name, text)
        lines.number = first_line
        while lines.number <= skip and lines.read():
            pass
        yield lines


def detect_encoding(location: InputFile) -> str:
    """Return the encoding of the first block that is not plain ASCII, since a file's first accent can come late."""
    with location.stream() as stream:
        blocks = iter(lambda: stream.read(BLOCK_CHARACTERS), b"")
        block = next((block for block in blocks if not block.isascii() or b"\0" in block), None)
        if block is None:
            return "utf-8"
        block += stream.read(1024)  # the rest of a character that the block cuts
    import chardet

    guess = chardet.detect(block, max_bytes=len(block), include_encodings=ENCODINGS)
    if guess["encoding"] is None:
        raise not_a_table(location.name)
    encoding = guess["encoding"].lower() if guess["confidence"] >= LEAST_CONFIDENCE else "cp1252"
    if not encoding.startswith("utf"):
        logger.warning("%s is not UTF-8; read it as %s (--encoding sets another)", location.name, encoding)
    return encoding


def as_stream(block: str) -> pa.BufferReader:
    """Return a copy that Arrow owns. If its threads had to let go of Python's bytes, a program could hang on exit."""
    copy = pa.BufferOutputStream()
    copy.write(block.encode())
    return pa.BufferReader(copy.getvalue())


def _line_ends(text: str) -> int:
    return text.count("\n") or text.count("\r")
