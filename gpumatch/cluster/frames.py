"""Dask columns in, a Dask frame out."""

from collections.abc import Callable
from typing import Any

import dask
import dask.dataframe as dd
import distributed
import pyarrow as pa

from gpumatch.cluster.connect import runner_on
from gpumatch.engine.device import choose_device
from gpumatch.engine.partitions import Parts, Runner, loaded
from gpumatch.errors import InputError

Pipeline = Callable[[Runner, Parts[Any], Parts[Any]], Parts[pa.Table]]


def map_columns(pipeline: Pipeline, names: Any, beside: Any, device: str) -> Any:
    """Run now, on the current client if there is one. The result has the partitions and index of `names`."""
    columns = [names] if beside is None else [names, beside]
    if not all(isinstance(column, dd.Series) and column.npartitions == names.npartitions for column in columns):
        raise InputError("Expected one Dask column of names, and any other column from the same frame")
    delayed = [partition for column in columns for partition in column.to_delayed()]
    try:
        client = distributed.default_client()
    except ValueError:
        runner, handles = Runner(choose_device(device)), list(dask.compute(*delayed))
    else:
        runner, handles = runner_on(client, device), client.compute(delayed)

    width = names.npartitions
    first: Parts[Any] = Parts(handles[:width])
    frames = runner.map(_as_frame, pipeline(runner, first, Parts(handles[width:] or [None] * width)), first)
    (meta,) = runner.fetch(runner.map(lambda frame: frame.iloc[:0], Parts(frames.handles[:1])))
    partitions = [dask.delayed(loaded)(handle) for handle in frames.handles]
    with dask.config.set({"dataframe.convert-string": False}):
        return dd.from_delayed(partitions, meta, names.divisions if names.known_divisions else None, verify_meta=False)


def _as_frame(table: pa.Table, names: Any) -> Any:
    """Of the library that the names came in."""
    frame = type(names.to_frame()).from_arrow(table) if hasattr(names, "to_arrow") else table.to_pandas()
    frame.index = names.index
    return frame
