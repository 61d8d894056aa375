import dask.dataframe as dd
import duckdb
import narwhals as nw
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import gpumatch

ROWS = {
    "id": [5, 6, 7, 8],
    "Description": ["WM SUPERCENTER #4521", None, "SQ *LUNA BAKERY", "STARBUCKS #1234"],
    "stage": ["a", "b", "c", "d"],
    "paid": [1.5, 2.0, 3.0, 4.0],
}
MERCHANTS = ["Walmart", None, "Luna Bakery", "Starbucks"]
KINDS = {
    "pandas": lambda: pd.DataFrame(ROWS, index=[9, 3, 3, 0]),
    "categories": lambda: pd.DataFrame(ROWS).astype({"Description": "category"}),
    "polars": lambda: pl.DataFrame(ROWS),
    "lazy polars": lambda: pl.LazyFrame(ROWS),
    "arrow": lambda: pa.table(ROWS),
    "duckdb": lambda: duckdb.from_arrow(pa.table(ROWS)),
    "dask": lambda: dd.concat(
        [dd.from_pandas(pd.DataFrame(ROWS)[at : at + 2].reset_index(drop=True)) for at in (0, 2)]
    ),
}


@pytest.mark.parametrize("kind", KINDS)
def test_a_frame_comes_back_as_its_kind_with_the_columns_added(kind, tmp_path):
    frame = KINDS[kind]()
    result = gpumatch.standardize(frame, amounts="paid", merchants=tmp_path / "merchants.parquet")
    assert type(result) is type(frame)
    if kind == "dask":
        frame, result = frame.compute(), result.compute()
    table = nw.from_native(result).lazy().collect().to_arrow()
    assert table.column_names[:5] == ["id", "Description", "stage_input", "paid", "merchant_id"]
    assert table["id"].to_pylist() == ROWS["id"]
    assert table["merchant_name"].to_pylist() == MERCHANTS
    assert sorted(pd.read_parquet(tmp_path / "merchants.parquet")["spend"]) == [1.5, 3, 4]
    assert nw.from_native(frame).collect_schema().names() == list(ROWS)


@pytest.mark.parametrize(
    "index",
    [
        pd.RangeIndex(10, 2, -2),
        pd.Index([9, 3, 3, 0], name="descriptor"),
        pd.Index(list("dcba"), name="row"),
        pd.date_range("2026-01-01", periods=4, tz="Europe/Paris"),
        pd.MultiIndex.from_arrays([[1, 1, 0, 0], list("abab")]),
    ],
)
def test_a_pandas_result_keeps_its_index(index):
    frame = pd.DataFrame(ROWS, index=index)
    assert gpumatch.standardize(frame).index.equals(index)
    frame["merchant"] = gpumatch.standardize(frame.Description).to_pandas().merchant_name
    assert frame.merchant.fillna("").tolist() == [name or "" for name in MERCHANTS]


def test_a_frame_without_an_obvious_column_asks_for_the_keyword():
    frame = pd.DataFrame([["WM SUPERCENTER #4521", "STARBUCKS #1234"]])
    with pytest.raises(gpumatch.InputError, match="column="):
        gpumatch.standardize(frame)
    assert gpumatch.standardize(frame, column=1).merchant_name.tolist() == ["Starbucks"]


def test_rules_and_a_merchant_list_can_be_frames():
    rules = pl.DataFrame({"action": ["exact"], "text": ["STARBUCKS #1234"], "merchant": ["Canteen"]})
    listed = pd.DataFrame({"name": ["Luna's"], "aliases": ["LUNA BAKERY"]})
    result = gpumatch.standardize(ROWS["Description"], rules=rules, merchant_list=listed)
    assert result["merchant_name"].to_pylist() == ["Walmart", None, "Luna's", "Canteen"]
