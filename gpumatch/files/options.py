"""What a user can say about a file that does not explain itself."""

import io
from dataclasses import dataclass

from gpumatch.errors import InputError

SEPARATOR_WORDS = {"tab": "\t", "\\t": "\t", "none": ""}


@dataclass(frozen=True)
class ReadOptions:
    """Each field is the command-line option of the same name. None means "find out"."""

    column: str | None = None
    """The column of names. Knowing it helps to find the header and the sheet."""
    separator: str | None = None
    """One character, "tab", or "none" for one name a line."""
    encoding: str | None = None
    sheet: str | None = None
    header_row: int | None = None
    """The header's line or sheet row, counted from 1, or 0 if there is no header."""
    decimal: str | None = None
    """The decimal mark of amounts such as 1.234: "." or ","."""

    def __post_init__(self) -> None:
        if self.separator is not None:
            separator = SEPARATOR_WORDS.get(self.separator, self.separator)
            if len(separator) > 1 or not separator.isascii() or separator in {'"', "\r", "\n"}:
                raise InputError(f"--separator must be one ASCII character, tab or none, not {self.separator!r}")
            object.__setattr__(self, "separator", separator)
        if self.encoding is not None:
            try:
                io.TextIOWrapper(io.BytesIO(), self.encoding)
            except LookupError:
                raise InputError(f"unknown --encoding {self.encoding!r}; try utf-8, cp1252 or utf-16") from None
        if self.header_row is not None and self.header_row < 0:
            raise InputError("--header-row counts from 1, and 0 means that there is no header")
        if self.decimal not in {None, ".", ","}:
            raise InputError(f'--decimal must be "." or ",", not {self.decimal!r}')

    @property
    def rows_above(self) -> int:
        """Return the number of rows that --header-row leaves out."""
        return max((self.header_row or 0) - 1, 0)
