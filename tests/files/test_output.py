import datetime
import decimal
import gzip
import json
import pickle
import subprocess
import sys
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from python_calamine import CalamineWorkbook

from gpumatch.errors import OutputError
from gpumatch.files import excel_writer, guard_formulas, open_inputs, open_output, unguard_formulas

SUFFIXES = [".csv", ".tsv", ".CSV.gz", ".csv.zst", ".jsonl", ".jsonl.gz", ".parquet", ".arrow", ".xlsx", "/"]
NAMES = pa.table({"name": ["A"]})


def write(path, *tables, **settings):
    with open_output(path, **settings) as output:
        for table in tables:
            output.write(table)
    return path


def coded(indices, dictionary):
    return pa.DictionaryArray.from_arrays(pa.array(indices, pa.int32()), pa.array(dictionary, pa.string()))


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_text_reads_back(tmp_path, read, suffix):
    ids = ["007", 'a,"b"\tc\\', "2024-01-02", "two\nlines é", "<r>x</r>"]
    tables = [
        pa.table({"id": pa.array([], pa.string()), "name": coded([], [])}),
        pa.table({"id": ids[:2], "name": coded([1, 0], ["A", "B"])}),
        pa.table({"id": ids[2:4], "name": coded([0, 1], [None, "NA", "unused"])}),
        pa.table({"id": ids[4:], "name": ["C"]}),
    ]
    path = write(f"{tmp_path}/out{suffix}", *tables)
    assert read(path).to_pydict() == {"id": ids, "name": ["B", "A", None, "NA", "C"]}
    assert len(list(tmp_path.iterdir())) == 1


@pytest.mark.parametrize("suffix", [".csv", ".parquet", ".arrow", ".xlsx", "/"])
def test_no_rows_still_gives_the_columns(tmp_path, read, suffix):
    table = read(write(f"{tmp_path}/out{suffix}", NAMES.slice(0, 0)))
    assert (table.column_names, table.num_rows) == (["name"], 0)


def test_parquet_keeps_types_and_hides_dictionaries(tmp_path):
    typed = {
        "at": pa.array([1], pa.timestamp("ms", "Europe/Paris")),
        "took": pa.array([1], pa.duration("s")),
        "big": pa.array(["x"], pa.large_string()),
        "price": [decimal.Decimal("1.10")],
        "card": [{"kind": "debit"}],
    }
    path = write(tmp_path / "out.parquet", pa.table({**typed, "name": coded([0], ["A"])}))
    assert pq.read_table(path).equals(pa.table({**typed, "name": ["A"]}))


def test_typed_values_in_text_formats(tmp_path, read):
    table = pa.table(
        {"name": ["A"], "n": [2**60], "x": [float("nan")], "ok": [True], "tags": [["a"]], "raw": [b"\xff"]}
    ).append_column("day", [[datetime.date(2024, 1, 2)]])
    line = gzip.decompress(write(tmp_path / "out.jsonl.gz", table).read_bytes())
    expected = {"name": "A", "n": 2**60, "x": None, "ok": True, "tags": ["a"], "raw": "ff", "day": "2024-01-02"}
    assert json.loads(line) == expected
    (row,) = read(write(tmp_path / "out.csv", table)).to_pylist()
    assert list(row.values()) == ["A", str(2**60), "nan", "true", '["a"]', "ff", "2024-01-02"]


def test_only_our_names_are_guarded_in_csv(tmp_path, read):
    names = ["=1+1", "+A", "-A", "@A", "\tA", " =A", "'=A", "'t Hoekje", "A=B", None]
    table = read(write(tmp_path / "out.csv", pa.table({"theirs": names, "name": names}), ours=["name"]))
    assert table["theirs"].to_pylist() == names
    assert table["name"].to_pylist() == ["'" + name for name in names[:7]] + names[7:]
    assert unguard_formulas(table["name"]).to_pylist() == names
    assert guard_formulas(pa.array([], pa.string())).to_pylist() == []


def test_numbers_and_phones_without_arithmetic_are_not_guarded():
    cells = pa.array(["-97.74", "+44 20 7946 0958", "+1-555-0100"])
    assert guard_formulas(cells).to_pylist() == ["-97.74", "+44 20 7946 0958", "'+1-555-0100"]


def test_excel_holds_text_as_text(tmp_path):
    day = datetime.date(2024, 1, 2)
    table = pa.table({"a": ["=1+1"], "b": ["007"], "c": [2**60], "d": pa.array([0.1], pa.float32()), "e": [day]})
    book = CalamineWorkbook.from_path(write(tmp_path / "out.xlsx", table))
    rows = book.get_sheet_by_index(0, load_merged_cells=False).to_python()
    assert rows[1] == ["=1+1", "007", str(2**60), 0.1, day]


@pytest.mark.parametrize("names", [pa.nulls(excel_writer.MAX_ROWS + 1), ["x" * 40_000]])
def test_excel_refuses_what_it_would_cut(tmp_path, names):
    with pytest.raises(OutputError, match="at most"):
        write(tmp_path / "out.xlsx", pa.table({"name": names}))
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("suffix", SUFFIXES)
@pytest.mark.parametrize("existed", [False, True])
def test_failure_changes_nothing(tmp_path, suffix, existed):
    def contents():
        return {path: path.is_file() and path.read_bytes() for path in tmp_path.rglob("*")}

    path = f"{tmp_path}/out{suffix}"
    if existed:
        write(path, NAMES)
    before = contents()
    with pytest.raises(KeyboardInterrupt), open_output(path) as output:
        output.write(pa.table({"name": ["B"]}))
        raise KeyboardInterrupt
    assert contents() == before


@pytest.mark.parametrize("suffix", [".csv", ".parquet", ".xlsx", "/"])
def test_no_room(tmp_path, suffix):
    script = """
import resource, sys
import numpy as np, pyarrow as pa
from gpumatch.errors import OutputError
from gpumatch.files import open_output
resource.setrlimit(resource.RLIMIT_FSIZE, (10_000, 10_000))
try:
    with open_output(sys.argv[1]) as output:
        output.write(pa.table({"x": np.random.default_rng(0).random(5_000)}))
except OutputError as error:
    print(error)
"""
    path = f"{tmp_path}/out{suffix}"
    command = [sys.executable, "-B", "-c", script, path]
    done = subprocess.run(command, capture_output=True, text=True, cwd=Path(__file__).parents[2])
    assert (done.stdout, done.stderr) == (f"cannot write {path}: file too large\n", "")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("name", "problem"),
    [
        ("out.doc", "cannot tell the format"),
        ("out.parquet.gz", "cannot tell the format"),
        ("missing/out.csv", "does not exist"),
        ("cards.csv", "would overwrite"),
        ("link.csv", "would overwrite"),
        ("hard.csv", "would overwrite"),
        ("parts/", "would overwrite"),
        ("theirs", "other Parquet files"),
        ("other.csv/", "not a folder"),
    ],
)
def test_bad_path_is_refused_on_entry(tmp_path, save, name, problem):
    source = save("name\nA\n")
    (tmp_path / "link.csv").symlink_to(source)
    (tmp_path / "hard.csv").hardlink_to(source)
    save("x", "theirs/part-0.parquet")
    save("x", "other.csv")
    with (
        open_inputs([source, write(f"{tmp_path}/parts/", NAMES)]) as inputs,
        pytest.raises(OutputError, match=problem),
        open_output(f"{tmp_path}/{name}", inputs=[inputs]),
    ):
        pytest.fail("the work began")


def test_replaced_file_keeps_its_mode_and_links(tmp_path, save, read):
    real = save("old")
    real.chmod(0o600)
    (tmp_path / "link.csv").symlink_to(real)
    write(tmp_path / "link.csv", NAMES)
    assert read(real) == NAMES
    assert real.stat().st_mode & 0o777 == 0o600


def test_parts_replace_only_our_own(tmp_path, save, read_names):
    folder = write(f"{tmp_path}/out/", NAMES, NAMES, NAMES)
    notes = save("mine", "out/notes.md")
    with open_output(folder) as output:
        assert output.is_partitioned
        for number, name in [(100_000, "C"), (1, "lost"), (1, "B")]:
            with pickle.loads(pickle.dumps(output.part(number))).open() as part:
                part.write(pa.table({"name": [name]}))
        with output.part(7).open():
            pass
        pq.write_table(pa.table({"name": ["Z"]}), output.part(0).path)
        assert read_names(folder) == ["A"] * 3
    assert notes.read_text() == "mine"
    notes.unlink()
    assert pq.read_table(folder)["name"].to_pylist() == ["Z", "B", "C"]


@pytest.mark.parametrize("suffix", [".csv", "/"])
def test_url(tmp_path, read, suffix):
    url = f"memory://{tmp_path.name}/out{suffix}"
    write(url, NAMES, NAMES)
    assert read(write(url, NAMES)) == NAMES
    with open_inputs([url]) as inputs, pytest.raises(OutputError, match="would overwrite"):
        write(url, NAMES, inputs=inputs)
