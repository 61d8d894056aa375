"""Evidence that is thin or conflicting, and several files in one run."""

import json

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import gpumatch
from gpumatch import InputError, insights
from gpumatch.exports.export import Choices, Export
from gpumatch.exports.sample import Sample
from gpumatch.exports.unifying import open_export
from gpumatch.files import bundles, open_inputs, parse_amounts
from tests.cli.conftest import shell  # noqa: F401
from tests.report.rows import cells, standardized


def export_of(header, *rows, **choices):
    table = pa.table(list(map(list, zip(*rows, strict=True))), names=header.split(","))
    return Export(Sample(table, "x.csv"), Choices(**choices))


def test_two_likely_columns_are_shown_with_samples():
    export = export_of("a,b", ("Marlow Pantry", "Oakhurst Roofing"), ("Quenby Lamps", "Fenn Bikes"))
    with pytest.raises(InputError, match=r"--column with 'a' \('Marlow Pantry', 'Quenby Lamps'\) or 'b' \('Oakhurst"):
        _ = export.descriptors
    export = export_of("name,x,y", ("Aldi", "1.50", "7.25"), ("Lidl", "2.50", "3.10"))
    with pytest.raises(InputError, match=r"--amount-column with 'x' \('1.50', '2.50'\) or 'y'"):
        _ = export.money


def test_a_councils_notes_do_not_stand_in_for_a_missing_supplier():
    export = export_of(
        "Supplier Name,Description", ("Marlow Pantry", "Lunch"), (None, "Roof repairs"), ("Fenn", "Tyres")
    )
    assert export.descriptors.columns == ["Supplier Name"]


@pytest.mark.parametrize(
    ("header", "rows", "is_direction"),
    [
        ("Type", [("AMAZON", "100", "debit"), ("AMAZON", "40", "credit")], True),
        ("kind", [("KROGER", "40", "debit"), ("HELLWERK PAYROLL", "2500", "credit")], True),
        ("kind", [("AMAZON", "100", "debit"), ("AMAZON", "40", "credit")], False),
        ("Type", [("KROGER", "40", "debit"), ("KROGER", "55", "credit"), ("SHELL", "30", "credit")], False),
        ("Type", [("KROGER", "40", "debit"), ("SHELL", "30", "credit"), ("SHELL", "-5", "credit")], False),
    ],
)
def test_debit_and_credit_are_directions_or_card_kinds(header, rows, is_direction):
    export = export_of(f"descriptor,amount,{header}", *rows)
    assert (export.money.direction is not None, export.kind) == (is_direction, None if is_direction else header)


def test_a_direction_column_needs_only_one_known_word():
    export = export_of("name,amount,Dr/Cr", ("Fenn", "100", "DR"), ("Fenn", "40", "Jama"))
    assert list(export.money.read(export.sample.rows, pa.chunked_array([[True, True]]))) == [100, -40]


def test_an_unreadable_debit_is_an_error_and_no_reason_to_drop_the_column():
    export = export_of("name,Debit,Credit", ("Fenn", "1.2k", None), ("Aldi", "3.4k", None), ("Aldi", None, "5.00"))
    with pytest.raises(InputError, match=r"'1\.2k' in column 'Debit'"):
        export.money.read(export.sample.rows, pa.chunked_array([[True] * 3]))


def test_an_export_without_names_is_refused():
    with pytest.raises(InputError, match="holds the descriptors"):
        _ = export_of("Date,Type,Amount", ("2026-04-01", "DEB", "1.00"), ("2026-04-02", "BGC", "2.00")).descriptors


def test_even_evidence_asks_for_the_sign():
    rows = pa.table({"descriptor": ["FENN", "OAKHURST"], "amount": [30.0, -40.0], "merchant_id": ["a", "b"]})
    rows = rows.append_column("merchant_name", rows["descriptor"])
    with pytest.raises(InputError, match="pass --purchases positive or --purchases negative"):
        insights.tables(rows)
    found = insights.tables(rows, purchases="negative")
    assert cells(found["top_by_spend"], "merchant_name spend share") == [("OAKHURST", 40, 1)]
    assert cells(found["money_in"], "source amount") == [("FENN", 30)]


def test_money_in_is_a_refund_only_from_a_shop_or_a_merchant_that_was_paid():
    rows = [("Fenn", -40.0), ("Fenn", 15.0), ("Aldi", -9.0), ("Lidl", -9.0), ("Lidl", -3.0), ("IKEA", 20.0)]
    table = standardized("descriptor amount", *rows, ("Hellwerk", -4.0), ("Hellwerk", 2500.0)).drop_columns("stage")
    found = insights.tables(table)
    spend = {"Fenn": 25, "Lidl": 12, "Aldi": 9, "Hellwerk": 4, "IKEA": -20}
    assert dict(cells(found["top_by_spend"], "merchant_name spend")) == spend
    assert found["top_by_spend"]["share"].to_pylist() == [0.5, 0.24, 0.18, 0.08, None]
    assert cells(found["totals"], "gross refunds money_in net spend") == [(65, -35, -2500, -2470, 30)]


def test_a_known_shop_that_pays_much_gives_no_refund(shell):  # noqa: F811
    purchases = [f"{shop},{amount}," for shop in ("TESCO", "LIDL", "ALDI") for amount in (5, 25)]
    shell.write("in.csv", "Payee,Debit,Credit", *purchases, "TESCO,,1800", "IKEA,,60", *["UBER,,90"] * 3)
    shell.succeeds("standardize in.csv -o out.csv --merchants m.csv")
    found, spend = insights.tables("out.csv"), {"Tesco": 30, "Lidl": 30, "Aldi": 30, "Ikea": -60}
    assert {name.title(): net for name, net in cells(found["top_by_spend"], "merchant_name spend")} == spend
    assert {row["merchant_name"].title(): float(row["spend"]) for row in shell.read("m.csv")} == spend | {"Uber": 0}
    assert cells(found["money_in"], "source amount") == [("Tesco", 1800), ("Uber", 270)]


def test_the_report_reads_the_column_that_the_answers_came_from():
    table = standardized("descriptor amount", ("Fenn 12", 1.0), ("Oakhurst 7", 2.0))
    table = table.rename_columns(["who", "Amount ", "merchant_id ", *table.column_names[3:]])
    table = table.append_column("Description", [["Lunch with Ana", "Gift for Bo"]])
    table = table.set_column(table.column_names.index("merchant_type"), "merchant_type", [["Merchant", " MERCHANT"]])
    assert insights.tables(table)["merchant_raw_names"]["descriptor"].to_pylist() == ["Oakhurst 7", "Fenn 12"]
    assert (
        Export(Sample(table, "x", is_for_report=True), Choices(column="description")).descriptors.main == "Description"
    )


def test_a_parquet_output_remembers_what_standardize_was_told(shell):  # noqa: F811
    shell.write("in.csv", "Merchant,Text,Amount,Mine", "Lidl,LIDL 4410,10,-4", "Fenn,FENN BIKES,20,8")
    shell.succeeds("standardize in.csv -o out.parquet --column Text --amount-column Mine --purchases positive")
    assert json.loads(pq.read_schema("out.parquet").metadata[b"gpumatch"])["version"] == 1
    assert cells(insights.tables("out.parquet", column="Text")["merchant_raw_names"], "descriptor spend") == [
        ("FENN BIKES", 8),
        ("LIDL 4410", -4),
    ]


def test_files_of_one_run_may_differ_in_names_signs_and_dates(shell):  # noqa: F811
    shell.write(
        "a.csv", "Date,Description,Amount", "04/14/2026,LIDL,10.00", "04/15/2026,IKEA,20.00", "04/16/2026,ALDI,1"
    )
    shell.write("b.csv", "Date,Description,Amount", "04/17/2026,LIDL,-5.00", "04/18/2026,IKEA,-5", "04/19/2026,ALDI,-1")
    shell.write("c.csv", "Datum;Empfänger;Soll;Haben", "02.05.2026;LIDL;1.000,50;", "03.05.2026;IKEA;;3,00")
    shell.succeeds("standardize a.csv b.csv c.csv -o out.csv --merchants m.csv")
    expected = {"Lidl": 1015.5, "IKEA": 22, "Aldi": 2}
    assert {row["merchant_name"].title(): float(row["spend"]) for row in shell.read("m.csv")} == {
        name.title(): spend for name, spend in expected.items()
    }
    found = insights.tables("out.csv")
    assert found["top_by_spend"]["spend"].to_pylist() == list(expected.values())
    assert [month.month for month in found["months"]["month"].to_pylist()] == [4, 5]


def test_a_frame_is_read_like_a_file(tmp_path):
    frame = pa.table(
        {"Wat": ["LIDL 12", "LIDL 7", "HELLWERK"], "Af Bij": ["Af", "Bij", "Bij"], "Bedrag": [100, 40, 2500]}
    )
    gpumatch.standardize(frame, merchants=tmp_path / "m.parquet")
    assert pq.read_table(tmp_path / "m.parquet")["spend"].to_pylist() == [60, 0]


@pytest.mark.parametrize(
    ("dates", "currency", "month"),
    [
        (["04/01/2026", "04/02/2026", "04/05/2026"], None, 4),
        (["01/02/2026", "03/04/2026", "05/06/2026"], "GBP", 2),
        (["01/02/2026", "03/04/2026", "05/06/2026"], "USD", 1),
    ],
)
def test_other_evidence_orders_ambiguous_dates_aloud(dates, currency, month, caplog):
    export = export_of("Date,Name,Amount,Currency", *[(day, f"Shop {day[3:5]}", "1.00", currency) for day in dates])
    column = export.sample.rows["Date"]
    assert export.date_reader("Date", [column]).read(column)[0].as_py().month == month
    assert "--date-format" in caplog.text


@pytest.mark.parametrize(
    ("content", "name"),
    [
        ("OFXHEADER:100\nDATA:OFXSGML\n", "OFX"),
        ('<?xml version="1.0"?>\n<?OFX OFXHEADER="200"?>\n<OFX>', "OFX"),
        ("\ufeff!Type:Bank\nD04/14/2026\n", "QIF"),
        ("ABNANL2A\n940\n:20:STMT\n:25:NL91ABNA0417164300\n", "MT940"),
    ],
)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_statements_that_are_no_tables_are_refused_by_name(tmp_path, content, name, encoding):
    (tmp_path / "x.txt").write_text(content.removeprefix("\ufeff" * (encoding == "utf-16")), encoding)
    with pytest.raises(InputError, match=f"is a statement in {name}"), open_inputs([tmp_path / "x.txt"]):
        pass


def test_many_small_files_give_the_same_rows_in_few_pieces(tmp_path, monkeypatch):
    monkeypatch.setattr(bundles, "FEWEST_FILES", 5)
    odd = {7: "Total,,3.50\n", 9: '2026-04-01,"A\nB",1\n', 12: "2026-04-01,C,ten\n"}
    for number in range(20):
        rows = f"2026-04-01,SHOP {number},1.50\n2026-04-02,,2\n{odd.get(number, '')}"
        (tmp_path / f"{number}.csv").write_text(f"Date,Payee,Amount\n{rows}")

    def read(is_bundled):
        with open_inputs([tmp_path], bundles=is_bundled) as inputs:
            column = open_export(inputs, Choices()).descriptors.main
            batches = [batch for piece in inputs.pieces for batch in piece.batches_with_names(column)]
        return len(batches), pa.concat_tables(rows.append_column("names", names) for rows, names in batches)

    assert (read(True)[0], read(True)[1]) == (6, read(False)[1])
    with pytest.raises(InputError, match=r"12\.csv, line 4: 'ten'"), open_inputs([tmp_path], bundles=True) as inputs:
        [parse_amounts(rows["Amount"], name="Amount") for piece in inputs.pieces for rows in piece.batches()]


def test_a_journal_with_both_sides_of_each_entry_is_refused():
    rows = [("Fenn", "Bank", "-40.00"), ("Fenn", "Home", "40.00"), ("Aldi", "Bank", "-9.00"), ("Aldi", "Food", "9.00")]
    with pytest.raises(InputError, match="lists both sides of each entry"):
        _ = export_of("Description,Account,Amount", *rows).money
    refunded = [(name, "Bank", amount) for name, _, amount in rows]
    assert export_of("Description,Account,Amount", *refunded).money.amounts.names == ["Amount"]


def test_card_headings_and_summaries_between_the_rows_are_set_aside(shell):  # noqa: F811
    rows = ["4315XXXXXXXX4410,,", "14/04/2026,LIDL,12.50", "30/04/2026,Turnover,12.50", "***,,***", "1000,,52.50"]
    shell.write("in.csv", "Date,Details,Amount", *rows)
    shell.succeeds("standardize in.csv -o out.csv")
    assert cells(insights.tables("out.csv")["totals"], "transactions net") == [(1, 12.5)]


@pytest.mark.parametrize(
    ("first", "second", "currencies"),
    [
        ("04/14/2026,LIDL,-10.00,USD", "04/15/2026,LIDL,5.00", ["USD"]),
        ("04/14/2026,LIDL,-10.00,usd.", "04/15/2026,LIDL,$5.00", ["USD"]),
        ("14/04/2026,LIDL,-10.00,GBP", "15/04/2026,LIDL,£5.00", ["GBP"]),
        ("14/04/2026,LIDL,-10.00,EUR", "04/15/2026,LIDL,5.00", ["EUR", None]),
        ("14/04/2026,LIDL,-10.00,EUR", "15/04/2026,LIDL,$5.00", ["$", "EUR"]),
    ],
)
def test_files_share_a_currency_unless_something_speaks_against_it(tmp_path, first, second, currencies):
    (tmp_path / "a.csv").write_text(f"Date,Description,Amount,Currency\n{first}\n", "utf-8")
    (tmp_path / "b.csv").write_text(f"Date,Description,Debit,Credit\n{second},\n", "utf-8")
    with open_inputs([tmp_path]) as inputs:
        open_export(inputs, Choices(), needs_money=True)
        found = {rows["unified_currency"][0].as_py() for piece in inputs.pieces for rows in piece.batches()}
    assert found == set(currencies)
