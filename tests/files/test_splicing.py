"""Columns added to Parquet whose own are copied, as three other libraries write and read it."""

from datetime import UTC, date, datetime
from decimal import Decimal
from io import BytesIO

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from gpumatch.files import open_inputs, splicing
from gpumatch.files.thrift import encode_struct, read_struct

duckdb, polars = pytest.importorskip("duckdb"), pytest.importorskip("polars")

ROWS = pa.table(
    {
        "name": ["CAFÉ", None, "", "SHOP"] * 1500,
        "number": range(-3000, 3000),
        "amount": [Decimal("1.50"), None] * 3000,
        "day": [date(2024, 1, 2)] * 6000,
        "time": [datetime(2024, 1, 2, 3, tzinfo=UTC)] * 6000,
        "nested": [{"tags": ["a", None], "flag": True}, None] * 3000,
        **{f"wide {number}": [0.5, None] * 3000 for number in range(12)},
    }
)
WRITERS = {
    "Arrow": lambda path: pq.write_table(ROWS, path, row_group_size=2500),
    "Arrow, with indexes": lambda path: pq.write_table(
        ROWS, path, row_group_size=2500, write_page_index=True, compression="zstd", data_page_version="2.0"
    ),
    "DuckDB": lambda path: duckdb.from_arrow(ROWS).write_parquet(str(path), row_group_size=2048),
    "Polars": lambda path: polars.from_arrow(ROWS).write_parquet(path, row_group_size=2500),
}


@pytest.fixture(autouse=True)
def small_groups(monkeypatch):
    monkeypatch.setattr(splicing, "FEWEST_ROWS", 1000)


def added_to(rows):
    return pa.table({"upper": pa.compute.utf8_upper(rows["name"]).dictionary_encode(), "copy": rows["number"]})


@pytest.mark.parametrize("writer", WRITERS)
def test_every_reader_gets_the_rows_with_the_added_columns(tmp_path, writer):
    sources, target = [tmp_path / "a.parquet", tmp_path / "b.parquet"], tmp_path / "out.parquet"
    for source in sources:
        WRITERS[writer](source)
    with open_inputs(sources) as inputs:
        assert splicing.can_splice(inputs.pieces, ["upper", "copy"])
        groups = splicing.row_groups(inputs.pieces)
        spliced = (splicing.splice(group, added_to(pa.concat_tables(group.batches()))) for group in groups)
        assert splicing.write_spliced("out", target, spliced) == 12_000

    def with_duckdb(path):
        return pa.table(duckdb.read_parquet(str(path)))

    for read in (pq.read_table, with_duckdb, lambda path: polars.read_parquet(path).to_arrow()):
        rows, found = pa.concat_tables(map(read, sources)), read(target)
        assert found.drop_columns(["upper", "copy"]) == rows
        assert found.select(["upper", "copy"]).to_pydict() == added_to(rows).to_pydict()
    assert duckdb.sql(f"SELECT count(*) FROM '{target}' WHERE number = 7 AND copy = 7").fetchall() == [(2,)]


@pytest.mark.parametrize("writer", WRITERS)
def test_a_footer_is_encoded_as_it_was(tmp_path, writer):
    WRITERS[writer](path := tmp_path / "a.parquet")
    content = path.read_bytes()
    footer = content[-8 - int.from_bytes(content[-8:-4], "little") : -8]
    assert encode_struct(read_struct(BytesIO(footer))) == footer


@pytest.mark.parametrize(
    ("other", "settings", "added"),
    [
        (ROWS, {"row_group_size": 100}, "new"),
        (ROWS, {}, "NAME"),
        (ROWS.drop_columns("day"), {}, "new"),
        (ROWS.set_column(1, "number", ROWS["number"].cast(pa.int32())), {}, "new"),
        (ROWS, {"store_decimal_as_integer": True}, "new"),
    ],
)
def test_rows_that_need_a_change_are_not_copied(tmp_path, other, settings, added):
    pq.write_table(ROWS, tmp_path / "a.parquet")
    pq.write_table(other, tmp_path / "b.parquet", **settings)
    with open_inputs([tmp_path]) as inputs:
        assert not splicing.can_splice(inputs.pieces, [added])
