"""Files that could silently lose rows, count them twice, or take far too long."""

import json
import zipfile
from threading import Thread

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pyftpdlib.authorizers import DummyAuthorizer
from pyftpdlib.handlers import FTPHandler
from pyftpdlib.servers import FTPServer

from gpumatch.errors import InputError, OutputError
from gpumatch.files import open_inputs, open_output, swap


def write(path, names, **settings):
    with open_output(path, **settings) as output:
        for name in names:
            output.write(pa.table({"name": [name]}))


def seen_during_replacement(folder, monkeypatch):
    """Return what a reader would find if the process were killed after each step."""
    seen = set()

    def and_look(step):
        def run(*paths):
            step(*paths)
            try:
                seen.add("".join(pq.read_table(folder, ignore_prefixes=[".", "notes"])["name"].to_pylist()))
            except pa.ArrowInvalid:
                seen.add("an error")
            assert (folder / "notes.md").read_text() == "mine"

        return run

    write(f"{folder}/", "ABC")
    (folder / "notes.md").write_text("mine")
    for step in ("_move", "_swap"):
        monkeypatch.setattr(swap, step, and_look(getattr(swap, step)))
    write(folder, "XY")
    return seen


def test_a_reader_of_a_folder_sees_the_old_result_or_the_new(tmp_path, monkeypatch):
    (folder := tmp_path / "out").mkdir(0o700)
    before = folder.stat()
    assert seen_during_replacement(folder, monkeypatch) == {"XY"}
    assert (folder.stat().st_ino, folder.stat().st_mode) == (before.st_ino, before.st_mode)
    assert [path.name for path in tmp_path.iterdir()] == ["out"]
    assert len(list(folder.iterdir())) == 3


def test_a_folder_that_cannot_be_swapped_is_unreadable_until_it_is_whole(tmp_path, monkeypatch, read_names):
    (tmp_path / "out" / ".subfolder").mkdir(parents=True)
    assert seen_during_replacement(tmp_path / "out", monkeypatch) == {"an error"}
    assert read_names(tmp_path / "out") == ["X", "Y"]


def test_the_next_run_repairs_a_folder_that_was_left_unfinished(tmp_path, save, read_names):
    save("stopped", f"out/{swap.UNFINISHED}")
    with pytest.raises(InputError, match="unfinished"):
        read_names(tmp_path / "out")
    write(tmp_path / "out", "X")
    assert read_names(tmp_path / "out") == ["X"]


@pytest.mark.parametrize("pattern", ["in", "in/*.csv", "**/*.csv"])
def test_an_output_among_the_inputs_is_refused(tmp_path, save, pattern):
    save("name\nA\n", "in/a.csv")
    with open_inputs([tmp_path / pattern]) as inputs:
        with pytest.raises(OutputError, match="next run would read it"):
            write(tmp_path / "in/result.csv", "A", inputs=inputs)
        write(tmp_path / "in/_result.csv", "A", inputs=inputs)
        write(tmp_path / "result.parquet", "A", inputs=inputs)


def test_a_folder_inside_the_input_folder_is_refused(tmp_path, save):
    save("name\nA\n", "in/a.csv")
    with open_inputs([tmp_path / "in"]) as inputs, pytest.raises(OutputError, match="next run would read it"):
        write(f"{tmp_path}/in/result/", "A", inputs=inputs)


@pytest.mark.parametrize("rows_before", [0, 300])
@pytest.mark.parametrize("last", ['PIPE 12"', "PIPE", '"PIPE"'])
def test_stray_quotes_in_a_tsv_swallow_no_rows(save, read_names, rows_before, last):
    names = [*["SHOP"] * rows_before, "A", '"JOES PIZZA', "B", "C", last]
    path = save("id\tname\tamount\n" + "".join(f"1\t{name}\t2.50\n" for name in names), "cards.tsv")
    assert read_names(path) == [*names[:-1], "PIPE" if last == '"PIPE"' else last]


def test_a_cell_of_several_lines_in_a_tsv_stays_one(save, read):
    table = read(save('name\tnote\tmore\nA\t"one\ntwo"\tx\nB\ty\t"three\nfour"\nC\ty\tz\n', "cards.tsv"))
    assert table.to_pydict() == {"name": list("ABC"), "note": ["one\ntwo", "y", "y"], "more": ["x", "three\nfour", "z"]}


def test_stray_quotes_in_a_csv_are_named(save, read_names):
    with pytest.raises(InputError, match="line 3 opens a quote that takes in the next 2 lines"):
        read_names(save('id,name,amount\n1,A,2\n1,"JOES PIZZA,2\n1,B,2\n1,PIPE 12",2\n'))


@pytest.mark.parametrize(("total", "last_name"), [("30.75", None), ("30.00", "Total")])
@pytest.mark.parametrize("date", ["", "2026-01-31,"])
def test_a_last_row_that_is_the_sum_is_no_merchant(save, read_names, total, last_name, date):
    rows = ["SHOP,10.25", "Total,20.50", f"Total,{total}"]
    path = save(("date," if date else "") + "name,amount\n" + "".join(f"{date}{row}\n" for row in rows))
    assert read_names(path) == ["SHOP", "Total", last_name]


def test_an_empty_cell_too_many_is_dropped_unless_the_row_has_shifted(save, read):
    head = "name,amount,note\nA,1.50,x\nB,2.50,\n"
    assert read(save(head + "C,3.50,y,\n"))["note"].to_pylist() == ["x", None, "y"]
    with pytest.raises(InputError, match="line 4 has 4 cells"):
        read(save(head + "C,1,234.50,\n"))


def test_json_lines_with_very_sparse_keys_are_refused(save, read):
    lines = (json.dumps({"name": "A", f"k{row % 4900}": 1}) for row in range(20_000))
    with pytest.raises(InputError, match="4,901 different keys, of which each line holds only a few"):
        read(save("\n".join(lines), "cards.jsonl"))


@pytest.mark.parametrize(("inner", "expected"), [("t.csv", "A"), ("*.csv", "A"), ("more", "B"), ("**/*.csv", "BA")])
def test_a_chained_url(tmp_path, read_names, inner, expected):
    with zipfile.ZipFile(tmp_path / "cards.zip", "w") as archive:
        archive.writestr("t.csv", "name\nA\n")
        archive.writestr("more/u.csv", "name\nB\n")
    assert read_names(f"zip://{inner}::file://{tmp_path}/cards.zip") == list(expected)


def test_a_url_with_a_host_and_a_password(tmp_path, save, read_names):
    save("name\nA\n", "in/t.csv")
    users = DummyAuthorizer()
    users.add_user("me", "secret", str(tmp_path), perm="elradfmw")
    server = FTPServer(("127.0.0.1", 0), type("Handler", (FTPHandler,), {"authorizer": users}))
    Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
    url = f"ftp://me:secret@127.0.0.1:{server.address[1]}"
    try:
        assert read_names(f"{url}/in/t.csv") == read_names(f"{url}/in") == read_names(f"{url}/in/*.csv") == ["A"]
        write(f"{url}/out.csv", "B")
        assert read_names(tmp_path / "out.csv") == ["B"]
        with pytest.raises(InputError, match="no such file") as refusal:
            read_names(f"{url}/missing.csv")
        assert "secret" not in str(refusal.value)
    finally:
        server.close_all()
