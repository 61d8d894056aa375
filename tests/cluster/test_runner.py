"""The runner of one process, the options that choose a runner, and `doctor`."""

from unittest.mock import patch

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from click.testing import CliRunner

from gpumatch.cli.commands.doctor import doctor
from gpumatch.cluster.options import RunOptions
from gpumatch.cluster.start import open_runner
from gpumatch.compute import progress
from gpumatch.compute.device import why_no_gpu
from gpumatch.compute.partitions import Parts, Runner
from gpumatch.errors import GpumatchError
from gpumatch.files.splicing import splice
from gpumatch.merchants.rows.annotating import Annotator
from gpumatch_kernels.binding import source_hash
from tests.cluster.jobs import RESOLVE, standardize


@pytest.mark.parametrize("partitions", [None, 7])
def test_a_folder_has_a_part_for_each_piece(cards, expected, tmp_path, partitions):
    assert standardize(Runner(partitions=partitions), cards, f"{tmp_path}/out/") == expected
    assert len(list((tmp_path / "out").iterdir())) == len(list(cards.iterdir()))


@pytest.mark.parametrize("target", ["out.parquet", "out/"])
@pytest.mark.parametrize("partitions", [None, 3])
def test_parquet_whose_columns_are_copied_gives_the_same(cards, expected, tmp_path, monkeypatch, target, partitions):
    monkeypatch.setattr("gpumatch.files.splicing.FEWEST_ROWS", 1)
    with patch("gpumatch.jobs.rows.splice", wraps=splice) as spliced:
        assert standardize(Runner(partitions=partitions), cards, f"{tmp_path}/{target}") == expected
    assert spliced.call_count == 5


def test_rows_are_not_decoded_twice_unless_their_file_has_changed(cards, tmp_path, monkeypatch):
    monkeypatch.setattr("gpumatch.files.splicing.FEWEST_ROWS", 1)
    rows, source = pq.read_table(cards / "0.parquet"), tmp_path / "in.parquet"
    pq.write_table(rows, source, row_group_size=250)
    with patch.object(Annotator, "annotate", side_effect=AssertionError):
        _, first = standardize(Runner(), source, tmp_path / "first.parquet")

    def reversing_the_file(runner, counts):
        pq.write_table(rows[::-1], source, row_group_size=250)
        return RESOLVE(runner, counts)

    assert standardize(Runner(), source, tmp_path / "second.parquet", reversing_the_file)[1] == first[::-1]


def test_totals_merge_across_partitions():
    runner = Runner()
    tables = Parts([pa.table({"word": words, "n": [1, 2]}) for words in (["a", "b"], ["b", "c"])])
    assert runner.gather(runner.total(tables, "word", 3)).sort_by("word").to_pydict() == {
        "word": list("abc"),
        "n": [1, 3, 2],
    }


@pytest.mark.parametrize("distinct", [30, 90_000])
def test_distinct_values_are_estimated_across_overlapping_partitions(distinct):
    names = pa.table({"name": pa.array(np.arange(distinct)).cast(pa.string())})
    parts = Parts([names[: 2 * distinct // 3], names[distinct // 3 :], names[:0]])
    assert Runner().estimate_distinct(parts, "name") == pytest.approx(distinct, rel=0.05)


def test_a_log_gets_whole_lines_as_partitions_finish(capsys, monkeypatch):
    monkeypatch.setattr(progress, "SECONDS_BETWEEN_LINES", 0)
    runner = Runner(show_progress=True)
    with runner.stage("clean"):
        runner.map(abs, Parts([1, 2]))
    log = capsys.readouterr().err
    assert "\r" not in log
    assert [line.split()[:2] for line in log.splitlines()[-2:]] == [["clean", "50%"], ["clean", "100%"]]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"workers": 2, "scheduler": "here"}, "neither --workers"),
        ({"memory_limit": "6GB"}, "needs --workers"),
        ({"workers": 2, "memory_limit": "lots"}, "a size such as 6GB"),
        ({"workers": 2, "memory_limit": "6"}, "at least 500MB"),
        ({"work_dir": "memory://work"}, "not the URL"),
        ({"work_dir": ""}, "is empty"),
        ({"work_dir": __file__}, "cannot write"),
        ({"scheduler": "nonsense://"}, "cannot reach a Dask scheduler"),
    ],
)
def test_bad_options_are_refused(options, message):
    with pytest.raises(GpumatchError, match=message), open_runner(RunOptions("cpu", **options)):
        pass


def test_doctor_says_what_it_found_and_what_would_run():
    result = CliRunner().invoke(doctor)
    assert result.exit_code == 0
    assert source_hash() in result.output
    assert f"pyarrow     {pa.__version__}" in result.output
    assert (why_no_gpu() or "the GPU equals the CPU") in result.output
