"""What a user can say about a report."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field

from gpumatch.errors import InputError
from gpumatch.files import ReadOptions


@dataclass(frozen=True)
class Options:
    """Each field is the command-line option of the same name. The first seven name columns. None means "find out"."""

    amount: str | None = None
    credit: str | None = None
    """Money that comes in, where `amount` holds only what goes out."""
    currency: str | None = None
    date: str | None = None
    account: str | None = None
    mcc: str | None = None
    kind: str | None = None
    date_format: str | None = None
    purchases: str | None = None
    """The sign that purchases have: "positive" or "negative"."""
    in_currency: str | None = None
    """The currency that rankings by spend use."""
    accounts: str | os.PathLike[str] | None = None
    peers: Sequence[str] = ()
    reading: ReadOptions = field(default_factory=ReadOptions)

    def __post_init__(self) -> None:
        if self.purchases not in {None, "positive", "negative"}:
            raise InputError(f"--purchases must be positive or negative, not {self.purchases!r}")
