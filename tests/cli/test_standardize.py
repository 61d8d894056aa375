import re
import subprocess
import sys

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

ADDED = ["merchant_id", "merchant_name", "facilitator", "confidence", "stage", "merchant_type", "product"]
ADDED += ["merchant_category", "merchant_website", "merchant_town", "merchant_region"]


def test_rows_come_out_in_order_with_their_own_columns(shell):
    result = shell.succeeds("standardize examples/transactions.csv -o out.csv")
    given, rows = shell.read("examples/transactions.csv"), shell.read("out.csv")
    assert list(rows[0]) == [*given[0], *ADDED]
    assert [{column: row[column] for column in given[0]} for row in rows] == given
    assert rows[0]["merchant_name"] == "Walmart"
    merchants = len({row["merchant_id"] for row in rows} - {""})
    assert f"30 rows, 27 distinct descriptors, {merchants} merchants on the CPU" in result.err
    assert re.search(r"count \d+\.\d+ s, .*write \d+\.\d+ s", result.err)


def test_parquet_keeps_its_types_and_nulls_and_follows_another_file(shell):
    table = pa.table({"payee": ["STARBUCKS #1", None], "cents": pa.array([5, None], pa.int16())})
    pq.write_table(table, "a.parquet")
    pq.write_table(table.take([1, 0]), "b.parquet")
    shell.succeeds("standardize a.parquet b.parquet -o out.parquet")
    written = pq.read_table("out.parquet")
    assert written.select(["payee", "cents"]) == table.take([0, 1, 1, 0])
    assert written["merchant_name"].to_pylist() == ["Starbucks", None, None, "Starbucks"]


def test_a_file_with_no_rows_gives_every_file_with_its_columns(shell):
    shell.write("in.csv", "descriptor,amount")
    shell.succeeds("standardize in.csv -o out.csv --merchants m.csv --review r.csv --rules examples/rules.csv")
    for name, column in (("out.csv", "merchant_id"), ("m.csv", "spend"), ("r.csv", "decision")):
        assert shell.read(name) == []
        assert column in (shell.folder / name).read_text()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("missing.csv -o out.csv", "missing.csv"),
        ("in.csv -o out.csv --column payee", "no column 'payee'; the columns are 'descriptor', 'amount'"),
        ("in.csv -o out.csv --amount-column cost", "no column 'cost'"),
        ("in.csv -o out.csv --device tpu", "--device"),
        ("in.csv -o out.csv --colour", "--colour"),
        ("in.csv", "--output"),
        ("in.csv -o out.doc", "cannot tell the format"),
        ("in.csv -o in.csv", "would overwrite the input"),
        ("in.csv -o out.csv --merchants in.csv", "would overwrite the input"),
        ("in.csv -o out.csv --review nowhere/review.csv", "does not exist"),
        ("in.csv -o out.csv --review ./out.csv", "two outputs"),
        ("in.csv -o rules.csv --rules rules.csv", "also read by this run"),
        ("in.csv -o out.csv --rules missing.csv", "missing.csv"),
        ("in.csv -o out.csv --rules in.csv", "in.csv has no column 'action'"),
        ("in.csv -o out.csv --list-only", "needs a --merchant-list"),
        ("in.csv -o out.csv --dry-run", "needs a --catalog"),
        ("in.csv -o out.csv --changes c.csv", "needs a --catalog"),
        ("in.csv -o out.csv --catalog out.csv", "out.csv"),
        ("in.csv -o out.csv --catalog nowhere/catalog.db", "nowhere"),
        ("broken.csv -o out.csv --catalog catalog.db", "line 3"),
        ("in.csv -o out.csv --words nowhere", "must hold word lists"),
        ("in.csv -o out.csv --merchants m.csv --review r.csv", "'much' in column 'amount' is not an amount"),
        ("broken.csv -o out.csv", "line 3"),
    ],
)
def test_a_mistake_gets_one_line_and_changes_nothing(shell, arguments, message):
    shell.write("in.csv", "descriptor,amount", "SHELL 12,much")
    shell.write("broken.csv", "descriptor,amount", "SHELL 12,1", "SHELL 13,1,2,3")
    shell.write("rules.csv", "action,text,merchant")
    shell.write("out.csv", "an earlier result")
    assert message in shell.fails(f"standardize {arguments}")


def test_amounts_are_not_read_unless_a_file_needs_them(shell):
    shell.write("in.csv", "descriptor,amount", "SHELL 12,much")
    shell.succeeds("standardize in.csv -o out.csv")
    assert shell.read("out.csv")[0]["amount"] == "much"


def test_in_a_pipe_and_without_loading_the_database_library(shell):
    result = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "gpumatch", "standardize", "-", "-o", "-"],
        input="descriptor,amount\nSTARBUCKS #1,4\n",
        capture_output=True,
        text=True,
        check=True,
    )
    assert '"Starbucks"' in result.stdout
    assert "pyarrow" in result.stderr
    assert "sqlalchemy" not in result.stderr
