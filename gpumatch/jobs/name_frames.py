"""The names in a user's frame, column or list, as the jobs on names take them."""

from typing import Any

import pyarrow as pa

from gpumatch.compute.columns import as_names, to_arrow
from gpumatch.compute.partitions import Parts, Runner
from gpumatch.errors import InputError
from gpumatch.files.columns import side_by_side
from gpumatch.jobs.frames import Frame, is_dask, is_frame, with_index_of
from gpumatch.jobs.names import RegisterRows, name_table


class NamedData:
    """A frame with a column of names. A list or a single column stands for a frame of that one column."""

    def __init__(self, data: Any, runner: Runner, on: str | None, block: str | None, keyword: str = "on") -> None:
        if is_dask(data) and not is_frame(data):
            data = data.to_frame(data.name or "name")
        self._runner, self._column = runner, None if is_frame(data) else data
        if self._column is not None:
            if block is not None:
                raise InputError("block= names a column, so it needs a whole frame")
            data, on = pa.table({"name": as_names(to_arrow(data)).cast(pa.string())}), "name"
        self._data, self._frame = data, Frame(data, runner)
        self.column = self._frame.name_column(on, keyword)
        self.block = None if block is None else self._frame.name_column(block, "block")

    @property
    def column_names(self) -> list[str]:
        return self._frame.column_names

    def names(self) -> Parts[pa.Table]:
        """Return a `name_table` for each partition."""
        blocks = None if self.block is None else self._frame.column(self.block)
        return self._runner.map(name_table, self._frame.column(self.column), blocks)

    def as_register(self) -> RegisterRows:
        return RegisterRows(self._frame.tables(), self.names())

    def with_columns(self, added: Parts[pa.Table]) -> Any:
        """Return the same kind of frame with columns added, or an Arrow table for a list or a column."""
        if self._column is None:
            return self._frame.with_columns(added)
        return with_index_of(self._column, side_by_side(self._data, self._runner.gather(added)))
