import pyarrow as pa
import pytest

from gpumatch.files import open_inputs, open_output
from gpumatch.jobs.columns import column_spending
from gpumatch.merchants.answers.overviews import Overview
from gpumatch.merchants.brands.aliases import Brands
from gpumatch.merchants.rules.applying import apply_rules
from gpumatch.merchants.rules.user_tables import read_rules
from tests.merchants.ruled import ANSWERS, id_of, in_partitions


def tables(*money, purchases=None):
    """The merchants and the review, which must not depend on the partitions."""
    results = []
    for width in (1, 5):
        runner, answers = in_partitions(ANSWERS, width)
        spending = column_spending(runner, *[*zip(*money, strict=True), None][:3], purchases) if money else None
        overview = Overview(runner, answers, spending)
        results.append((overview.merchants(Brands()).to_pylist(), overview.review().to_pylist()))
    assert results[0] == results[1]
    return results[0]


def test_merchants_have_their_totals_and_commonest_descriptors():
    money = ("LUNA BAKERY #1", 0.1), ("LUNA BAR 7", 0.2), ("INKWELL", 9), ("INKWELL", -4), ("INKWELL", None)
    merchants, _ = tables(*money, ("ATM FEE", 100))
    assert [row["spend"] for row in merchants] == [5, 0.3, 0, 0, 0, 0, 0]
    assert merchants[1] == {
        "merchant_id": id_of("LUNA BAKERY"),
        "merchant_name": "Luna Bakery",
        "rows": 15,
        "spend": 0.3,
        "variants": 4,
        "examples": "LUNA BAKERY #2 | LUNA BAKERY #1 | SQ *LUNA BAR",
        **dict.fromkeys(["category", "website", "wikidata", "logo"]),
    }


def test_a_review_has_a_row_per_decision_with_most_rows_first():
    _, review = tables()
    shown = ("name", "other_name", "outcome", "probability", "rows", "variants", "other_rows")
    assert [tuple(row[column] for column in shown) for row in review] == [
        ("Lunar Bakes", "Luna Bakery", "not merged", 0.4, 4, 1, 15),
        ("LUNA BAR", "Luna Bakery", "merged", 0.7, 3, 2, 15),
    ]
    assert "spend" not in review[0]


@pytest.mark.parametrize("sign", [1, -1])
def test_most_money_comes_first_whichever_sign_purchases_have(sign):
    _, review = tables(("LUNAR BAKES", sign * 5), ("LUNA BAR 7", sign * 4), ("SQ *LUNA BAR", sign * 4))
    assert [(row["name"], row["spend"]) for row in review] == [("LUNA BAR", 8), ("Lunar Bakes", 5)]


def test_currencies_are_neither_added_nor_compared_at_face_value():
    yen = [("LUNAR BAKES", 1000, "JPY"), ("INKWELL", 3000, "jpy ")]
    pounds = [("LUNA BAR 7", 90, "GBP"), ("INKWELL", 5, "GBP"), ("QUILL INK", 5, "GBP")]
    merchants, review = tables(*yen, *pounds, ("INKWELL", 1, None))
    (inkwell,) = (row for row in merchants if row["merchant_name"] == "Inkwell")
    spend = [(column, value) for column, value in inkwell.items() if column.startswith("spend")]
    assert spend == [("spend_GBP", 5), ("spend_JPY", 3000), ("spend_unstated", 1)]
    assert [row["name"] for row in review] == ["LUNA BAR", "Lunar Bakes"]


@pytest.mark.parametrize(
    ("amounts", "expected"),
    [
        (["$1,200.00", "(5.00)", "2.00 CR", "1e1", "N/A"], {"spend": 1203}),
        (["$5.00", "€7,00", "$1"], {"spend_$": 6, "spend_€": 7}),
    ],
)
def test_symbols_in_amounts_tell_currencies_apart(amounts, expected):
    merchants, _ = tables(*[("INKWELL", amount) for amount in amounts], purchases="positive")
    assert {column: value for column, value in merchants[0].items() if column.startswith("spend")} == expected


@pytest.mark.parametrize("suffix", ["csv", "xlsx", "parquet"])
@pytest.mark.parametrize(("decision", "expected"), [("Same ", [19]), ("different", [12, 4, 3])])
def test_marked_decisions_are_followed_and_not_asked_again(tmp_path, suffix, decision, expected):
    runner, answers = in_partitions(ANSWERS, 3)
    review = Overview(runner, answers, None).review()
    with open_output(tmp_path / f"review.{suffix}") as output:
        output.write(review.set_column(0, "decision", pa.array([decision] * len(review))))
    with open_inputs([tmp_path / f"review.{suffix}"]) as inputs:
        ruled, unmatched = apply_rules(runner, answers, read_rules(inputs))
    overview = Overview(runner, ruled, None)
    merchants = overview.merchants(Brands()).to_pylist()
    assert [row["rows"] for row in merchants if row["merchant_name"].startswith("Luna")] == expected
    assert (len(overview.review()), unmatched) == (0, [])
