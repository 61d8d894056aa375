"""Text as lines, blocks and records that know their line numbers."""

import csv
import io
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

from gpumatch.errors import InputError
from gpumatch.files.locations import Location

MAX_ROW_CHARACTERS = 1_000_000

_TOO_LONG = f"is longer than the limit of {MAX_ROW_CHARACTERS:,} characters"
_QUOTED_LINES = 100
_UNDECODED = re.compile("[\udc80-\udcff]")


@dataclass(frozen=True)
class Dialect:
    separator: str
    """Empty when a row is one cell."""
    quoted: bool = True
    spaced: bool = False
    """Whether a space follows each separator."""

    @property
    def delimiter(self) -> str:
        """Parsers want one even for a single column: ASCII's unit separator is not part of any name."""
        return self.separator or "\x1f"


def read_lines(location: Location, encoding: str) -> Iterator[str]:
    with io.TextIOWrapper(location.stream(), encoding, errors="surrogateescape", newline="") as text:
        for number, line in enumerate(iter(lambda: text.readline(MAX_ROW_CHARACTERS + 1), ""), start=1):
            if len(line) > MAX_ROW_CHARACTERS:
                raise broken(location, number, _TOO_LONG)
            if not line.isascii() and _UNDECODED.search(line):
                problem = f"is not valid {encoding.removesuffix('-sig')}; name the file's encoding with --encoding"
                raise broken(location, number, problem)
            yield line


def read_blocks(location: Location, encoding: str, size: int, skip_lines: int = 0) -> Iterator[tuple[int, str]]:
    """Runs of whole lines, each with the number of its first. A run goes on for a while to close an open quote."""
    first = skip_lines + 1
    with io.TextIOWrapper(location.stream(), encoding, newline="") as text:
        for _ in range(skip_lines):
            text.readline()
        while block := text.read(size):
            parts, quotes = [block], block.count('"')
            while len(parts) == 1 or (quotes % 2 and len(parts) < _QUOTED_LINES):
                parts.append(text.readline(MAX_ROW_CHARACTERS + 1))
                quotes += parts[-1].count('"')
                if len(parts[-1]) > MAX_ROW_CHARACTERS:
                    raise broken(location, first + "".join(parts[:-1]).count("\n"), _TOO_LONG)
            block = "".join(parts)
            yield first, block
            first += block.count("\n")


def read_records(
    location: Location, encoding: str, dialect: Dialect, skip_lines: int = 0
) -> Iterator[tuple[range, list[str]]]:
    """Each record's line numbers and cells."""
    csv.field_size_limit(max(csv.field_size_limit(), MAX_ROW_CHARACTERS))
    consumed: list[str] = []
    first = skip_lines + 1

    def lines() -> Iterator[str]:
        for line in islice(read_lines(location, encoding), skip_lines, None):
            consumed.append(line)
            yield line

    def parse(source: Iterator[str], strict: bool) -> Iterator[list[str]]:
        return csv.reader(
            source,
            delimiter=dialect.delimiter,
            quoting=csv.QUOTE_MINIMAL if dialect.quoted else csv.QUOTE_NONE,
            skipinitialspace=dialect.spaced,
            strict=strict,
        )

    try:
        for cells in parse(lines(), strict=False):
            # A stray quote is harmless within a line, but across lines it swallows rows.
            if len(consumed) > 1 or (cells and cells[-1].endswith(("\n", "\r"))):
                next(parse(iter(consumed), strict=True))
            yield range(first, first + len(consumed)), cells
            first += len(consumed)
            consumed.clear()
    except csv.Error:
        raise broken(location, first, "has a quote that is not closed") from None


def broken(location: Location, line: int, problem: str) -> InputError:
    return InputError(f"{location.name}, line {line} {problem}")
