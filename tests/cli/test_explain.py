import json

import pytest

AMONG = "--among examples/transactions.csv"


def explained(shell, descriptor, options=""):
    return json.loads(shell.succeeds(f"explain '{descriptor}' --json {options}").out)


def test_it_shows_each_stage(shell):
    descriptor = "CHECKCARD 0107 SQ *STARBUCKS STORE 08812 PORTLAND OR"
    found = explained(shell, descriptor)
    assert [part["tag"] for part in found["tags"]] == ["wording", "reference", "facilitator", "name", "place"]
    assert (found["cleanup"]["facilitator"], found["cleanup"]["region"]) == ("Square", "OR")
    assert found["brand"]["name"] == found["answer"]["merchant_name"] == "Starbucks"
    text = shell.succeeds(f"explain '{descriptor}'").out
    assert "   merchant_name     Starbucks\n" in text
    assert text.endswith("known merchant Starbucks.\n")


@pytest.mark.parametrize(
    ("descriptor", "why"),
    [
        ("HARROWGATE PLUMBING SU", ""),
        ("PAYPAL *QUILLFEATHE", "QUILLFEATHER STATIONERS"),
        ("VELLUTO WINE BAR", "examples/rules.csv, line 4"),
        ("CASH ADVANCE FEE", "'fee'"),
        ("SQ *LUNA BAKERY", "examples/rules.csv, line 5"),
    ],
)
def test_it_agrees_with_a_run(shell, descriptor, why):
    shell.succeeds("standardize examples/transactions.csv -o out.csv --rules examples/rules.csv")
    row = next(row for row in shell.read("out.csv") if row["descriptor"] == descriptor)
    found = explained(shell, descriptor, f"{AMONG} --rules examples/rules.csv")
    row["confidence"] = float(row["confidence"])
    assert found["answer"] == {column: row[column] for column in list(row)[5:] if row[column]}
    assert why in " ".join([found["why"], *found["rules"]])


def test_candidates_have_the_probability_that_decided(shell):
    shell.write("in.csv", "descriptor", "ZORBOLINO TOOLWORKS", "ZORBOLINO TOOLWORKS #2", "ZORBOLINO PIZZA")
    found = explained(shell, "SQ *ZORBOLINO TOOLWORKSS", "--among in.csv")
    best, other = found["candidates"]
    assert (best["name"], other["name"]) == ("ZORBOLINO TOOLWORKS", "ZORBOLINO PIZZA")
    assert other["probability"] < found["answer"]["confidence"] <= best["probability"]


def test_unknown_is_explained(shell):
    found = explained(shell, "ZORBO", "--merchant-list examples/merchants.csv --list-only")
    assert (found["answer"]["merchant_name"], found["why"]) == ("unknown", "It matches no merchant of the list.")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("' '", "is empty"),
        ("\udcff", "utf-8"),
        ("X --among missing.csv", "missing.csv"),
        ("X --catalog none.db", "no catalog"),
    ],
)
def test_a_mistake_gets_one_line(shell, arguments, message):
    assert message in shell.fails(f"explain {arguments}")
