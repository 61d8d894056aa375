"""From a user's options to the runner that they ask for."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from importlib.util import find_spec

from gpumatch.cluster.devices import choose_device
from gpumatch.cluster.options import RunOptions
from gpumatch.compute.partitions import Runner
from gpumatch.errors import InputError, missing_extra


@contextmanager
def open_runner(options: RunOptions) -> Iterator[Runner]:
    """Give a runner in this process or on a cluster, which is stopped afterwards if it was started here."""
    keeper = None
    if options.work_dir is not None:
        from gpumatch.cluster.work_dir import WorkDir

        keeper = WorkDir(options.work_dir)
    with _open(options) as runner:
        runner.keeper = keeper
        yield runner


def _open(options: RunOptions) -> AbstractContextManager[Runner]:
    if options.scheduler is not None and (options.workers or options.memory_limit):
        raise InputError("--scheduler uses that cluster's workers, so it takes neither --workers nor --memory-limit")
    if options.scheduler is None and not options.workers_here():
        if options.memory_limit:
            raise InputError("--memory-limit is for each worker, so it needs --workers")
        return nullcontext(Runner(choose_device(options.device, options.search, options.rows)))
    if not find_spec("distributed"):
        raise missing_extra("dask", "a cluster")
    from gpumatch.cluster import connect

    return connect.existing_cluster(options) if options.scheduler is not None else connect.local_cluster(options)
