"""Typed columns on a device, which is what the stages of a pipeline pass to each other."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import Any, Self, get_type_hints

import numpy as np
import pyarrow as pa

from gpumatch.compute.arrays import to_numpy
from gpumatch.compute.device import CPU, Device
from gpumatch.compute.text import Text
from gpumatch_kernels.primitives import Array


@dataclass(frozen=True, eq=False)
class Columns:
    """Columns of one length, with no nulls.

    A subclass declares each as a field: an `Array`, a `Text`, or a group of columns, which is another `Columns` or a
    NamedTuple that kernels take. An empty string or -1 stands for what a row lacks.
    """

    device: Device = field(kw_only=True)

    def __len__(self) -> int:
        return len(next(_named_columns(self))[1])

    def take(self, rows: Array) -> Self:
        """Return the rows at some positions."""
        return self.apply(lambda column: column.take(rows))

    def apply(self, function: Callable[[Any], Any]) -> Self:
        """Return the columns that a function makes of each array and text."""
        return _combined([self], function, self.device)  # type: ignore[no-any-return]

    def to(self, device: Device) -> Self:
        """Return the columns on a device."""
        if device is self.device:
            return self

        def moved(column: Any) -> Any:
            return column.to(device) if isinstance(column, Text) else device.take_from(self.device, column)

        return _combined([self], moved, device)  # type: ignore[no-any-return]

    @classmethod
    def concatenate(cls, parts: Sequence[Self]) -> Self:
        """Return the rows of several parts, one part after another."""

        def joined(*columns: Any) -> Any:
            return Text.concatenate(columns) if isinstance(columns[0], Text) else np.concatenate(columns)

        return parts[0] if len(parts) == 1 else _combined(parts, joined, parts[0].device)

    def to_arrow(self) -> pa.Table:
        """Return a table on the host. A column in a group is named `group.column`."""
        columns = _named_columns(self.to(CPU))
        return pa.table({name: column.to_arrow() if isinstance(column, Text) else column for name, column in columns})

    @classmethod
    def from_arrow(cls, table: pa.Table, device: Device = CPU) -> Self:
        """Return the columns of a table that has the names that `to_arrow` gives."""

        def read(kind: Any, name: str) -> Any:
            if kind is Text:
                return Text.of(table[name], device)
            if not (isinstance(kind, type) and issubclass(kind, Columns | tuple)):
                return device.xp.asarray(to_numpy(table[name]))
            parts = [read(part, f"{name}.{field}".lstrip(".")) for field, part in _fields_of(kind).items()]
            return _group(kind, parts, device)

        return read(cls, "")  # type: ignore[no-any-return]


def _find_fields(kind: Any) -> dict[str, Any]:
    return {name: hint for name, hint in get_type_hints(kind).items() if name != "device"}


_fields_of: Callable[[Any], dict[str, Any]] = cache(_find_fields)


def _group(kind: Any, columns: list[Any], device: Device) -> Any:
    return kind(*columns) if issubclass(kind, tuple) else kind(*columns, device=device)


def _named_columns(group: Any, prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name in _fields_of(type(group)):
        column = getattr(group, name)
        if isinstance(column, Columns | tuple):
            yield from _named_columns(column, f"{prefix}{name}.")
        else:
            yield prefix + name, column


def _combined(groups: Sequence[Any], combine: Callable[..., Any], device: Device) -> Any:
    """Return a group of the same kind, in which each column is `combine` of that column of every group."""
    if not isinstance(groups[0], Columns | tuple):
        return combine(*groups)
    kind = type(groups[0])
    columns = [_combined([getattr(group, name) for group in groups], combine, device) for name in _fields_of(kind)]
    return _group(kind, columns, device)
