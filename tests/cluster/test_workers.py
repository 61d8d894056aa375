"""A real cluster of two worker processes, against one process."""

import os
import pickle
import signal
import subprocess
import sys
import time
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import gpumatch
from gpumatch.cli import gpumatch as command
from gpumatch.cluster.options import RunOptions
from gpumatch.cluster.start import open_runner
from gpumatch.cluster.work_dir import WorkDir
from gpumatch.compute.partitions import Parts, Runner, by_number
from gpumatch.compute.text import Text
from gpumatch.errors import DeviceError, InputError, OutputError
from tests.cluster.jobs import RESOLVE, join_and_dedupe, match, standardize
from tests.gpu.stand_ins import OnDevice, OnWorkersOnly, StandInGpu

distributed = pytest.importorskip("distributed")


@pytest.fixture(scope="module")
def cluster():
    with open_runner(RunOptions("cpu", workers=2, memory_limit="2GB")) as runner:
        yield runner


@pytest.mark.parametrize(("target", "partitions"), [("out/", None), ("out.parquet", 5)])
def test_standardizing_equals_one_process(cluster, cards, expected, tmp_path, target, partitions):
    assert standardize(replace(cluster, partitions=partitions), cards, f"{tmp_path}/{target}") == expected


@pytest.mark.parametrize("target", ["out/", "out.parquet"])
def test_matching_equals_one_process(cluster, cards, tmp_path, target):
    expected = match(Runner(), cards, tmp_path / "expected.parquet")
    assert expected[0] > 1000
    assert match(replace(cluster, partitions=3), cards, f"{tmp_path}/{target}") == expected


def test_joining_grouping_and_an_index_equal_one_process(cluster, cards, tmp_path, monkeypatch):
    expected = join_and_dedupe(Runner(), cards, tmp_path / "alone", "out.parquet")
    monkeypatch.setattr(cluster, "partitions", 3)
    assert join_and_dedupe(cluster, cards, tmp_path / "spread", "out/") == expected
    assert expected[0] == expected[1]
    assert 0 < expected[0]["right_row"].null_count < 3000


def test_a_running_cluster_goes_on_from_its_work_folder(cluster, cards, expected, tmp_path):
    options = RunOptions(scheduler=cluster.client.scheduler.address, work_dir=tmp_path / "work")
    with open_runner(options) as runner:
        assert standardize(runner, cards, f"{tmp_path}/first/") == expected
    saved = {path: path.stat().st_mtime_ns for path in (tmp_path / "work").rglob("*.arrows")}
    assert standardize(Runner(keeper=WorkDir(tmp_path / "work")), cards, f"{tmp_path}/second/") == expected
    assert saved == {path: path.stat().st_mtime_ns for path in (tmp_path / "work").rglob("*.arrows")} != {}


def test_the_command_line_keeps_a_catalog_as_one_process_does(cluster, cards, tmp_path):
    def run(name, *options):
        target, catalog = tmp_path / f"{name}.parquet", tmp_path / f"{name}.db"
        for source in (cards / "0.parquet", cards):
            arguments = ["standardize", source, "-o", target, "--catalog", catalog, "--device", "cpu", *options]
            command.main(list(map(str, arguments)), standalone_mode=False)
        return pq.read_table(target)

    assert run("two", "--scheduler", cluster.client.scheduler.address, "--work-dir", tmp_path / "work") == run("one")


def test_a_shuffle_in_two_rounds_keeps_the_order(cluster, monkeypatch):
    monkeypatch.setattr("gpumatch.cluster.runner.MOST_PIECES", 4)
    random = np.random.default_rng(0)
    tables = Parts([pa.table({"key": random.integers(50, size=size)}) for size in (30, 0, 7, 50, 1, 20, 9)])
    found, expected = (runner.fetch(runner.shuffle(tables, by_number("key"), 11)) for runner in (cluster, Runner()))
    assert found == expected


def test_a_large_argument_reaches_each_worker_once(cluster):
    copies = cluster.map(lambda _, shared: (os.getpid(), shared.ctypes.data), Parts(range(20)), np.arange(100_000))
    assert len(set(cluster.fetch(copies))) <= 2


def test_the_cluster_listens_only_on_this_machine(cluster):
    import psutil

    processes = [os.getpid(), *cluster.client.run(os.getpid).values()]
    sockets = [socket for process in processes for socket in psutil.Process(process).net_connections()]
    assert {socket.laddr.ip for socket in sockets if socket.status == "LISTEN"} == {"127.0.0.1"}


def test_results_are_let_go(cluster, cards, tmp_path):
    held = []

    def steps_held():
        cluster.client.nthreads()  # futures are let go on the client's own thread, which this waits for
        return [key[0].partition("-")[0] for key in list(cluster.client.futures)]

    def resolver(runner, counts):
        answers = RESOLVE(runner, counts)
        held.extend(steps_held())
        return answers

    standardize(cluster, cards, f"{tmp_path}/out/", resolver)
    assert len(set(held) - {"count"}) == 1, "only the counts and the answers are held"
    assert not steps_held()


def test_dask_learns_true_sizes_and_gets_aligned_buffers_back():
    from gpumatch.cluster.held import Held
    from gpumatch.jobs.names import RegisterRows

    held = Held([RegisterRows(pa.array(["x" * 1000] * 1000), 0), np.zeros(125_000)])
    assert 2e6 < sys.getsizeof(held) < 2.1e6
    buffers = []
    outline = pickle.dumps(held, 5, buffer_callback=buffers.append)
    rows, zeros = pickle.loads(outline, buffers=[memoryview(b" " + bytes(each))[1:] for each in buffers]).load()
    assert rows == held.load()[0]
    assert zeros.flags.aligned


@pytest.mark.parametrize(("on_cluster", "divisions"), [(False, "known"), (True, "unknown"), (True, "too many")])
def test_a_dask_column_gives_a_dask_frame(cluster, expected, tmp_path, on_cluster, divisions, monkeypatch):
    """Dask would read one column of these files in fewer partitions than all, and each file's index starts at 0."""
    import dask.dataframe as dd

    if on_cluster:
        monkeypatch.setattr(distributed, "default_client", lambda: cluster.client)
    if divisions == "too many":
        monkeypatch.setattr("gpumatch.jobs.columns.MOST_SHARED_ANSWERS", 0)
    rows = expected[1].select(["descriptor", "mcc", "amount", "account", "date"])
    pq.write_to_dataset(rows, tmp_path / "in", max_rows_per_file=500, row_group_size=500, use_threads=False)
    frame, scheduler = dd.read_parquet(tmp_path / "in"), cluster.client if on_cluster else "synchronous"
    if divisions == "known":
        frame = dd.from_pandas(rows.to_pandas().set_axis(range(10, 6010, 2)), npartitions=6)

    def standardized(columns, merchants):
        return gpumatch.standardize(
            columns["descriptor"], mcc=columns["mcc"], amounts=columns["amount"], merchants=tmp_path / merchants
        )

    result, whole = standardized(frame, "dask.csv"), frame.compute(scheduler=scheduler)
    wanted = standardized(whole, "whole.csv").to_pandas().set_axis(whole.index)
    assert (type(result), result.divisions) == (dd.DataFrame, frame.divisions)
    assert result.compute(scheduler=scheduler).equals(wanted)
    assert (tmp_path / "dask.csv").read_text() == (tmp_path / "whole.csv").read_text()
    if divisions != "too many":
        assigned = frame.assign(merchant_id=result["merchant_id"]).compute(scheduler=scheduler)
        assert assigned["merchant_id"].equals(wanted["merchant_id"])
    with pytest.raises(InputError, match="one Dask column"):
        gpumatch.standardize(frame["descriptor"], mcc=["5411"])


def test_a_disk_that_fills_is_one_line_and_leaves_nothing(cluster, cards, tmp_path):
    resource = pytest.importorskip("resource")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)

    def filling(runner, counts):
        answers = RESOLVE(runner, counts)
        runner.client.run(resource.setrlimit, resource.RLIMIT_FSIZE, (5000, limits[1]))
        return answers

    try:
        with pytest.raises(OutputError, match=r"^cannot write .*out/: file too large$"):
            standardize(cluster, cards, f"{tmp_path}/out/", filling)
    finally:
        cluster.client.run(resource.setrlimit, resource.RLIMIT_FSIZE, limits)
    assert not list(tmp_path.iterdir())


def test_a_worker_with_other_code_is_refused(cluster, monkeypatch):
    from gpumatch.cluster import connect

    client = os.getpid()
    monkeypatch.setattr(connect, "code_hash", lambda: os.getpid() == client)
    with pytest.raises(DeviceError, match="does not have the same gpumatch"):
        connect.runner_on(cluster.client)


def test_a_killed_worker_loses_nothing(cluster, cards, expected, tmp_path):
    mark = tmp_path / "killed"

    def die_once(answers, number):
        if number == 0 and not mark.exists():
            mark.touch()
            os.kill(os.getpid(), signal.SIGKILL)
        return answers

    def resolver(runner, counts):
        answers = RESOLVE(runner, counts)
        return runner.map(die_once, answers, Parts(range(len(answers))))

    assert standardize(replace(cluster, partitions=4), cards, f"{tmp_path}/out/", resolver) == expected
    assert mark.exists()


def test_a_task_that_kills_every_worker_is_one_line(cluster):
    cluster.client.run_on_scheduler(lambda dask_scheduler: setattr(dask_scheduler, "allowed_failures", 0))
    with pytest.raises(DeviceError, match="workers keep dying"):
        cluster.fetch(cluster.map(os._exit, Parts([1])))


def test_a_lost_scheduler_is_one_line(tmp_path):
    dask, file = [sys.executable, "-m", "dask"], tmp_path / "scheduler.json"
    local = ["--scheduler-file", file, "--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    scheduler = subprocess.Popen([*dask, "scheduler", "--port", "0", *local])
    worker = subprocess.Popen([*dask, "worker", "--no-nanny", "--nthreads", "1", *local])
    try:
        with distributed.Client(scheduler_file=file, timeout=300, set_as_default=False) as client:
            options = RunOptions("cpu", scheduler=client.scheduler.address)
        with pytest.raises(DeviceError, match="lost the scheduler"), open_runner(options) as runner:
            runner.fetch(runner.map(os.kill, Parts([scheduler.pid] * 2), signal.SIGKILL))
    finally:
        for process in (scheduler, worker):
            process.kill()
            process.wait()


@pytest.mark.parametrize(("event", "message"), [("Ctrl-C", "interrupted"), ("kill", "a worker stopped while")])
def test_a_start_that_is_cut_short_is_one_line(cards, tmp_path, event, message):
    import psutil

    program = (
        "import signal, gpumatch.cli; signal.signal(signal.SIGINT, signal.default_int_handler); gpumatch.cli.main()"
    )
    arguments = [sys.executable, "-c", program, "standardize", cards, "-o", tmp_path / "out.csv", "--workers", "1"]
    with psutil.Popen(arguments, stderr=subprocess.PIPE, text=True, start_new_session=True) as process:
        while not (workers := [child for child in process.children() if "spawn_main" in str(child.cmdline())]):
            assert process.poll() is None
            time.sleep(0.05)
        os.killpg(process.pid, signal.SIGINT) if event == "Ctrl-C" else workers[0].kill()
        (line,) = process.communicate(timeout=120)[1].strip().splitlines()
    assert line.startswith(f"gpumatch: error: {message}")
    assert not list(tmp_path.iterdir())


def test_a_gpu_cluster_needs_no_gpu_on_its_client(cluster, cards, expected, tmp_path):
    runner = replace(cluster, device=OnWorkersOnly(client=os.getpid()), partitions=2)
    assert standardize(runner, cards, tmp_path / "out.parquet") == expected
    assert match(runner, cards, tmp_path / "pairs.parquet") == match(Runner(), cards, tmp_path / "expected.parquet")


def test_a_transport_for_gpus_is_given_the_device_arrays_themselves():
    from distributed.protocol import cuda_deserialize, cuda_serialize, deserialize, serialize

    from gpumatch.cluster.held import Held

    cuda_serialize.register(OnDevice, lambda array: ({}, [array]))
    cuda_deserialize.register(OnDevice, lambda _, frames: frames[0])
    text = Text.of(pa.array(["ACME", "é"]), StandInGpu())
    header, frames = serialize(Held([text, np.arange(3)]), serializers=("cuda", "dask", "pickle"))
    assert [frame for frame in frames if isinstance(frame, OnDevice)] == [text.offsets, text.data]
    received, numbers = deserialize(header, frames).load()
    assert (received.to_arrow().to_pylist(), numbers.tolist()) == (["ACME", "é"], [0, 1, 2])
