import random
from pathlib import Path

import pyarrow as pa
import pytest

from gpumatch import Index, InputError, OutputError, join
from gpumatch.jobs import name_index
from gpumatch.names import saved
from scripts.name_tasks import local_names, retyped_task

REGISTER = pa.table(
    {"id": [1, 2, 3], "name": ["Hellwerk AG", "Tallis Inc.", "Hellwerk AG"], "country": ["DE", "US", "CH"]}
)


@pytest.fixture(scope="module")
def task():
    rng = random.Random(4)
    return retyped_task(local_names(6000, rng), 6000, 300, rng)


@pytest.fixture(scope="module")
def large(task, tmp_path_factory):
    return Index.build(task.reference, tmp_path_factory.mktemp("index") / "large")


@pytest.fixture
def index(tmp_path):
    return Index.build(REGISTER, tmp_path / "register.index")


def test_an_index_answers_as_its_register_does(task, large):
    expected = join(task.queries, task.reference, threshold=0)
    assert join(task.queries, large, threshold=0).equals(expected)
    row = expected.to_pylist()[0]
    found = Index(large.path).lookup(row["name"], threshold=0)
    assert found == {"name": row["name_right"], "right_row": row["right_row"], "probability": row["probability"]}
    assert large.lookup("Zzyzx Qwv") is large.lookup("") is large.lookup(None) is None


def test_an_index_keeps_repeated_rows(tmp_path):
    index = Index.build(pa.table({"id": range(600), "name": ["Oak Inc"] * 599 + ["Tallis"]}), tmp_path / "index")
    assert (len(index), index.lookup("Tallis")["id"], index.lookup("Tallis")["right_row"]) == (600, 599, 599)
    index.remove(pa.table({"id": [0]}))
    assert index.lookup("Oak")["id"] == 1


def test_one_query_reads_a_small_part_of_the_file(task, large):
    opened = Index(large.path)
    assert opened.lookup(task.reference[0])["right_row"] == 0
    assert 0 < opened._saved._file._is_checked.mean() < 0.6


def test_adding_and_removing_equal_building_anew(index, tmp_path):
    earlier = Index(index.path)
    index.add(pa.table({"Name": ["Orlo Mills"], "id": ["4"]}))
    index.remove(pa.table({"id": [1]}))
    index.remove(["Tallis Inc.", None])
    rows = pa.table({"id": [3, 4], "name": ["Hellwerk AG", "Orlo Mills"], "country": ["CH", None]})
    names = ["Hellwerk", "Tallis", "Orlo Mills Ltd"]
    assert join(names, index.path).equals(join(names, rows))
    assert (len(index), index.lookup("Hellwerk")["id"], earlier.lookup("Hellwerk")["id"]) == (2, 3, 1)
    index.remove(rows)
    assert (len(index), index.lookup("Hellwerk")) == (0, None)


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ({"title": ["x"]}, "no column 'title'"),
        ({"id": [9]}, "no column 'name'"),
        ({"name": ["x"], "id": ["y"]}, "holds int64"),
    ],
)
def test_rows_that_do_not_fit_are_refused(index, rows, message):
    with pytest.raises(InputError, match=message):
        index.add(pa.table(rows))
    assert len(Index(index.path)) == 3


def test_a_block_is_kept_and_required(index, tmp_path):
    blocked = Index.build(REGISTER, tmp_path / "blocked", block="country")
    assert blocked.lookup("Hellwerk", "ch")["id"] == 3
    assert join(REGISTER, blocked)["id_right"].to_pylist() == [1, 2, 3]
    with pytest.raises(InputError, match="needs a value"):
        blocked.lookup("Hellwerk")
    with pytest.raises(InputError, match="no block"):
        join(REGISTER, index, block="country")


def test_damage_anywhere_gives_an_error_or_the_right_answers(task, large, tmp_path):
    whole, queries, rng, refused = large.path.read_bytes(), task.queries[:3], random.Random(0), 0
    expected = join(queries, large)
    spots = [0, 15, len(whole) - 1, len(whole) - 30, *rng.sample(range(len(whole)), 40)]
    damaged = [whole[:at] + bytes(byte ^ 0x41 for byte in whole[at : at + 9]) + whole[at + 9 :] for at in spots]
    for number, contents in enumerate([*damaged, whole[:-1], whole[:17], whole[: len(whole) // 2], b""]):
        (path := tmp_path / str(number)).write_bytes(contents)
        try:
            assert join(queries, path).equals(expected)
        except InputError:
            refused += 1
        path.unlink()
    assert 8 < refused < len(spots)


def test_a_write_that_stops_halfway_leaves_the_old_index(index, monkeypatch):
    before = index.path.read_bytes()

    def stop(*_):
        assert index.path.read_bytes() == before  # which is all that a kill would leave, beside a hidden draft
        raise KeyboardInterrupt

    monkeypatch.setattr(saved.ArrayWriter, "finish", stop)
    with pytest.raises(KeyboardInterrupt):
        index.add(["Orlo Mills"])
    assert (index.path.read_bytes(), list(index.path.parent.iterdir())) == (before, [index.path])


def test_another_writer_s_change_is_not_lost(index, monkeypatch):
    def write_after_another(*arguments):
        monkeypatch.undo()
        Index(index.path).add(["Oak Inc"])
        saved.write_index(*arguments)

    monkeypatch.setattr(name_index, "write_index", write_after_another)
    with pytest.raises(OutputError, match="changed by another process"):
        index.add(["Orlo Mills"])
    assert Index(index.path).lookup("Oak")["right_row"] == 3


def test_an_index_from_other_word_lists_is_refused_until_it_is_renewed(index, monkeypatch):
    monkeypatch.setattr(saved, "_search_digest", lambda: "later")
    with pytest.raises(InputError, match="renew it"):
        index.lookup("Tallis")
    index.add([])
    assert index.lookup("Tallis")["id"] == 2


def test_no_other_file_is_opened_or_replaced():
    with pytest.raises(InputError, match="not an index"):
        Index(__file__)
    with pytest.raises(OutputError, match="not an index"):
        name_index.check_index_path(Path(__file__))
