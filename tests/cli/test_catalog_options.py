import json
from pathlib import Path
from unittest.mock import Mock

import pytest

import gpumatch
from gpumatch.catalog import open_catalog
from gpumatch.errors import OutputError
from gpumatch.jobs.rows import write_tables
from tests.catalog.helpers import decide

FIRST = "standardize examples/transactions.csv -o first.csv --catalog catalog.db"
NEXT = "standardize next.csv -o out.csv --catalog catalog.db"
NEXT_ROWS = ("descriptor", "QUILLFEATHER STATIONER", "VELLUTO WINE BAR", "ZORBO TOOLS")


def ids(shell, name):
    return {row["descriptor"]: row["merchant_id"] for row in shell.read(name)}


def test_ids_and_rulings_last_and_changes_are_listed(shell):
    shell.succeeds(f"{FIRST} --rules examples/rules.csv")
    shell.write("next.csv", *NEXT_ROWS)
    result = shell.succeeds(f"{NEXT} --changes changes.csv --merchants m.csv")
    before, after = ids(shell, "first.csv"), ids(shell, "out.csv")
    assert after["QUILLFEATHER STATIONER"] == before["QUILLFEATHER STATIONERS LLC"]
    assert after["VELLUTO WINE BAR"] == before["TST* OSTERIA VELLUTO"]
    assert "new merchant: Zorbo Tools" in result.err
    assert {row["merchant_name"] for row in shell.read("changes.csv")} == {"Zorbo Tools", "Quillfeather Stationers"}
    assert "4. Rules\n   catalog, ruling" in shell.succeeds("explain 'VELLUTO WINE BAR' --catalog catalog.db").out
    assert [row["rows"] for row in shell.read("m.csv")] == ["1", "1", "1"]


def test_a_dry_run_and_explain_store_nothing(shell):
    shell.succeeds(f"{FIRST} --dry-run")
    assert not Path("catalog.db").exists()
    shell.succeeds(FIRST)
    shell.write("next.csv", *NEXT_ROWS)
    found = json.loads(shell.succeeds("explain 'QUILLFEATHER STATIONER' --catalog catalog.db --json").out)
    assert found["answer"]["merchant_id"] == ids(shell, "first.csv")["QUILLFEATHER STATIONERS LLC"]
    assert found["candidates"][0]["probability"] > found["answer"]["confidence"] > 0.5  # which also covers the name
    gpumatch.standardize(["ZORBO TOOLS"], catalog=Path("catalog.db"), dry_run=True)
    assert "1 known and 2 new" in shell.succeeds(f"{NEXT} --dry-run --rules examples/rules.csv").err
    assert "1 known and 2 new" in shell.succeeds(NEXT).err
    assert shell.read("out.csv")[1]["merchant_name"] == "Velluto Wine Bar"
    assert "3 known and 0 new" in shell.succeeds(NEXT).err


def test_an_output_that_fails_leaves_the_catalog_as_it_was(shell, monkeypatch):
    shell.succeeds(FIRST)
    shell.write("next.csv", *NEXT_ROWS)
    before = shell.succeeds("catalog merchants catalog.db").out
    with monkeypatch.context() as patch:
        patch.setattr("gpumatch.jobs.rows.write_tables", Mock(side_effect=OutputError("the disk is full")))
        assert "disk is full" in shell.run(f"{NEXT} --rules examples/rules.csv").err
    assert shell.succeeds("catalog merchants catalog.db").out == before
    assert len(shell.succeeds("catalog history catalog.db").out.splitlines()) == 1
    assert "1 known and 2 new" in shell.succeeds(NEXT).err
    assert "does not exist" in shell.fails("standardize next.csv -o no/out.csv --catalog other.db")


@pytest.mark.parametrize("output", ["out.csv", "-"])
def test_an_output_that_a_ruling_overtakes_is_written_again(shell, monkeypatch, output):
    shell.succeeds(FIRST)
    shell.write("next.csv", *NEXT_ROWS)
    waiting = [ids(shell, "first.csv")["VELLUTO WINE BAR"]]

    def write_while_someone_rules(*arguments):
        if waiting:
            with open_catalog("catalog.db") as catalog:
                decide(catalog, "rename", waiting.pop(), "Velluto")
        return write_tables(*arguments)

    monkeypatch.setattr("gpumatch.jobs.rows.write_tables", write_while_someone_rules)
    result = shell.run(f"standardize next.csv -o {output} --catalog catalog.db --changes changes.csv")
    if output == "-":
        assert (result.status, "run this again" in result.err, result.out.count("ZORBO TOOLS")) == (1, True, 1)
    else:
        assert shell.read("out.csv")[1]["merchant_name"] == "Velluto"
        assert "new merchant" in [row["change"] for row in shell.read("changes.csv")]


def test_a_doubt_is_asked_until_it_is_settled_once(shell):
    shell.succeeds(f"{FIRST} --review review.csv")
    asked = shell.read("review.csv")
    shell.succeeds(f"{FIRST} --review review.csv")
    assert asked
    assert shell.read("review.csv") == asked
    marks = [f"different,{row['outcome']},{row['id']},{row['other_id']}" for row in asked]
    shell.write("marked.csv", "decision,outcome,id,other_id", *marks)
    shell.succeeds(f"{FIRST} --rules marked.csv")
    shell.succeeds(f"{FIRST} --review review.csv")
    assert shell.read("review.csv") == []


def test_a_brands_only_descriptor_can_be_kept_apart_from_it(shell):
    shell.write("next.csv", "descriptor", "STARBUCKS DELI")
    shell.write("apart.csv", "action,text,merchant", "apart,STARBUCKS DELI,Starbucks")
    shell.succeeds(f"{NEXT} --rules apart.csv")
    shell.write("next.csv", "descriptor", "STARBUCKS DELI", "STARBUCKS 0412")
    shell.succeeds(NEXT)
    assert [row["merchant_name"] for row in shell.read("out.csv")] == ["Starbucks Deli", "Starbucks"]


def test_a_merchant_list_is_said_to_leave_known_descriptors(shell):
    shell.succeeds(FIRST)
    assert "new descriptors only" in shell.succeeds(f"{FIRST} --merchant-list examples/merchants.csv").err
