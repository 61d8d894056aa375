"""Dask's columns and frames in, and a Dask frame out."""

from collections.abc import Callable
from typing import Any

import dask
import dask.dataframe as dd
import distributed
import pyarrow as pa

from gpumatch.cluster.connect import runner_on
from gpumatch.cluster.devices import choose_device
from gpumatch.cluster.runner import ClusterRunner
from gpumatch.compute.partitions import Parts, Runner, loaded
from gpumatch.errors import InputError


def current_runner(device: str) -> Runner:
    """Return a runner on the current client, or in this process if there is none."""
    try:
        client = distributed.default_client()
    except ValueError:
        return Runner(choose_device(device))
    return runner_on(client, device)


def partitions_of(runner: Runner, *columns: Any) -> list[Parts[Any]]:
    """Return the partitions of a frame, or of some columns of one. A column after the first may be None."""
    given, width = [column for column in columns if column is not None], columns[0].npartitions
    if not all(isinstance(column, dd.Series | dd.DataFrame) and column.npartitions == width for column in given):
        raise InputError("Expected one Dask column of names, and any other column from the same frame")
    with dask.config.set({"optimization.tune.active": False}):  # or it would join the partitions of narrow columns
        delayed = [partition for column in given for partition in column.to_delayed()]
    handles = iter(runner.client.compute(delayed) if isinstance(runner, ClusterRunner) else dask.compute(*delayed))
    return [Parts([None if column is None else next(handles) for _ in range(width)]) for column in columns]


def frame_of(runner: Runner, frames: Parts[Any], source: Any) -> Any:
    """Return the Dask frame of some partitions, which have the rows and index of those of `source`."""
    (meta,) = runner.fetch(runner.map(lambda frame: frame.iloc[:0], Parts(frames.handles[:1])))
    partitions = [dask.delayed(loaded)(handle) for handle in frames.handles]
    with dask.config.set({"dataframe.convert-string": False}):
        return dd.from_delayed(
            partitions, meta, source.divisions if source.known_divisions else None, verify_meta=False
        )


def mapped(runner: Runner, function: Callable[[Any, Any], pa.Table], names: Any, shared: Parts[Any]) -> Any:
    """Return `function` of each partition and the one `shared` value, lined up row by row whatever the index."""

    def apply(partition: Any, value: Any) -> Any:
        return as_frame(function(partition, loaded(value)), partition)

    (meta,) = runner.fetch(runner.map(apply, names._meta, shared))
    return names.map_partitions(apply, dask.delayed(shared.handles[0], traverse=False), meta=meta)


def as_frame(table: pa.Table, names: Any) -> Any:
    """Return the table as a frame with the library and the index of the names."""
    frame = type(names.to_frame()).from_arrow(table) if hasattr(names, "to_arrow") else table.to_pandas()
    frame.index = names.index
    return frame
