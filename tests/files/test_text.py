import csv
import gzip
import io
import random
import subprocess
import sys
from pathlib import Path

import pyarrow as pa
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from gpumatch.errors import InputError
from gpumatch.files import ReadOptions, open_inputs

ROOT = Path(__file__).parents[2]
HEADER = ["Date", "Merchant Name", "Amount", "Id"]
ROWS = [
    ["02.01.2024", "CAFÉ NERO £5", "1.234,50", "007"],
    ["13.01.2024", 'ACME, "THE" INC', "-4,50", "12345678901234567890"],
    ["03.02.2024", "NA", "12,00", "1e5"],
]
EXPECTED = [dict(zip(HEADER, row, strict=True)) for row in ROWS]


def as_csv(rows=(HEADER, *ROWS), **dialect):
    out = io.StringIO()
    csv.writer(out, **dialect).writerows(rows)
    return out.getvalue()


@pytest.fixture
def small_blocks(monkeypatch):
    monkeypatch.setattr("gpumatch.files.lines.BLOCK_CHARACTERS", 1024)


@pytest.mark.parametrize("separator", ",;\t|")
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "cp1252"])
def test_values_do_not_depend_on_how_the_file_was_saved(save, read, separator, line_end, encoding):
    path = save(as_csv(delimiter=separator, lineterminator=line_end), encoding=encoding)
    assert read(path).to_pylist() == EXPECTED


@pytest.mark.parametrize(
    ("encoding", "names"),
    [
        ("cp932", ["セブンイレブン 東京", "ファミリーマート"]),
        ("gbk", ["星巴克咖啡 北京", "中国石油", "美团外卖"]),
        ("cp1251", ["Пятёрочка Москва", "Магнит"]),
        ("cp1252", ["SOCIÉTÉ GÉNÉRALE", "CRÈME À LA"]),
    ],
)
def test_code_pages(save, read_names, encoding, names):
    assert read_names(save("id,name\n" + "".join(f"1,{name}\n" for name in names), encoding=encoding)) == names


@pytest.mark.parametrize("encoding", ["cp1252", "utf-8"])
def test_first_accent_far_from_the_head(save, read_names, encoding):
    path = save("id,name\n" + "1,STARBUCKS\n" * 700_000 + "2,CAFÉ\n", encoding=encoding)
    assert read_names(path)[-2:] == ["STARBUCKS", "CAFÉ"]


def test_wrong_encoding_names_the_line_and_the_option(save, read):
    path = save("id,name\n" + "1,A\n" * 300 + "2,CAFÉ\n", encoding="cp1252")
    with pytest.raises(InputError, match=r"cards.csv, line 302 .*--encoding"):
        read(path, encoding="utf-8")


@pytest.mark.parametrize(
    "title",
    [
        "Card spending\n\n",
        "Spending, by card,,\n,,,\n",
        "Account:,1234\nName:,Card one\nPeriod,2024-01\n\n",
        "Account,1234,Period,2024-01\n",
        '"Two\nlines"\n',
        "When,Who,,\n",
        "Details,,,\n",
        "sep=,\n",
        "\n\n",
    ],
)
def test_title_above_the_header(save, read, title):
    assert read(save(title + as_csv())).to_pylist() == EXPECTED


def test_rows_that_are_left_out_are_reported(save, read, caplog):
    assert read(save("Report\nfoo,bar\nx,1\ny,2\n")).to_pydict() == {"foo": ["x", "y"], "bar": ["1", "2"]}
    assert "took row 2 as the header" in caplog.text


@pytest.mark.parametrize(
    "content",
    [
        "foo,bar\nx,\nname,y\nz,w\n",
        "id,foo,bar\n1,x,\n2,Company,y\n3,z,w\n",
        ",name\n0,A\n1,Company\n2,C\n",
        "id,foo,bar\n1,x,y\n\n2,Company,y\n3,z,w\n",
        "foo,2023,2024\nx,1,2\ny,3,4\nz,5,6\n",
    ],
)
def test_data_is_not_taken_for_the_header(save, read, content):
    assert read(save(content)).num_rows == 3


def test_file_without_a_header_keeps_its_first_row(save, read):
    table = read(save(as_csv(ROWS)))
    assert table.column_names == ["column_1", "column_2", "column_3", "column_4"]
    assert table["column_2"].to_pylist() == [row[1] for row in ROWS]


def test_options_settle_the_layout(save, read):
    path = save("name:x\na:b\nc:d\n")
    assert read(path, separator=":", header_row=2).to_pylist() == [{"a": "c", "b": "d"}]
    assert read(path, separator="none", header_row=0)["name"].to_pylist() == ["name:x", "a:b", "c:d"]
    with pytest.raises(InputError, match="--header-row"):
        read(path, header_row=9)


@pytest.mark.parametrize("bad", [{"separator": "ab"}, {"encoding": "zip"}, {"header_row": -1}, {"decimal": "x"}])
def test_bad_option(bad):
    with pytest.raises(InputError, match="--" + next(iter(bad)).replace("_", "-")):
        ReadOptions(**bad)


@pytest.mark.parametrize(
    ("name", "content", "names"),
    [
        ("names.txt", 'Acme, Inc\n"Joe\n\nB;C\n', ["Acme, Inc", '"Joe', None, "B;C"]),
        ("names.txt", "Smith, John\nDoe, Jane\n", ["Smith, John", "Doe, Jane"]),
        ("names.txt", "Acme, Company\nBeta, Company\n", ["Acme, Company", "Beta, Company"]),
        ("names.txt", "A\n\nB\n\nCompany\n", ["A", None, "B", None, "Company"]),
        ("names.txt", "Name, Amount\nA, 1\n", ["A"]),
        ("names.txt", "Descriptor\nA\nB", ["A", "B"]),
        ("names.txt", "id\tPayee\n1\tA\n", ["A"]),
        ("names.csv", 'name\nAcme, Inc\n"B, C"\n', ["Acme, Inc", "B, C"]),
        ("names.csv", 'foo\n"B, C"\n"D, E"\n', ["B, C", "D, E"]),
        ("names.csv", "My list, 2024\n\nname\nA\n", ["A"]),
        ("names.csv", "id,name", []),
        ("cards.csv", "id, name, note\n1, A\0, " + "x;y " * 50, ["A\0"]),
        ("names.csv", "name\nA, B, C\nD, E, F\n", ["A, B, C", "D, E, F"]),
        ("cards.xls", "id\tname\n1\tA\n", ["A"]),
        ("cards.csv", 'id, name, note\n1, "A, B", x\n', ["A, B"]),
        ("cards.csv", "id,name\n1,A,\n2,B,\n", ["A", "B"]),
        ("cards.csv", 'id,name\n1,12" PIZZA\n2,"B\n,C"\n', ['12" PIZZA', "B\n,C"]),
    ],
)
def test_names(save, read_names, name, content, names):
    assert read_names(save(content, name)) == names


def test_repeated_and_missing_headers(save, read):
    assert read(save("name,a,a,a_2,,\nx,1,2,3,4,5\n")).column_names == ["name", "a", "a_3", "a_2", "", "column_6"]


@pytest.mark.parametrize("compress", [gzip.compress, lambda data: pa.compress(data, "zstd", asbytes=True)])
def test_compressed(save, read, compress):
    packed = compress(as_csv([HEADER, *ROWS * 50]).encode())
    assert read(save(packed, "cards.csv.gz")).to_pylist() == EXPECTED * 50
    with pytest.raises(InputError, match=r"cut\.csv\.gz"):
        read(save(packed[:-20], "cut.csv.gz"))


def test_total_rows_pass_through_without_a_name(save, read, read_names):
    purchases = "2024-01-02,TOTAL,45.00\n2024-01-03,STAN'S TOTAL,\n" + "2024-01-04,BP,1.00\n" * 30
    others = ",Total,9.00\n,,\n\n,January total,9.00\nTotal,9.00\n2024-01-31,Subtotal,9.00\ndate,payee,amount\n"
    path = save(f"date,payee,amount\n{purchases}{others},SHELL,1.00\n")
    assert read_names(path) == ["TOTAL", "STAN'S TOTAL"] + ["BP"] * 30 + [None] * 6 + ["SHELL"]
    assert read(path)["payee"][32].as_py() == "Total"


def test_total_with_nothing_to_tell_it_by_is_the_brand(save, read_names):
    assert read_names(save("name,amount\nBP,1.00\nTOTAL,2.00\nGrand Total,3.00\n")) == ["BP", "TOTAL", None]


@pytest.mark.usefixtures("small_blocks")
def test_short_row_is_kept_in_place_and_named(save, read, caplog):
    lines = [f"{number},A,x" for number in range(1000)]
    lines[700] = "700,B"
    table = read(save("id,name,note\n\n" + "\n".join(lines)))
    assert table["id"].to_pylist() == [str(number) for number in range(1000)]
    assert table.slice(700, 1).to_pylist() == [{"id": "700", "name": "B", "note": None}]
    assert "cards.csv, line 703 has 2 of 3 cells" in caplog.text


@pytest.mark.usefixtures("small_blocks")
@pytest.mark.parametrize("rows_before", [2, 500])
@pytest.mark.parametrize(
    ("lines", "problem"),
    [
        ("1,ACME, INC,x\n", "has 4 cells"),
        ("1,ACME, INC,\n", "has 4 cells"),
        ('1,"ACME,x\n2,B,y\n', "has a quote"),
        ('1,"ACME,x\n2,"B",y\n', "has a quote"),
        ('1,A,"x\n2,B,y\n', "has a quote"),
        ('1,A,"x\n', "has a quote"),
        ("1," + "A" * 4_100_000 + ",x\n", "is longer than"),
        ("1," * 6000 + "\n", "has (6001 cells|more than the limit)"),
    ],
    ids=range(8),
)
def test_broken_row_is_named_by_file_and_line(save, read_names, rows_before, lines, problem):
    path = save("id,name,note\n" + "0,A,x\n" * rows_before + lines)
    with pytest.raises(InputError, match=rf"cards.csv, line {rows_before + 2} {problem}"):
        read_names(path)


@pytest.mark.usefixtures("small_blocks")
@settings(max_examples=60, deadline=None, derandomize=True, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.lists(st.lists(st.text('ab,;"\n\r \t\\é', max_size=6), min_size=3, max_size=3), min_size=1, max_size=20),
    st.sampled_from(",;\t"),
    st.sampled_from(["utf-8", "utf-16"]),
)
def test_any_well_formed_csv_reads_back(save, read, rows, separator, encoding):
    table = read(save(as_csv([["name", "b", "c"], *rows * 10], delimiter=separator), encoding=encoding))
    assert [[cell or "" for cell in row.values()] for row in table.to_pylist()] == rows * 10


@pytest.mark.parametrize("size", range(1, 30))
def test_block_can_end_anywhere(save, read, monkeypatch, size):
    monkeypatch.setattr("gpumatch.files.lines.BLOCK_CHARACTERS", size)
    rows = [["1", '12" PIZZA'], ["2\r\n", "A\r\nB,C\r\n"], ["3", "D"]]
    content = 'id,name\r\n1,12" PIZZA\r\n' + as_csv(rows[1:])
    assert [list(row.values()) for row in read(save(content)).to_pylist()] == rows
    with pytest.raises(InputError, match="line 8 has 3 cells"):
        read(save(content + "4,E,F\r\n"))


def test_opening_reads_only_the_head(save):
    with open_inputs([save("id,name\n" + "1,A\n" * 1000 + "1,2,3\n")]) as inputs:
        assert (inputs.schema.names, inputs.row_count) == (["id", "name"], None)


def test_pipe_to_pipe_imports_only_what_it_uses():
    script = """
import sys
from gpumatch.files import open_inputs, open_output
assert "pandas" not in sys.modules
with open_inputs(["-"]) as inputs, open_output("-", inputs=inputs) as output:
    for _ in range(2):
        output.write(next(inputs.pieces[0].batches()))
assert not {"numba", "scipy", "clevercsv", "fsspec", "pyarrow.parquet", "python_calamine"} & set(sys.modules)
"""
    piped = gzip.compress("id;name\n007;Café\n".encode("utf-16"))
    done = subprocess.run([sys.executable, "-c", script], input=piped, capture_output=True, check=True, cwd=ROOT)
    assert done.stdout.decode() == '"id","name"\n' + '"007","Café"\n' * 2


def test_program_that_stops_in_the_middle_of_a_url_exits(save):
    script = """
import sys
from gpumatch.files import open_inputs
with open_inputs(sys.argv[1:]) as inputs:
    batches = inputs.pieces[0].batches()
    next(batches)
    sys.exit(3)
"""
    path = save("id,name\n" + "1,CAFÉ NERO 123456\n" * 1_000_000, encoding="utf-16")
    assert subprocess.run([sys.executable, "-c", script, path.as_uri()], timeout=60, cwd=ROOT).returncode == 3


@pytest.mark.parametrize("quoting", [csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
@pytest.mark.parametrize("encoding", ["utf-8-sig", "cp1252", "utf-16"])
def test_a_large_file_is_cut_only_between_rows(save, read, read_names, monkeypatch, quoting, encoding):
    names = ["CAFÉ", 'THE "BAR"', "A\nB", '\n"\n"x', ",", "ACME, INC", "Total", "one\ntwo\nthree", "SHOP"]
    rows = [["02.01.2024", name, "2.00", "7"] for name in random.Random(0).choices(names, k=400)]
    path = save(as_csv([["Card statement"], HEADER, *ROWS[2:] * 30, *rows], quoting=quoting), encoding=encoding)

    def seen():
        with open_inputs([path]) as inputs:
            return len(inputs.pieces), [place for piece in inputs.pieces for place in piece.places()]

    (_, places), cells, descriptors = seen(), read(path), read_names(path)
    monkeypatch.setattr("gpumatch.files.spans.SPAN_BYTES", 97)
    assert (seen()[1], read(path), read_names(path)) == (places, cells, descriptors)
    assert (seen()[0] > 50) == (encoding != "utf-16")


def test_a_total_sums_every_piece_and_an_error_names_its_line(save, read, read_names, monkeypatch):
    monkeypatch.setattr("gpumatch.files.spans.SPAN_BYTES", 200)
    text = as_csv([HEADER, *[["02.01.2024", "SHOP", "2.50", "7"]] * 100])
    assert read_names(save(text + "31.01.2024,Total,250.00,7\r\n")) == ["SHOP"] * 100 + [None]
    with pytest.raises(InputError, match="line 102 has 6 cells"):
        read(save(text + "1,2,3,4,5,6\r\n"))
