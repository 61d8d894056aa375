"""What a user can say about a report."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field

from gpumatch.exports.export import Choices
from gpumatch.files import ReadOptions


@dataclass(frozen=True)
class Options(Choices):
    """Each field, here and in `Choices`, is the command-line option of the same name. None means "find out"."""

    in_currency: str | None = None
    """The currency that rankings by spend use."""
    accounts: str | os.PathLike[str] | None = None
    peers: Sequence[str] = ()
    reading: ReadOptions = field(default_factory=ReadOptions)

    def __post_init__(self) -> None:
        super().__post_init__()
        object.__setattr__(self, "column", self.column or self.reading.column)
