import random

import pytest

from scripts.name_tasks import local_names


@pytest.fixture(autouse=True)
def _files(shell):
    shell.write("left.csv", "name,land", "Acme Widgets,UK", "Zenith Foods,UK", "ACME WIDGETS LTD,IE")
    shell.write(
        "right.csv", "number,name,country", "01,Acme Widgets Ltd,IE", "=2,Acme Widgets Limited,UK", "03,Other,UK"
    )


def test_join_adds_the_best_match_s_columns(shell):
    result = shell.succeeds("join left.csv right.csv -o out.csv --block land --right-block country")
    rows = shell.read("out.csv")
    assert list(rows[0]) == ["name", "land", "number", "name_right", "country", "right_row", "probability"]
    assert [row["number"] for row in rows] == ["'=2", "", "01"]
    assert "3 rows, 2 matched" in result.err


def test_dedupe_groups_the_rows_of_several_files(shell):
    shell.succeeds("dedupe left.csv right.csv -o out.csv")
    assert [row["group_id"] for row in shell.read("out.csv")] == ["2", "1", "2", "2", "2", "5"]


def test_an_index_is_made_changed_and_joined(shell):
    shell.write("new.csv", "name,number", "Zenith Foods Inc,04")
    shell.write("gone.csv", "number", "01")
    shell.succeeds("index right.csv -o r.index")
    assert "Removed 1 rows" in shell.succeeds("index r.index --add new.csv --remove gone.csv -o r.index").err
    shell.succeeds("join left.csv r.index -o out.csv")
    assert [row["number"] for row in shell.read("out.csv")] == ["'=2", "04", "'=2"]
    assert "is an index" in shell.fails("join left.csv r.index -o r.index")


def test_a_trained_model_learns_the_user_s_idea_of_a_match(shell):
    """To this user, a numbered branch is the same vendor, and a name with another legal form is not."""
    names = random.Random(0).sample(local_names(300, random.Random(0)), 60)
    lines = [line for name in names for line in (f"{name} 12,{name},yes", f"{name} Oy,{name} BV,no")]
    shell.write("pairs.csv", "left_name,right_name,match", *lines)
    table = shell.succeeds("join-train pairs.csv -o model.json --chart chart.svg --register right.csv").out
    (figures,) = (line.split()[1:] for line in table.splitlines() if line.split()[0] == "0.5")
    assert float(figures[0]) > 0.95 < float(figures[1])
    assert "held-out pairs" in (shell.folder / "chart.svg").read_text()
    shell.write("new.csv", "name", "Orlo Mills", "Orlo Mills 7", "Oak Farm Oy", "Oak Farm BV")
    for option, expected in (("", [True, False]), ("--model model.json", [False, True])):
        shell.succeeds(f"dedupe new.csv -o out.csv {option}")
        groups = [row["group_id"] for row in shell.read("out.csv")]
        assert [groups[0] != groups[1], groups[2] != groups[3]] == expected


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("join left.csv right.csv -o out.csv --block land", "right.csv has no column 'land'"),
        ("join left.csv right.csv -o right.csv", "would overwrite the input"),
        ("dedupe left.csv -o out.csv --model left.csv", "not a model of names"),
        ("dedupe left.csv -o out.csv --model missing.json", "missing.json"),
        ("index right.csv -o left.csv", "is not an index"),
        ("index right.csv --add left.csv -o r.index", "right.csv is not one"),
        ("join-train left.csv -o model.json", "no column 'left_name'"),
        ("join-train left.csv -o left.csv", "is an input"),
        ("join-train left.csv -o model.json --chart chart.txt", ".png"),
    ],
)
def test_a_mistake_gets_one_line_and_changes_nothing(shell, command, message):
    assert message in shell.fails(command)


@pytest.mark.parametrize("codes", [("101", "102"), ("V-001", "")])
def test_a_column_of_vendor_numbers_is_not_taken_for_the_names(shell, codes):
    shell.write("coded.csv", "vendor,name", f"{codes[0]},Other", f"{codes[1]},Zenith Foods")
    shell.succeeds("join coded.csv right.csv -o out.csv")
    assert [row["number"] for row in shell.read("out.csv")] == ["03", ""]


@pytest.mark.parametrize(("cell", "written"), [("-97.74", "-97.74"), ("-1+A1", "'-1+A1"), ("'-5", "''-5")])
def test_a_register_s_negative_number_is_not_guarded_as_a_formula(shell, cell, written):
    shell.write("placed.csv", "name,longitude", f"Zenith Foods,{cell}")
    shell.succeeds("join left.csv placed.csv -o out.csv")
    assert shell.read("out.csv")[1]["longitude"] == written
