"""What a user can say about where a job runs."""

from dataclasses import dataclass
from importlib.util import find_spec

from gpumatch.cluster.devices import is_too_small_for_gpu
from gpumatch.compute.device import gpu_count


@dataclass(frozen=True)
class RunOptions:
    device: str = "auto"
    search: str = "auto"
    workers: int | None = None
    scheduler: str | None = None
    memory_limit: str | None = None
    work_dir: str | None = None
    rows: int | None = None
    """About how large the input is, where that is known."""

    @property
    def device_here(self) -> str:
        """Return the device to ask for on this machine."""
        return "cpu" if is_too_small_for_gpu(self.device, self.search, self.rows) else self.device

    def workers_here(self) -> int:
        """Return how many workers to start on this machine. Several GPUs get one each unless told otherwise."""
        gpus = gpu_count() if self.device_here != "cpu" and find_spec("dask_cuda") else 0
        return self.workers or (gpus if gpus > 1 else 0)
