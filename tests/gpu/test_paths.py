"""Every GPU path against the CPU: on a GPU where there is one, and on stand-ins, which check only our own side."""

import shutil
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest

from benchmarks import in_memory
from benchmarks.gpu import against_the_cores, searches
from benchmarks.in_memory import generated_counts
from gpumatch.cluster import devices
from gpumatch.cluster.devices import plan_device
from gpumatch.cluster.options import RunOptions
from gpumatch.cluster.parity import NAMES, compare_with_cpu
from gpumatch.cluster.start import open_runner
from gpumatch.compute.device import CPU
from gpumatch.compute.partitions import Runner
from gpumatch.compute.regex import strings_on
from gpumatch.compute.text import Text
from gpumatch.errors import DeviceError, InputError
from gpumatch.merchants.reading.reader import Reader
from gpumatch.merchants.words.data_files import DataFiles
from gpumatch.search import brute_force
from gpumatch.search import nearest as search
from gpumatch.search.tfidf import Ngrams
from tests.cluster.jobs import match, standardize, write_cards
from tests.gpu import stand_in_pylibcudf, stand_ins

TIED = [f"SHOP {chr(0x4E00 + number)}" for number in range(60)]
"""Each is exactly as like every other."""


@pytest.fixture(scope="module")
def cards(tmp_path_factory):
    return write_cards(tmp_path_factory.mktemp("cards"), files=2, rows=900, distinct=500)


def self_join(names, device, k, threshold):
    ngrams = Ngrams.of(Text.of(pa.array(names), device))
    vectors = ngrams.weigh(ngrams.vocabulary(), len(ngrams.kinds))
    return search.top_k(vectors, vectors, k, threshold).to_arrow().to_pydict()


def test_the_sample_agrees(gpu):
    compare_with_cpu(gpu)


@pytest.mark.parametrize("target", ["out.parquet", "out/"])
def test_standardizing_agrees(gpu, cards, tmp_path, target):
    assert standardize(Runner(gpu), cards, f"{tmp_path}/{target}") == standardize(Runner(), cards, tmp_path / "cpu.pq")


@pytest.mark.parametrize("descriptors", [["PAYPAL *ACME 402-935-7733", "Café Marée Ltd #12", "***", "BP"], [""], []])
def test_reading_agrees(gpu, descriptors):
    reader, column = Reader.of(DataFiles()), pa.array(descriptors, pa.string())
    assert reader.read(Text.of(column, gpu)).to_arrow() == reader.read(Text.of(column)).to_arrow()


@pytest.mark.parametrize(("k", "threshold"), [(1, 0), (3, 0.05), (10, 0.8), (50, 0.3), (2, 1)])
def test_cumls_candidates_give_the_same_answers_under_ties(gpu, k, threshold):
    if not gpu.has("cuml"):
        pytest.skip("this path has no cuML")
    names = [*TIED, *NAMES[:120], *["SAME"] * 40]
    assert self_join(names, replace(gpu, search="cuml"), k, threshold) == self_join(names, CPU, k, threshold)


def test_the_benchmark_compares_each_search_with_the_cpu(gpu):
    rows = list(searches("sample", pa.array(NAMES), 1, replace(gpu, search="pruned")))
    assert [row["equal"] for row in rows if "equal" in row] == [True] * (2 + gpu.has("cuml"))
    assert sum("projected" in row["path"] for row in rows) == 1 + gpu.has("cuml")
    assert [row.get("equal") for row in against_the_cores(in_memory.standardize, generated_counts(200), gpu)] == [
        None,
        True,
    ]


def test_workers_on_gpus_agree(real_gpu, cards, tmp_path):
    pytest.importorskip("dask_cuda")
    with open_runner(RunOptions("gpu", workers=1)) as runner:
        for job in (standardize, match):
            assert job(runner, cards, f"{tmp_path}/{job.__name__}/") == job(Runner(), cards, tmp_path / "cpu.parquet")


def test_only_queries_with_ties_past_their_candidates_are_searched_again(stand_in):
    ngrams = Ngrams.of(Text.of(pa.array([*TIED, "ALPHA", "ALPHAS", "OMEGA"]), stand_in))
    vectors = ngrams.weigh(ngrams.vocabulary(), len(ngrams.kinds))
    _, unsure = brute_force.fill_slots(vectors, vectors, 2, np.float32(0.05))
    assert unsure.tolist() == list(range(len(TIED)))


@pytest.mark.parametrize("choice", ["auto", "cuml", "pruned"])
def test_cuml_searches_only_when_it_is_asked_for(stand_in, choice):
    self_join(TIED, replace(stand_in, search=choice), 3, 0.3)
    assert bool(stand_ins.USAGE.cuml_calls) == (choice == "cuml")


@pytest.mark.parametrize("rows", [26, 9999, 10_000, 10_001, 20_025, 4_000_003])
def test_no_batch_is_shorter_than_the_list_of_neighbours(rows):
    size = brute_force.batch_size(rows, 26)
    assert (rows % size or size) >= 26
    assert size < 1.01 * brute_force.ROWS_PER_BATCH


def test_a_wrong_kernel_stops_the_run():
    class Faulty(stand_ins.StandInGpu):
        def launch(self, kernel, items, *arguments, **options):
            super().launch(kernel, items - (kernel.__name__ == "offer_candidates"), *arguments, **options)

    with pytest.raises(DeviceError, match=r"disagree on .*--device cpu"):
        compare_with_cpu(Faulty())


def test_a_pattern_that_cudf_reads_differently_stops_the_run(stand_in, monkeypatch):
    def ignoring_case(column, pattern):
        return stand_in_pylibcudf.Column.of(pc.match_substring_regex(column.array, pattern, ignore_case=True))

    monkeypatch.setattr(stand_in_pylibcudf.strings.contains, "contains_re", ignoring_case)
    with pytest.raises(DeviceError, match=r"disagree on the pattern \^A"):
        strings_on(Text.of(pa.array(["A", "a"]), stand_in)).contains("^A")


def test_cudf_writes_one_file_from_several_pieces(stand_in, cards, tmp_path):
    for number in range(2):
        shutil.copy(cards / f"{number}.parquet", tmp_path)
    found = standardize(Runner(stand_in), tmp_path / "[01].parquet", tmp_path / "out.parquet")
    assert pq.read_metadata(tmp_path / "out.parquet").metadata[b"writer"] == b"the stand-in"
    assert found == standardize(Runner(), cards, tmp_path / "cpu.parquet")


@pytest.mark.parametrize("target", ["out.parquet", "out/"])
def test_rows_that_cudf_writes_differently_leave_no_output(stand_in, cards, tmp_path, monkeypatch, target):
    monkeypatch.setattr(stand_in_pylibcudf.sorting, "sort_by_key", lambda table, *_: table)
    with pytest.raises(DeviceError, match="disagree on writing rows"):
        standardize(Runner(stand_in), cards / "0.parquet", f"{tmp_path}/{target}")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    "extra", [pa.array([float("nan"), None]), pa.array(["a", None], pa.large_string()), pa.array([[1], []])]
)
def test_users_columns_come_through_unchanged(gpu, tmp_path, extra):
    source = tmp_path / "in.parquet"
    pq.write_table(pa.table({"stage": extra, "descriptor": ["SQ *CAFE", None]}), source)
    _, rows = standardize(Runner(gpu), source, f"{tmp_path}/out/")
    assert rows["stage_input"].type == extra.type
    assert str(rows["stage_input"].to_pylist()) == str(extra.to_pylist())
    assert rows["facilitator"].to_pylist() == ["Square", None]


def test_cuml_is_checked_in_several_batches_and_only_when_it_is_asked_for(stand_in, monkeypatch):
    monkeypatch.setattr(brute_force, "ROWS_PER_BATCH", 100)
    compare_with_cpu(stand_in)
    assert not stand_ins.USAGE.cuml_calls
    compare_with_cpu(replace(stand_in, search="cuml"))
    fitted = [call[1][1].shape[0] for call in stand_ins.USAGE.cuml_calls if call[0].endswith("fit")]
    assert fitted[-1] == 250


@pytest.mark.parametrize(
    ("device", "rows", "expected"),
    [("auto", 1000, "cpu"), ("auto", 10**6, "gpu"), ("auto", None, "gpu"), ("gpu", 1000, "gpu")],
)
def test_a_small_input_stays_on_the_cpu(monkeypatch, device, rows, expected):
    monkeypatch.setattr(devices, "why_no_gpu", lambda: None)
    monkeypatch.setattr(devices, "start_device", lambda _: None)
    assert devices.choose_device(device, rows=rows).name == expected


def test_cuml_needs_a_gpu():
    with pytest.raises(InputError, match="only on a GPU"):
        plan_device("cpu", "cuml", None)
    with pytest.raises(DeviceError, match="No usable GPU: no driver"):
        plan_device("auto", "cuml", "no driver")
