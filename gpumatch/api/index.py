"""A saved index of a register."""

from __future__ import annotations

import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import pyarrow as pa

PROBABILITY = 0.5
"""The least probability that counts as a match, unless another is asked for."""


class Index:
    """A register of names in one file, which `join` takes as its right side. Opening it reads almost nothing.

    It may be used from several threads. It keeps answering from the contents that it opened, until it changes them.
    """

    def __init__(self, path: str | os.PathLike[str]) -> None:
        from gpumatch.names.saved import SavedRegister

        self._saved = SavedRegister(Path(path).expanduser())

    @classmethod
    def build(
        cls,
        register: Any,
        path: str | os.PathLike[str],
        on: str | None = None,
        *,
        block: str | None = None,
        device: str = "auto",
    ) -> Index:
        """Save an index of a frame, with all its columns, or of a list or column of names, and return it opened."""
        from gpumatch.jobs.frames import runner_for
        from gpumatch.jobs.name_frames import NamedData
        from gpumatch.jobs.name_index import check_index_path, save_index

        target, runner = check_index_path(path), runner_for(register, device)
        data = NamedData(register, runner, on, block)
        save_index(runner, data.as_register(), data.column, data.block, target)
        return cls(target)

    @property
    def path(self) -> Path:
        return self._saved.path

    def __len__(self) -> int:
        return self._saved.row_count

    def __repr__(self) -> str:
        return f"Index({str(self.path)!r})"

    def lookup(
        self,
        name: str | None,
        block: Any = None,
        *,
        threshold: float = PROBABILITY,
        model: str | os.PathLike[str] | None = None,
    ) -> dict[str, Any] | None:
        """Return the register's row that one name matches, with `right_row` and `probability`, or None.

        `block` is the name's own value for the index's block column, if it has one.
        """
        from gpumatch.compute.columns import to_arrow
        from gpumatch.compute.device import CPU
        from gpumatch.jobs.names import joined_to_saved, name_table
        from gpumatch.names.joining import Decider

        table = name_table(to_arrow([name]), None if block is None else to_arrow([block]))
        (found,) = joined_to_saved(table, [], self._saved, Decider.of(model, threshold), CPU).to_pylist()
        return None if found["right_row"] is None else found

    def add(self, rows: Any, *, device: str = "auto") -> None:
        """Add a frame of the register's columns, or a list or column of names. The file is written anew."""
        self._change(self._as_table(rows), None, device)

    def remove(self, rows: Any, *, device: str = "auto") -> None:
        """Remove the rows that have one of some names, exactly as written, or that agree with a row of a frame."""
        self._change(None, self._as_table(rows), device)

    def _as_table(self, rows: Any) -> pa.Table:
        import pyarrow as pa

        from gpumatch.compute.columns import to_arrow
        from gpumatch.jobs.frames import as_table, is_frame

        return as_table(rows) if is_frame(rows) else pa.table({self._saved.column: to_arrow(rows)})

    def _change(self, added: pa.Table | None, removed: pa.Table | None, device: str) -> None:
        from gpumatch.jobs.frames import runner_for
        from gpumatch.jobs.name_index import change_index
        from gpumatch.names.saved import SavedRegister

        path = self.path.resolve()
        change_index(runner_for(None, device), SavedRegister(path), added, removed, path)
        self._saved = SavedRegister(self.path)
