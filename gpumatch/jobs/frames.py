"""A user's frame in, and the same kind of frame out with columns added. narwhals speaks to each library."""

from collections.abc import Iterator, Sequence, Sized
from contextlib import contextmanager, suppress
from tempfile import TemporaryDirectory
from typing import Any

import narwhals.stable.v2 as nw
import pyarrow as pa

from gpumatch.cluster.devices import choose_device
from gpumatch.compute.columns import to_arrow
from gpumatch.compute.partitions import Parts, Runner
from gpumatch.errors import InputError
from gpumatch.files import Inputs, ReadOptions, open_output
from gpumatch.files.columns import find_column, name_column, names_beside, plain_schema, without_codes
from gpumatch.files.locations import InputFile


def is_dask(data: Any) -> bool:
    return hasattr(data, "to_delayed")


def is_frame(data: Any) -> bool:
    """Tell a whole frame from a column, a list or a path."""
    if is_dask(data):
        return bool(data.ndim == 2)
    try:
        return isinstance(nw.from_native(data, pass_through=True), nw.DataFrame | nw.LazyFrame)
    except nw.exceptions.DuplicateError as error:
        raise InputError(f"A frame's columns need different names: {' '.join(str(error).split())}") from None


def runner_for(data: Any, device: str, *others: Any) -> Runner:
    """Return a runner on the current Dask client for Dask's data, and else one in this process."""
    if not is_dask(data):
        sides = [data, *others]
        # A lazy query can `explain` itself, and would be run by asking for its length.
        is_sized = all(
            isinstance(side, Sized) and not isinstance(side, str) and not hasattr(side, "explain") for side in sides
        )
        return Runner(choose_device(device, rows=sum(map(len, sides)) if is_sized else None))
    from gpumatch.cluster.frames import current_runner

    return current_runner(device)


def as_table(frame: Any) -> pa.Table:
    """Return a whole frame as an Arrow table in this process, without its index."""
    eager = nw.from_native(frame.compute() if is_dask(frame) else frame).lazy().collect()
    columns = {}
    for name in eager.columns:
        try:
            columns[str(name)] = to_arrow(eager.get_column(name).to_native())
        except InputError:
            raise InputError(f"Column {name!r} must hold values of one plain type; make it text, or drop it") from None
    return pa.table(columns)


@contextmanager
def as_inputs(frame: Any) -> Iterator[Inputs]:
    """Open a small frame for the readers that take files."""
    if not is_frame(frame):
        raise InputError(f"Expected a path or a frame, not a {type(frame).__name__}")
    with TemporaryDirectory(prefix="gpumatch-") as folder:
        with open_output(path := f"{folder}/frame.arrow") as output:
            output.write(as_table(frame))
        yield Inputs([InputFile("the frame", path)], ReadOptions())


class Frame:
    """A pandas, Polars, Arrow, cuDF, DuckDB or Dask frame. Only Dask's has more than one partition."""

    def __init__(self, data: Any, runner: Runner) -> None:
        self._data, self._runner = data, runner
        frame = nw.from_native(data._meta if is_dask(data) else data)
        self._lazy_library = frame.implementation if isinstance(frame, nw.LazyFrame) else None
        types = frame.collect_schema()
        self._labels = {str(label): label for label in types}  # pandas also labels columns with numbers
        is_text = [type_ in (nw.String, nw.Categorical, nw.Enum, nw.Object) for type_ in types.values()]
        self._schema = pa.schema(
            zip(self._labels, (pa.string() if text else pa.null() for text in is_text), strict=True)
        )
        if is_dask(data):
            from gpumatch.cluster.frames import partitions_of

            (self._parts,) = partitions_of(runner, data)
        else:
            self._parts = Parts([frame.lazy().collect().to_native()])

    @property
    def column_names(self) -> list[str]:
        return list(self._labels)

    def name_column(self, requested: str | None = None, keyword: str = "column") -> str:
        """Return the requested column, or else the one that holds the names. `keyword` is how a user asks for one."""
        schema = without_codes(self._schema, self.head) if requested is None else self._schema
        try:
            return name_column(schema, None if requested is None else str(requested), "the frame")
        except InputError as error:
            raise InputError(str(error).replace("--column", f"{keyword}=")) from None

    def find_column(self, candidates: Sequence[str]) -> str | None:
        """Return the first of the candidates that is a column, whatever its case, spaces and punctuation."""
        return find_column(self.column_names, candidates)

    def column(self, name: str) -> Parts[pa.ChunkedArray]:
        return self._runner.map(_column_of, self._parts, self._labels[self.name_column(name)])

    def tables(self, columns: Sequence[str] | None = None) -> Parts[pa.Table]:
        if columns is None:
            return self._runner.map(as_table, self._parts)
        return self._runner.map(_table_of, self._parts, {name: self._labels[name] for name in columns})

    def head(self, rows: int) -> pa.Table:
        """Return the first rows of the first partition. A column that Arrow cannot hold is all null."""
        (head,) = self._runner.fetch(self._runner.map(_head_of, next(self._parts.each(1)), self._labels, rows))
        return head.cast(plain_schema(head.schema))

    def with_columns(self, added: Parts[pa.Table]) -> Any:
        """Return the frame with a table's columns beside each partition. A column in the way becomes `<name>_input`."""
        extended = self._runner.map(_with_columns, self._parts, added)
        if is_dask(self._data):
            from gpumatch.cluster.frames import frame_of

            return frame_of(self._runner, extended, self._data)
        (frame,) = self._runner.fetch(extended)
        return frame if self._lazy_library is None else nw.from_native(frame).lazy(self._lazy_library).to_native()


def _column_of(partition: Any, label: Any) -> pa.ChunkedArray:
    return to_arrow(partition[label])


def _table_of(partition: Any, labels: dict[str, Any]) -> pa.Table:
    return pa.table({name: _column_of(partition, label) for name, label in labels.items()})


def _head_of(partition: Any, labels: dict[str, Any], rows: int) -> pa.Table:
    head = nw.from_native(partition, eager_only=True).head(rows).to_native()
    columns = dict.fromkeys(labels, pa.nulls(len(head)))
    for name, label in labels.items():
        with suppress(InputError, pa.ArrowException):
            columns[name] = _column_of(head, label)
    return pa.table(columns)


def _with_columns(partition: Any, added: pa.Table) -> Any:
    frame = nw.from_native(partition, eager_only=True)
    names = names_beside(list(map(str, frame.columns)), added.column_names)
    renamed = frame.rename(
        {label: name for label, name in zip(frame.columns, names, strict=True) if name != str(label)}
    )
    if frame.implementation.is_pandas():
        columns = nw.from_native(added.to_pandas(types_mapper=_nullable_integers), eager_only=True)
    else:
        columns = nw.from_arrow(added, backend=frame.implementation)
    return renamed.with_columns(*columns.iter_columns()).to_native()


def _nullable_integers(type_: pa.DataType) -> Any:
    """Return pandas' type for integers with gaps, or None for other types. As floats, long ids would lose digits."""
    import pandas as pd

    return pd.array(pa.array([], type_).to_numpy()).dtype if pa.types.is_integer(type_) else None


def with_index_of(column: Any, table: pa.Table) -> pa.Table:
    """Return the table so that `to_pandas` gives it the index of a pandas or cuDF column, as assigning it needs."""
    if not (nw.dependencies.is_pandas_series(column) or nw.dependencies.is_cudf_series(column)):
        return table
    import pandas as pd

    index = column.index.to_pandas() if hasattr(column.index, "to_pandas") else column.index
    # A level that has the name of a column would take that column's place.
    index = index.set_names([None if name in table.column_names else name for name in index.names])
    try:
        levels = pa.Table.from_pandas(pd.DataFrame(index=index, columns=pd.Index([], dtype=str)))
    except pa.ArrowException:
        raise InputError("Arrow cannot hold this column's index; pass its whole frame instead") from None
    names = [*table.column_names, *levels.column_names]
    return pa.table([*table.columns, *levels.columns], names, metadata=levels.schema.metadata)
