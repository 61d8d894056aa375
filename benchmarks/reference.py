"""The reference job, a bank's year of card transactions, and the runs that show how it scales.

    python -m benchmarks.reference FOLDER [reference] [rows] [cluster] [--scale 0.01]

reference  113 million rows with 4 million descriptors in one process, beside DuckDB, which is handed the
           answers and only joins them to the rows and writes the same columns
rows       a tenth of those rows and all of them, with the same descriptors
cluster    300 million rows with 20 million descriptors on two one-thread workers of 6 GB

Inputs are generated into FOLDER and used again; outputs are deleted. At full size, `cluster` needs 50 GB of disk.
"""

import shutil
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import cache
from multiprocessing import get_context
from pathlib import Path
from unittest.mock import patch

import dask
import duckdb
import psutil
import pyarrow as pa
import pyarrow.parquet as pq

from benchmarks.generate import truth_path
from benchmarks.harness import GPUMATCH, THREADS, Finished, Row, argument_parser, publish, run, timed
from benchmarks.truth import score
from gpumatch.cli import gpumatch
from gpumatch.compute.partitions import Runner
from gpumatch.merchants.rows.annotating import ANSWER_COLUMNS

REFERENCE = 113_000_000, 4_000_000
LARGE = 300_000_000, 20_000_000
WORKERS, WORKER_BYTES = 2, 6e9
IDLE_WORKER_BYTES = 1.1e9
"""Libraries, word lists and one batch of rows, which do not shrink with the job."""
OUTSIDE = "outside the stages"
BASELINE = """
    SET threads = {threads};
    COPY (SELECT * FROM '{source}' LEFT JOIN '{answers}' USING (descriptor)) TO '{output}';
"""


@dataclass(frozen=True)
class Job:
    folder: Path
    rows: int
    distinct: int

    def source(self) -> Path:
        path = self.folder / f"cards-{self.rows}-{self.distinct}.parquet"
        if not path.exists():
            with self.scratch() as scratch:  # so that a half-made file is never used
                run(sys.executable, "-m", "benchmarks.generate", self.rows, self.distinct, "-o", scratch / path.name)
                truth_path(scratch / path.name).rename(truth_path(path))
                (scratch / path.name).rename(path)
        return path

    @property
    def answers(self) -> Path:
        """Where a run leaves each descriptor's answer, for DuckDB."""
        return self.folder / f"answers-{self.rows}-{self.distinct}.parquet"

    @contextmanager
    def scratch(self) -> Iterator[Path]:
        with tempfile.TemporaryDirectory(dir=self.folder) as scratch:
            yield Path(scratch)

    def scores(self, files: Path) -> Row:
        """Score an output in another process, because a child's peak memory is never less than its parent's."""
        with ProcessPoolExecutor(1, get_context("spawn")) as pool:
            return pool.submit(self._scores, files).result()

    def _scores(self, files: Path) -> Row:
        with duckdb.connect(config={"temp_directory": str(self.folder / "duckdb")}) as database:
            columns = ", ".join(["descriptor", *ANSWER_COLUMNS])
            answers = ", ".join(f"any_value({column}) AS {column}" for column in ANSWER_COLUMNS)
            database.execute(
                f"CREATE TABLE found AS SELECT descriptor, {answers}, count(*) n FROM '{files}' GROUP BY 1"
            )
            database.execute(f"COPY (SELECT {columns} FROM found) TO '{self.answers}'")
            found = pa.table(database.sql("SELECT descriptor, merchant_id, n FROM found"))
        if found["n"].to_numpy().sum() != self.rows:
            raise RuntimeError(f"the output does not have the input's {self.rows:,} rows")
        scores = score(found, pq.read_table(truth_path(self.source())))
        return {"F1": scores["f1"], "F1 by rows": scores["row_f1"]}

    def row(self, name: str, seconds: float, peak_gb: float) -> Row:
        return {"run": name, "rows": self.rows, "descriptors": self.distinct, "seconds": seconds, "peak GB": peak_gb}


@cache
def in_one_process(job: Job) -> tuple[Finished, Row]:
    with job.scratch() as scratch:
        finished = run(*GPUMATCH, "standardize", job.source(), "-o", scratch / "out.parquet", "--device", "cpu")
        print(*finished.stderr.splitlines()[-2:], sep="\n", file=sys.stderr)
        return finished, {
            **job.row("gpumatch", finished.seconds, finished.peak_gb),
            **job.scores(scratch / "out.parquet"),
        }


def beside_duckdb(job: Job) -> list[Row]:
    ours, row = in_one_process(job)
    with job.scratch() as scratch:
        script = BASELINE.format(
            threads=THREADS, source=job.source(), answers=job.answers, output=scratch / "out.parquet"
        )
        baseline = run(sys.executable, "-c", "import duckdb, sys; duckdb.execute(sys.argv[1])", script)
    return [
        job.row("DuckDB, handed the answers", baseline.seconds, baseline.peak_gb),
        {**row, "ratio": ours.seconds / baseline.seconds, "target": "ratio 1, 6 GB"},
    ]


def ten_times_the_rows(job: Job) -> list[Row]:
    (few, few_row), (many, many_row) = map(in_one_process, (Job(job.folder, job.rows // 10, job.distinct), job))
    return [few_row, {**many_row, "ratio": many.seconds / few.seconds, "target": "ratio 11"}]


@dataclass
class Watcher:
    """The time of each stage of a command that runs in this process, and the most memory and disk in use."""

    folder: Path
    stage: str = OUTSIDE
    figures: dict[str, dict[str, float]] = field(default_factory=dict)

    @contextmanager
    def watching(self) -> Iterator[None]:
        run_stage, stop = Runner.stage, threading.Event()

        @contextmanager
        def stage(runner: Runner, name: str) -> Iterator[None]:
            self.stage = name
            with run_stage(runner, name):
                yield
            self.stage = OUTSIDE

        sampler = threading.Thread(target=self._sample, args=[stop])
        sampler.start()
        try:
            with patch.object(Runner, "stage", stage):
                yield
        finally:
            stop.set()
            sampler.join()

    def _sample(self, stop: threading.Event) -> None:
        client, free, last = psutil.Process(), shutil.disk_usage(self.folder).free, time.perf_counter()
        while not stop.wait(0.1):
            figures = self.figures.setdefault(self.stage, {"seconds": 0})
            before, last = last, time.perf_counter()
            figures["seconds"] += last - before
            with suppress(psutil.NoSuchProcess):
                now = {
                    "peak GB": max((worker.memory_info().rss for worker in client.children()), default=0),
                    "client GB": client.memory_info().rss,
                    "disk GB": free - shutil.disk_usage(self.folder).free,
                }
                figures |= {name: max(figures.get(name, 0), size / 1e9) for name, size in now.items()}


def on_a_cluster(job: Job, scale: float) -> list[Row]:
    limit = int(IDLE_WORKER_BYTES + (WORKER_BYTES - IDLE_WORKER_BYTES) * scale)
    source, watcher = job.source(), Watcher(job.folder)
    pa.set_cpu_count(WORKERS)  # the workers share these threads out
    with job.scratch() as scratch, dask.config.set(temporary_directory=str(scratch)):
        command = ["standardize", source, "-o", f"{scratch}/out/", "--device", "cpu", "--workers", WORKERS]
        arguments = list(map(str, [*command, "--memory-limit", limit]))
        with watcher.watching():
            _, seconds = timed(lambda: gpumatch.main(arguments, standalone_mode=False))
        peak = max(figures.get("peak GB", 0) for figures in watcher.figures.values())
        total = job.row(f"{WORKERS} workers of {limit / 1e9:.2g} GB", seconds, peak)
        stages = [{"run": f"- {stage}", **figures} for stage, figures in watcher.figures.items()]
        return [{**total, **job.scores(scratch / "out" / "*.parquet")}, *stages]


def main() -> None:
    parser = argument_parser(__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("runs", nargs="*", metavar="RUN", help="reference, rows or cluster (default: all)")
    parser.add_argument("--scale", type=float, default=1, help="of the rows, descriptors and workers' memory")
    options = parser.parse_args()
    options.folder.mkdir(parents=True, exist_ok=True)
    reference, large = (Job(options.folder, *(round(n * options.scale) for n in sizes)) for sizes in (REFERENCE, LARGE))
    # The cluster goes first, while this process, which is its client, has held nothing else.
    runs: dict[str, Callable[[], list[Row]]] = {
        "cluster": lambda: on_a_cluster(large, options.scale),
        "reference": lambda: beside_duckdb(reference),
        "rows": lambda: ten_times_the_rows(reference),
    }
    if unknown := set(options.runs) - set(runs):
        parser.error(f"no such run: {', '.join(unknown)}")
    publish([row for name, work in runs.items() if name in (options.runs or runs) for row in work()], options.json)


if __name__ == "__main__":
    main()
