import random

import pyarrow as pa
import pytest

from gpumatch.compute.text import STRING
from gpumatch.errors import InputError
from gpumatch.merchants.answers.ids import ids_of_named
from gpumatch.merchants.rules.applying import Rule, apply_rules
from gpumatch.merchants.rules.matching import Assignments, name_ids, tidied
from gpumatch.merchants.rules.rule import ASSIGNMENTS
from tests.merchants.ruled import ANSWERS, answer, id_of, in_partitions

BEFORE = {row["descriptor"]: row for row in ANSWERS}
BAKERY, BAR = ["LUNA BAKERY #1", "LUNA BAKERY #2"], ["LUNA BAR 7", "SQ *LUNA BAR"]


def apply(*lines, answers=ANSWERS, widths=(1, 4)):
    """The answers by descriptor, and the lines of the rules that matched nothing. Partitions must not matter."""
    rules = [Rule(*line, where=f"line {number}") for number, line in enumerate(lines, 1)]
    results = []
    for width in widths:
        runner, parts = in_partitions(answers, width)
        ruled, unmatched = apply_rules(runner, parts, rules)
        rows = {row["descriptor"]: row for row in runner.gather(ruled).to_pylist()}
        results.append((rows, [rules.index(rule) + 1 for rule in unmatched]))
    assert results[0] == results[-1]
    return results[0]


def called(name, rows):
    return sorted(descriptor for descriptor, row in rows.items() if row["merchant_name"] == name)


@pytest.mark.parametrize(
    ("action", "text", "expected"),
    [
        ("exact", "luna  bakery #1 ", BAKERY[:1]),
        ("exact", "CAFÉ NOIR", ["Café  Noir"]),
        ("exact", "LUNA BAKERY", []),
        ("name", "Luna Bar", BAR),
        ("name", id_of("LUNA BAR"), BAR),
        ("prefix", "luna ba", [*BAKERY, BAR[0]]),
        ("prefix", "SQ *", BAR[1:]),
        ("word", "ink", ["QUILL INK"]),
        ("word", "luna bar", BAR),
        ("word", "cafe", ["Café  Noir"]),
        ("regex", "bakery #[0-9]$", BAKERY),
        ("regex", "^INK", ["INKWELL"]),
    ],
)
def test_an_assignment_takes_what_it_fits_and_nothing_else(action, text, expected):
    rows, unmatched = apply((action, text, "New Shop"))
    assert called("New Shop", rows) == expected
    assert unmatched == ([] if expected else [1])
    for descriptor, row in rows.items():
        if descriptor in expected:
            assert row["merchant_id"] == ids_of_named(pa.array(["NEW SHOP"]))[0].as_py()
            assert (row["stage"], row["confidence"], row["rule"], row["product"]) == ("rule", 1, "line 1", None)
        else:
            assert row == BEFORE[descriptor] | {"rule": None}


def test_the_most_specific_assignment_wins_in_any_order():
    lines = [
        ("regex", "LUNA", "Regex"),
        ("word", "LUNA", "Word"),
        ("prefix", "LUNA B", "Short"),
        ("prefix", "LUNA BAK", "Long"),
        ("exact", BAKERY[0], "Exact"),
    ]
    for order in (lines, lines[::-1]):
        rows, unmatched = apply(*order)
        names = [rows[descriptor]["merchant_name"] for descriptor in (*BAKERY, *BAR, "LUNAR BAKES")]
        assert (names, unmatched) == (["Exact", "Long", "Short", "Word", "Regex"], [])


@pytest.mark.parametrize("target", ["luna-bakery", id_of("LUNA BAKERY")])
def test_a_rule_makes_a_fee_a_purchase_at_an_existing_merchant(target):
    row = apply(("exact", "ATM FEE", target))[0]["ATM FEE"]
    assert (row["merchant_id"], row["merchant_name"]) == (id_of("LUNA BAKERY"), "Luna Bakery")
    assert row["merchant_type"] == "merchant"


def test_assigning_a_descriptor_to_its_own_name_takes_it_out_of_a_wrong_merchant():
    assert called("Luna Bar 7", apply(("exact", "LUNA BAR 7", "Luna Bar 7"))[0]) == ["LUNA BAR 7"]


def test_a_new_merchant_takes_its_first_spelling():
    rows, _ = apply(("exact", "INKWELL", "Pen & Ink"), ("exact", "QUILL INK", "PEN INK"))
    assert called("Pen & Ink", rows) == ["INKWELL", "QUILL INK"]


def test_an_unknown_id_never_becomes_a_name():
    rows, unmatched = apply(("exact", "INKWELL", id_of("GONE")), ("merge", "Quill Ink", id_of("GONE")))
    assert (rows["INKWELL"]["stage"], rows["QUILL INK"]["stage"], unmatched) == ("cleanup", "cleanup", [1, 2])


@pytest.mark.parametrize("source", ["luna bakery", id_of("LUNA BAKERY"), "SQ *LUNA BAR", "Luna Bar", id_of("LUNA BAR")])
def test_a_merge_moves_the_whole_merchant_however_it_is_named(source):
    rows, unmatched = apply(("merge", source, "Inkwell"))
    assert (called("Inkwell", rows), unmatched) == (["INKWELL", *BAKERY, *BAR], [])
    assert {rows[descriptor]["merchant_id"] for descriptor in BAKERY + BAR} == {id_of("INKWELL")}
    assert rows["LUNAR BAKES"]["rival_id"] == id_of("INKWELL")


def test_chains_of_merges_resolve_in_any_order_and_through_absent_merchants():
    lines = [("merge", "Quill Ink", "Absent"), ("merge", "Absent", "Inkwell"), ("merge", "Inkwell", "Cafe Noir")]
    for order in (lines, lines[::-1]):
        rows, unmatched = apply(*order, ("merge", "Nobody", "Cafe Noir"))
        assert (called("Cafe Noir", rows), unmatched) == (["Café  Noir", "INKWELL", "QUILL INK"], [4])
        assert rows["QUILL INK"]["product"] == "Refills"


def test_a_display_name_means_every_merchant_that_has_it_and_the_largest_as_a_target():
    both = ["PAYPAL *ZORBOTO", "ZORBO TOOLS"]
    assert called("Zorbo", apply(("rename", "Zorbo Tools", "Zorbo"))[0]) == both
    assert called("Inkwell", apply(("merge", "Zorbo Tools", "Inkwell"))[0]) == ["INKWELL", *both]
    rows, _ = apply(("merge", "Zorbo Tools", "Zorbo Tools"))
    assert {rows[descriptor]["merchant_id"] for descriptor in both} == {id_of("ZORBO TOOLS")}


def test_a_rename_keeps_the_id_and_other_rules_may_use_the_new_name():
    lines = ("exact", "INKWELL", "Luna's"), ("rename", "Luna Bakery", "Luna's"), ("merge", "Quill Ink", "Luna's")
    rows, unmatched = apply(*lines, ("rename", "Nobody", "Somebody"))
    assert (called("Luna's", rows), unmatched) == (["INKWELL", *BAKERY, BAR[0], "QUILL INK", BAR[1]], [4])
    assert {rows[descriptor]["merchant_id"] for descriptor in called("Luna's", rows)} == {id_of("LUNA BAKERY")}
    assert (rows[BAR[0]]["confidence"], rows["LUNAR BAKES"]["rival_name"]) == (0.7, "Luna's")


@pytest.mark.parametrize(
    "sides",
    [("SQ *LUNA BAR", "Luna Bakery"), (BAKERY[0], "LUNA BAR 7"), (id_of("LUNA BAR"), id_of("LUNA BAKERY"))],
)
def test_apart_takes_a_name_out_of_its_merchant_which_keeps_its_id(sides):
    for left, right in (sides, sides[::-1]):
        rows, _ = apply(("apart", left, right))
        assert (called("Luna Bar", rows), called("Luna Bakery", rows)) == (BAR, BAKERY)
        assert (rows[BAR[0]]["merchant_id"], rows[BAR[0]]["stage"]) == (id_of("LUNA BAR"), "rule")
        assert rows[BAKERY[0]]["merchant_id"] == id_of("LUNA BAKERY")


def test_apart_separates_two_descriptors_of_one_name():
    rows, _ = apply(("apart", BAKERY[1], "Luna Bakery"))
    assert called("Luna Bakery #2", rows) == BAKERY[1:]
    assert rows[BAKERY[0]]["merchant_id"] == id_of("LUNA BAKERY") != rows[BAKERY[1]]["merchant_id"]


def test_when_the_shown_name_leaves_the_rest_takes_another():
    answers = [row | {"merchant_name": "Luna Bar"} for row in ANSWERS[:4]]
    rows, _ = apply(("apart", "Luna Bar", id_of("LUNA BAKERY")), answers=answers)
    assert (called("Luna Bar", rows), called("Luna Bakery", rows)) == (BAR, BAKERY)


def test_apart_reaches_a_name_that_is_in_two_merchants():
    rows, _ = apply(("apart", id_of("LUNA BAR"), "Luna Bakery"), answers=[*ANSWERS, answer("LUNA BAR", rows=50)])
    assert called("Luna Bar", rows) == ["LUNA BAR", *BAR]


def test_apart_settles_a_near_miss():
    rows, unmatched = apply(("apart", "Luna Bakery", "Lunar Bakes"), ("apart", "Inkwell", "Nobody"))
    assert (rows["LUNAR BAKES"]["confidence"], rows["LUNAR BAKES"]["rival_id"], unmatched) == (1, None, [2])


@pytest.mark.parametrize(
    "lines",
    [
        [("exact", "INKWELL", "A"), ("exact", "inkwell", "B")],
        [("merge", "Inkwell", "A"), ("merge", "Inkwell", "B")],
        [("merge", "Inkwell", "Quill Ink"), ("merge", "Quill Ink", "Inkwell")],
        [("merge", "Inkwell", "Quill Ink"), ("apart", "Quill Ink", "Inkwell")],
        [("merge", "Luna Bar", "Luna Bakery"), ("apart", "Luna Bar", "Luna Bakery")],
        [("rename", "Inkwell", "A"), ("rename", "INKWELL", "B")],
    ],
)
def test_a_contradiction_names_both_lines(lines):
    with pytest.raises(InputError, match=r"^line 2: .* contradicts .* \(line 1\)$"):
        apply(*lines)


def test_an_assignment_cannot_undo_an_apart():
    with pytest.raises(InputError, match=r"line 1: .* cannot hold"):
        apply(("apart", "SQ *LUNA BAR", "Luna Bakery"), ("name", "LUNA BAR", "Luna Bakery"))


def test_a_repeated_rule_is_no_contradiction():
    assert apply(*[("exact", "INKWELL", "A"), ("merge", "Quill Ink", "A"), ("rename", "A", "B")] * 2)[1] == []


@pytest.mark.parametrize(
    ("line", "message"),
    [
        (("contains", "A", "B"), "the action must be one of"),
        (("exact", " ", "B"), "needs both"),
        (("exact", "A", "***"), "needs a letter"),
        (("word", "*", "B"), "needs a letter"),
        (("category", "A", "cakes"), "not one of the categories"),
        (("regex", "A(", "B"), "not a regular expression"),
        (("regex", r"\d+", "B"), "differs between devices"),
    ],
)
def test_a_bad_rule_says_where_it_is(line, message):
    with pytest.raises(InputError, match=f"^rules.csv, line 3: .*{message}"):
        Rule(*line, where="rules.csv, line 3")


def test_one_descriptor_is_assigned_as_a_column_is():
    choose = random.Random(0).choice

    def text(most):
        return choose(" -*").join(
            choose(["LU", "LUNA", "na", "Café", "CAFE", "7"]) for _ in range(choose(range(1, most)))
        )

    descriptors = pa.array([text(5) for _ in range(200)], STRING)
    answers = pa.table({"descriptor": descriptors, "words": descriptors})
    asked = list(zip(tidied(descriptors).to_pylist(), name_ids(descriptors).to_pylist(), strict=True))
    for _ in range(30):
        assignments = Assignments([(choose(ASSIGNMENTS), text(3)) for _ in range(6)])
        assert [assignments.find_one(*one) for one in asked] == assignments.find(answers)[0].tolist()


def test_many_exact_rules():
    answers = [answer("SHOP") | {"descriptor": f"SHOP {number}"} for number in range(0, 20_000, 1000)]
    lines = [("exact", f"SHOP {number}", f"Owner {number}") for number in range(20_000)]
    rules = [Rule(*line) for line in lines]
    runner, parts = in_partitions(answers, 2)
    ruled, unmatched = apply_rules(runner, parts, rules)
    assert len(unmatched) == 20_000 - 20
    for row in runner.gather(ruled).to_pylist():
        assert row["merchant_name"] == row["descriptor"].replace("SHOP", "Owner")
