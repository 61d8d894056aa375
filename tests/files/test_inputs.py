import datetime
import json
import pickle

import fsspec
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import xlsxwriter

from gpumatch.errors import InputError
from gpumatch.files import arrow, lines, open_inputs, parse_amounts, side_by_side
from gpumatch_kernels.primitives import LONGEST_NAME


def parquet(columns, **settings):
    sink = pa.BufferOutputStream()
    pq.write_table(pa.table(columns), sink, **settings)
    return sink.getvalue().to_pybytes()


def workbook(path, **sheets):
    with xlsxwriter.Workbook(path, {"default_date_format": "yyyy-mm-dd"}) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for number, row in enumerate(rows):
                sheet.write_row(number, 1, row)
    return path


def test_parquet_pieces_are_runs_of_row_groups(save, monkeypatch):
    monkeypatch.setattr(arrow, "PIECE_ROWS", 20)
    path = save(parquet({"id": range(50), "name": pa.array(["A"] * 50).dictionary_encode()}, row_group_size=10), "x")
    with open_inputs([path]) as inputs:
        pieces = pickle.loads(pickle.dumps(inputs.pieces))
        assert inputs.row_count == 50
        assert inputs.schema == pa.schema({"id": pa.int64(), "name": pa.string()})
    assert [(piece.row_groups, piece.row_count) for piece in pieces] == [([0, 1], 20), ([2, 3], 20), ([4], 10)]
    assert pieces[0].path == str(path)
    table = pa.concat_tables(batch for piece in pieces for batch in piece.batches(["name", "id"]))
    assert table.to_pydict() == {"name": ["A"] * 50, "id": list(range(50))}
    assert table.column_names == ["name", "id"]


@pytest.mark.parametrize("new", [pa.ipc.new_file, pa.ipc.new_stream])
def test_arrow(tmp_path, read, new):
    table = pa.table({"name": pa.array(["A", None], pa.string_view()), "tags": [[1], []]})
    with new(tmp_path / "x.arrow", table.schema) as writer:
        writer.write_table(table)
    assert read(tmp_path / "x.arrow").to_pylist() == table.to_pylist()


def test_files_line_up_by_name(save, read):
    first = save("Name,mcc\nA,0742\n", "a.csv")
    second = save(parquet({"extra": [1.5], "MCC": [5411], "name": ["B"]}), "b.parquet")
    assert read(first, second).to_pydict() == {"Name": ["A", "B"], "mcc": ["0742", "5411"], "extra": [None, 1.5]}


def test_column_that_a_file_lacks_still_has_its_rows(save):
    with open_inputs([save(parquet({"a": [1, 2]}), "a.parquet"), save("b,c\nx,y\n")]) as inputs:
        assert [batch.to_pydict() for batch in inputs.pieces[0].batches(["b"])] == [{"b": [None, None]}]
        with pytest.raises(InputError, match=r"a.parquet has no column 'b'"):
            inputs.name_column("b")


def test_long_id_is_not_rounded_to_fit_another_file(save, read):
    with pytest.raises(InputError, match="'id'"):
        read(save(parquet({"id": [2**60 + 1]}), "a.parquet"), save(parquet({"id": [0.5]}), "b.parquet"))


@pytest.mark.parametrize("pattern", ["in", "in/", "in/**", "in/*/*.parquet"])
def test_folder_and_glob(tmp_path, save, read, pattern):
    for name in ["year=2024/part.10", "year=2024/part.2", "year=2023/part.1"]:
        save(parquet({"name": [name[10:]]}), f"in/{name}.parquet")
    save("", "in/_SUCCESS")
    save("half", "in/.draft/x.parquet")
    table = read(f"{tmp_path}/{pattern}")
    assert table.to_pydict() == {"name": ["part.1", "part.2", "part.10"], "year": ["2023", "2024", "2024"]}


def test_readme_in_a_folder_is_left_out_aloud(tmp_path, save, read_names, caplog):
    save("name\nA\n", "in [1]/a.csv")
    save("About", "in [1]/README.txt")
    assert read_names(tmp_path / "in [1]") == ["A"]
    assert "README.txt" in caplog.text


def test_url(tmp_path, read_names):
    memory = fsspec.filesystem("memory")
    memory.pipe({f"/{tmp_path.name}/a.csv": b"name,id\nA,1\n", f"/{tmp_path.name}/b.pq": parquet({"name": ["B"]})})
    assert read_names(f"memory://{tmp_path.name}") == read_names(f"memory://{tmp_path.name}/*") == ["A", "B"]


def test_fingerprint_follows_the_files(save):
    with open_inputs([save("name\nA\n")]) as inputs:
        before = inputs.fingerprint()
        assert inputs.fingerprint() == before
        save("name\nAB\n")
        assert inputs.fingerprint() != before


@pytest.mark.parametrize(
    ("name", "content", "problem"),
    [
        ("a.csv", b"", "is empty"),
        ("a.csv", b"\n \n", "is empty"),
        ("a.csv", b"%PDF-1.7\n%\xe2\xe3", "is not a table"),
        ("a.parquet", parquet({"a": [1]})[:-9], "cannot read"),
        ("a.parquet", b"name\nA\n", "cannot read"),
        ("a.xlsx", b"name\nA\n", "is not a workbook"),
        ("a.json", b'[\n {"name": "A"}\n]', "line 1 is not a JSON object"),
        ("a.jsonl", b'{"name": "A"}\n\n{"name": \n', "line 3 is not a JSON object"),
        ("a.jsonl", b'{"name": "A"}\nnull\n', "line 2 is not a JSON object"),
    ],
    ids=range(9),
)
def test_unreadable_file(save, read, name, content, problem):
    with pytest.raises(InputError, match=problem) as caught:
        read(save(content, name))
    assert name in str(caught.value)
    assert "\n" not in str(caught.value)


def test_missing_file(tmp_path, read):
    with pytest.raises(InputError, match=r"nothing.csv: no such file"):
        read(tmp_path / "nothing.csv")


@pytest.mark.parametrize(
    ("header", "column"),
    [
        ("Date,MERCHANT_NAME ,Description", "MERCHANT_NAME "),
        ("merchant_name,descriptor,mcc", "descriptor"),
        ("Buchungstag,Auftraggeber/Empfänger,Buchungstext", "Auftraggeber/Empfänger"),
    ],
)
def test_obvious_column(save, header, column):
    with open_inputs([save(f"{header}\n1,x,y\n")]) as inputs:
        assert inputs.name_column(None) == inputs.name_column(column.lower()) == column


@pytest.mark.parametrize(("header", "requested"), [("Name,Description", None), ("a,b", None), ("name,b", "c")])
def test_column_in_doubt_lists_the_columns(save, header, requested):
    listed = ", ".join(map(repr, header.split(",")))
    with open_inputs([save(f"{header}\nx,y\n")]) as inputs, pytest.raises(InputError, match=listed):
        inputs.name_column(requested)


def test_numbers_as_names(save, read_names):
    assert read_names(save(parquet({"name": [76, None]}), "a.parquet")) == ["76", None]


@pytest.mark.parametrize(
    ("name", "place"), [("a.csv", "line 7"), ("a.jsonl", "line 4"), ("a.parquet", "row 3"), ("a.xlsx", "row 5")]
)
def test_bad_cell_is_named_by_its_place(tmp_path, save, monkeypatch, name, place):
    monkeypatch.setattr(arrow, "PIECE_ROWS", 1)
    rows = [("A", "1"), ("B\nC", "2"), ("D", "ten")]
    save('Title\nname,amount\nA,1\n\n"B\nC",2\nD,ten\n', "a.csv")
    save("\n" + "\n".join(json.dumps({"name": name, "amount": amount}) for name, amount in rows), "a.jsonl")
    save(parquet({"amount": [amount for _, amount in rows]}, row_group_size=2), "a.parquet")
    workbook(tmp_path / "a.xlsx", Data=[["Title"], ["name", "amount"], *rows])
    with pytest.raises(InputError, match=f"{name}, {place}: 'ten' in"), open_inputs([tmp_path / name]) as inputs:
        for batch in (batch for piece in inputs.pieces for batch in piece.batches()):
            try:
                parse_amounts(batch["amount"])
            except InputError as error:
                raise pickle.loads(pickle.dumps(error)) from None  # as from a worker


def test_name_past_the_engines_limit_is_named_by_its_line(save, read_names):
    longest = "É" * LONGEST_NAME
    assert read_names(save(f"name\n{longest}\n")) == [longest]
    with pytest.raises(InputError, match=f"cards.csv, line 3: .* limit of {LONGEST_NAME:,} characters"):
        read_names(save(f"name\nA\n{longest}X\n"))


def test_side_by_side_makes_room():
    rows = pa.table({"Stage": [1], "stage_input": [2], "other": [3]})
    table = side_by_side(rows, pa.table({"stage": [4]}))
    assert table.to_pylist() == [{"Stage_input_input": 1, "stage_input": 2, "other": 3, "stage": 4}]


@pytest.mark.parametrize("block", [10, 10_000])
def test_json_lines_keep_their_values(save, read, monkeypatch, block):
    monkeypatch.setattr(lines, "BLOCK_CHARACTERS", block)
    rows = [
        {"name": "A", "date": "2024-01-02", "amount": 1, "zip": "01234", "id": 1, "card": {"since": "2020-01-01"}},
        {"name": "É", "date": "2024-01-03", "amount": 2.5, "zip": 90210, "id": 10**20 + 1, "late": True},
    ]
    assert read(save("\n".join(map(json.dumps, rows)), "a.jsonl", "utf-8-sig")).to_pylist() == [
        rows[0] | {"id": "1", "late": None},
        rows[1] | {"id": str(10**20 + 1), "zip": "90210", "card": None},
    ]


def test_workbook(tmp_path, read, read_names):
    day = datetime.date(2024, 1, 2)
    rows = [[day, "TOTAL", 4.5, "007", 5411], [day, 76, 5, "008", 5541], [None, "Total", 9.5, None, None]]
    header = ["Date", "Merchant", "Amount", "Id", "MCC"]
    path = workbook(tmp_path / "a.xlsx", Notes=[["Made in January"]], Data=[["Title"], [], header, *rows], Empty=[])
    assert read_names(path) == ["TOTAL", "76", None]
    table = read(path)
    assert table.slice(0, 1).to_pylist() == [dict(zip(header, rows[0], strict=True))]
    assert table["MCC"].type == pa.int64()


def test_several_sheets_need_a_choice(tmp_path, read_names):
    path = workbook(tmp_path / "a.xlsx", Jan=[["name"], ["A"]], Feb=[["name"], ["B"]])
    with pytest.raises(InputError, match="--sheet with one of 'Jan', 'Feb'"):
        read_names(path)
    assert read_names(path, sheet="feb") == ["B"]


def test_sheet_that_is_a_plain_list(tmp_path, read_names, caplog):
    assert read_names(workbook(tmp_path / "a.xlsx", Names=[["Acme"], ["Beta"]])) == ["Beta"]
    assert "took 'Acme' as the header; --header-row 0" in caplog.text
    assert read_names(workbook(tmp_path / "a.xlsx", Names=[["Acme"], ["Beta"]]), header_row=0) == ["Acme", "Beta"]


def test_json_lines_keyed_by_ids_is_refused(save, read):
    path = save("".join(f'{{"name": "A", "id{row}": 1}}\n' for row in range(100_000)), "cards.jsonl")
    with pytest.raises(InputError, match="limit of 5,000 different keys"):
        read(path)


def test_rows_nested_in_one_json_object_are_refused_with_the_cause(tmp_path):
    path = tmp_path / "cards.json"
    path.write_text('{"transactions": [{"name": "LUNA BAKERY"}]}')
    with pytest.raises(InputError, match="no column of plain values"), open_inputs([path]) as inputs:
        inputs.name_column()
