import re
from pathlib import Path

import pyarrow as pa
import pytest
import xlsxwriter

import gpumatch
from gpumatch.files import open_output

RUN = "standardize examples/transactions.csv -o out.csv"


def answers(shell, column="merchant_name"):
    return {row["descriptor"]: row[column] for row in shell.read("out.csv")}


def test_amounts_in_python_give_the_spend(shell):
    gpumatch.standardize(["KESTREL HOLDINGS 4471", "SQ *LUNA BAKERY"], merchants="merchants.csv", amounts=[64.0, 6.5])
    assert [row["spend"] for row in shell.read("merchants.csv")] == ["64", "6.5"]


def test_rules_from_several_files_and_those_that_match_nothing(shell):
    shell.write(
        "more.csv",
        "My rules",
        "Merchant;Action;Text",
        "",
        'Bank;EXACT;"CASH ADVANCE',
        'FEE"',
        ";# later;",
        "Nobody;word;absent",
    )
    result = shell.succeeds(f"{RUN} --rules examples/rules.csv --rules more.csv")
    assert answers(shell)["VELLUTO WINE BAR"] == "Osteria Velluto"
    assert (answers(shell)["CASH ADVANCE FEE"], answers(shell, "stage")["CASH ADVANCE FEE"]) == ("Bank", "rule")
    assert re.findall(".*matched nothing", result.err) == ["more.csv, line 7: word 'absent' 'Nobody' matched nothing"]


@pytest.mark.parametrize(
    ("option", "lines", "message"),
    [
        ("--rules", ["action,text,merchant", "", "split,A,B"], "own.csv, line 3: the action must be"),
        ("--rules", ["action,text,merchant", "exact,A,"], "own.csv, line 2: exact needs both"),
        ("--rules", ["action,text,merchant", "exact,A,B", "exact,a,C"], "(own.csv, line 2)"),
        ("--rules", ["decision,outcome,id,other_id", "maybe,merged,a,b"], "line 2: the decision must be same"),
        ("--rules", ["decision,id,other_id", "same,a,b"], "no column 'outcome'"),
        ("--merchant-list", ["name,aliases", "Acme,", ",ACM"], "own.csv, line 3: a merchant needs a name"),
        ("--merchant-list", ["name,aliases"], "lists no merchants"),
        ("--merchant-list", ["name,aliases", "A Co,ACME", "B Co,Acme"], "line 3: 'Acme' already stands for 'A Co'"),
        ("--merchant-list", ["title,aliases", "Acme,ACM"], "no column 'name'"),
    ],
)
def test_a_bad_file_is_refused_with_its_line(shell, option, lines, message):
    shell.write("own.csv", *lines)
    assert message in shell.fails(f"{RUN} {option} own.csv")


def test_a_review_goes_through_a_spreadsheet_and_is_never_overwritten(shell):
    shell.succeeds(f"{RUN} --review review.csv")
    before, review = answers(shell, "merchant_id"), shell.read("review.csv")
    first, descriptor = review[0], review[0]["examples"].split(" | ")[0]
    decision = "different" if first["outcome"] == "merged" else "same"
    with xlsxwriter.Workbook("marked.xlsx") as workbook:
        sheet = workbook.add_worksheet()
        marked = first | {"decision": decision, "name": 45_000, "examples": 1.5}
        for at, row in enumerate([first.keys(), *(row.values() for row in [marked, *review[1:]])]):
            sheet.write_row(at, 0, row)
    assert "holds decisions" in shell.fails(f"{RUN} --review marked.xlsx")
    assert "also read by this run" in shell.fails(f"{RUN} --rules marked.xlsx --review marked.xlsx")

    shell.succeeds(f"{RUN} --rules marked.xlsx --review review.csv")
    assert (before[descriptor] == first["other_id"]) == (decision == "different")
    assert (answers(shell, "merchant_id")[descriptor] == first["other_id"]) == (decision == "same")
    assert first not in shell.read("review.csv")


def test_the_merchants_file_has_spend_per_currency_and_the_brands_details(shell):
    shell.write(
        "in.csv",
        "payee;cost;ccy",
        "WAL-MART #1;1.234,50;EUR",
        "WALMART;-4,50;EUR",
        "WALMART;7;USD",
        "=ZORBO();1;EUR",
        "Grand total;n.a.;",
    )
    shell.succeeds("standardize in.csv -o out.csv --merchants m.csv --amount-column cost --currency-column ccy")
    walmart, zorbo = shell.read("m.csv")
    assert [walmart[column] for column in ("rows", "spend_EUR", "spend_USD", "variants")] == ["3", "1230", "7", "2"]
    assert (walmart["website"], zorbo["website"], zorbo["examples"]) == ("https://www.walmart.com", "", "'=ZORBO()")


def test_a_merchant_list_wins_and_can_be_the_only_answers(shell):
    shell.succeeds(f"{RUN} --merchant-list examples/merchants.csv --merchants m.csv")
    assert (answers(shell)["KESTREL HOLDINGS 4471"], answers(shell)["WAL-MART #3159"]) == ("Kestrel Gym", "Walmart")
    assert shell.read("m.csv")[0]["website"] == "https://harrowgate.example"

    shell.write("names.txt", "Quillfeather Stationers", "Starbucks, Inc.")
    shell.succeeds(f"{RUN} --merchant-list names.txt --list-only --review r.csv")
    assert set(answers(shell).values()) == {"Quillfeather Stationers", "Starbucks, Inc.", "unknown", ""}
    assert answers(shell)["STARBUCKS #10442"] == "Starbucks, Inc."
    assert answers(shell, "merchant_id")["WAL-MART #3159"] == ""


def test_the_python_call_takes_the_same_guidance(shell, caplog):
    Path("words").mkdir()
    shell.write("words/bank_wording.txt", "VELMORA")
    with open_output("rules.parquet") as output:
        output.write(pa.table({"action": ["exact", "exact"], "text": [76001, 5], "merchant": ["Fuel", "None"]}))
    names = ["VELMORA ZORBO TOOLS", "76001", "KESTREL HOLDINGS 9", None]
    table = gpumatch.standardize(
        names, words="words", rules=[Path("rules.parquet")], merchant_list="examples/merchants.csv"
    )
    assert table["merchant_name"].to_pylist() == ["Zorbo Tools", "Fuel", "Kestrel Gym", None]
    assert "rules.parquet, row 2: exact '5' 'None' matched nothing" in caplog.text
    assert gpumatch.standardize(names)["merchant_name"][0].as_py() != "Zorbo Tools"
    with pytest.raises(gpumatch.InputError, match="as many amounts"):
        gpumatch.standardize(names, merchants="m.csv", amounts=[1])
    assert not Path("m.csv").exists()
