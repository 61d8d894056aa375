"""What a user can say about where a job runs."""

from dataclasses import dataclass
from importlib.util import find_spec

from gpumatch.compute.device import gpu_count


@dataclass(frozen=True)
class RunOptions:
    device: str = "auto"
    search: str = "auto"
    workers: int | None = None
    scheduler: str | None = None
    memory_limit: str | None = None
    work_dir: str | None = None

    def workers_here(self) -> int:
        """How many workers to start on this machine. Several GPUs get one each unless told otherwise."""
        gpus = gpu_count() if self.device != "cpu" and find_spec("dask_cuda") else 0
        return self.workers or (gpus if gpus > 1 else 0)
