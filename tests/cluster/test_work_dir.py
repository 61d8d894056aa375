import os
import shutil
import threading
from dataclasses import replace
from functools import partial

import pyarrow as pa
import pytest

from gpumatch.cluster import work_dir
from gpumatch.cluster.fingerprint import fingerprint
from gpumatch.compute.partitions import Parts, Runner
from gpumatch.errors import OutputError
from gpumatch.merchants.pipeline import resolve
from gpumatch.merchants.settings import Settings
from gpumatch.merchants.words.data_files import DataFiles
from tests.cluster.jobs import RESOLVE, match, standardize


@pytest.fixture
def resumed(tmp_path, caplog):
    """Runs a job with a work folder, and gives its result and the stages that it did not run."""

    def run(job, source, *arguments):
        caplog.clear()
        with caplog.at_level("INFO", "gpumatch"):
            result = job(Runner(keeper=work_dir.WorkDir(tmp_path / "work")), source, tmp_path / "out.pq", *arguments)
        return result, {message.split()[1] for message in caplog.messages if message.startswith("Resuming")}

    return run


def test_a_stopped_job_goes_on(resumed, cards, expected, monkeypatch):
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr("gpumatch.merchants.pipeline.find_answers", lambda *_: 1 / 0)
        resumed(standardize, cards)
    result, stages = resumed(standardize, cards)
    assert result == expected
    assert {"count", "clean", "names"} <= stages
    assert "match" not in stages
    assert resumed(standardize, cards) == (expected, stages | {"match"})


def test_changes_are_noticed(resumed, cards, tmp_path, monkeypatch):
    cards = shutil.copytree(cards, tmp_path / "cards")
    before, _ = resumed(standardize, cards)
    folders = len(list((tmp_path / "work").iterdir()))

    rule = DataFiles((("cleanup.txt", "- any '^(...).+$' '\\1'"),))
    result, stages = resumed(standardize, cards, partial(resolve, settings=replace(Settings(), files=rule)))
    assert stages == {"count", "distinct"}
    assert result[0].merchants < before[0].merchants

    os.utime(cards / "0.parquet", ns=(1, 1))
    assert resumed(standardize, cards, RESOLVE) == (before, set())
    monkeypatch.setattr(work_dir, "code_hash", lambda: "newer")
    assert resumed(standardize, cards) == (before, set())
    assert len(list((tmp_path / "work").iterdir())) == folders


def test_a_search_is_kept_for_its_own_threshold(resumed, cards):
    result, _ = resumed(match, cards, 0.6)
    assert resumed(match, cards, 0.6) == (result, {"search"})
    stricter, stages = resumed(match, cards, 0.9)
    assert not stages
    assert stricter[0] < result[0]


def test_a_cut_file_is_made_again(resumed, cards, expected, tmp_path):
    resumed(standardize, cards)
    next((tmp_path / "work").glob("*-match-*/0.arrows")).write_bytes(b"cut")
    result, stages = resumed(standardize, cards)
    assert result == expected
    assert "match" not in stages


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs /dev/full")  # noqa: PTH110
def test_a_full_work_folder_is_one_line(tmp_path, monkeypatch):
    open_stream = pa.ipc.new_stream
    monkeypatch.setattr(pa.ipc, "new_stream", lambda _, *rest, **options: open_stream("/dev/full", *rest, **options))
    with pytest.raises(OutputError, match=r"^cannot write .*: no space left on device$"):
        Runner(keeper=work_dir.WorkDir(tmp_path)).keep("count", lambda: Parts([pa.table({"a": [1]})]))
    assert not list(tmp_path.iterdir())


def test_a_fingerprint_follows_what_a_stage_closes_over():
    def of(value):
        return fingerprint(lambda: value)

    tables = [pa.table({"id": [number]}) for number in (1, 2)]
    assert of(Parts(tables)) == of(Parts([pa.table({"id": [1]}), tables[1]])) != of(Parts(tables[::-1]))
    assert of(["a", "b"]) != of(["ab"]) != of([["a"], "b"])
    assert of({"a", "b"}) == of({"b", "a"})
    opaque = threading.Lock()
    assert of(opaque) != of(opaque)
