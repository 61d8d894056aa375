import pytest


@pytest.fixture(autouse=True)
def _files(shell):
    shell.write("left.csv", "name,town", "Acme Widgets,Leeds", "Zenith Foods,York", "ACME WIDGETS,Hull")
    shell.write("right.csv", "firm,town", "Acme Widgets Co,Leeds", "Acme Widgets,Bath", "Other,Ely")


def pairs(rows):
    return [(int(row["left_row"]), int(row["right_row"])) for row in rows]


def test_a_self_join_gives_both_directions_and_not_the_row_itself(shell):
    result = shell.succeeds("match left.csv -o out.csv")
    rows = shell.read("out.csv")
    assert pairs(rows) == [(0, 2), (2, 0)]
    assert (rows[0]["left_name"], rows[0]["right_name"], rows[0]["score"]) == ("Acme Widgets", "ACME WIDGETS", "1")
    assert "2 pairs on the CPU" in result.err


@pytest.mark.parametrize(("k", "expected"), [(10, [(0, 1), (0, 0), (2, 1), (2, 0)]), (1, [(0, 1), (2, 1)])])
def test_a_join_gives_the_best_first(shell, k, expected):
    shell.succeeds(f"match left.csv right.csv -o out.csv --right-column firm --threshold 0.5 --top-k {k}")
    assert pairs(shell.read("out.csv")) == expected


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("left.csv missing.csv -o out.csv", "missing.csv"),
        ("left.csv right.csv -o out.csv --column name", "'firm', 'town'"),
        ("left.csv -o out.csv --threshold 2", "--threshold"),
        ("left.csv -o out.csv --top-k 0", "--top-k"),
        ("left.csv right.csv -o right.csv", "would overwrite the input"),
    ],
)
def test_a_mistake_gets_one_line_and_changes_nothing(shell, arguments, message):
    assert message in shell.fails(f"match {arguments}")
