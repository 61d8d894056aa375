import pyarrow as pa
import pytest

import gpumatch
from gpumatch.catalog.decisions import RulingConflictError
from gpumatch.catalog.merchants import descriptors_of, list_merchants, merchant_of
from gpumatch.catalog.rulings import history, last_ruling
from gpumatch.compute.text import STRING
from gpumatch.errors import InputError
from gpumatch.merchants.rules.matching import name_ids
from tests.catalog.helpers import JANUARY, LUNA, QUILL, WALMART, ZORBA, ask, decide, run

BRANCH = "LUNARIA BAKERY PORTLAND"


@pytest.fixture
def ids(catalog):
    return run(catalog, [*JANUARY, BRANCH]).ids


def members(catalog, merchant_id):
    return set(ask(catalog, descriptors_of, merchant_id)["descriptor"].to_pylist())


def test_a_merged_id_still_resolves_and_undo_brings_it_back(catalog, ids):
    first = decide(catalog, "merge", ids[ZORBA], ids[QUILL])
    decide(catalog, "merge", ids[QUILL], ids[WALMART])
    assert ask(catalog, merchant_of, ids[ZORBA]) == (ids[WALMART], "Walmart")
    assert run(catalog, [f"{ZORBA} 123"]).ids == {f"{ZORBA} 123": ids[WALMART]}
    assert members(catalog, ids[WALMART]) == {ZORBA, f"{ZORBA} 123", QUILL, WALMART}
    with pytest.raises(InputError, match="one merchant"):
        decide(catalog, "merge", ids[WALMART], ids[ZORBA])
    decide(catalog, "undo", first, who="second")
    assert members(catalog, ids[ZORBA]) == {ZORBA, f"{ZORBA} 123"}
    assert ask(catalog, history).select(["who", "undone_by"]).to_pydict() == {
        "who": ["second", "tester", "tester"],
        "undone_by": [None, None, "second"],
    }


@pytest.mark.parametrize("leaving", [[BRANCH], LUNA])
def test_what_stays_keeps_the_id_after_a_split_and_variants_follow(catalog, ids, leaving):
    number = decide(catalog, "split", ids[BRANCH], leaving, "Leavers")
    after = run(catalog, [*LUNA, BRANCH, f"{BRANCH} #2"])
    assert {text for text in (*LUNA, BRANCH) if after.ids[text] != ids[text]} == set(leaving)
    assert after.ids[BRANCH] == after.ids[f"{BRANCH} #2"]
    assert {text for text in (*LUNA, BRANCH) if after.names[text] == "Leavers"} == set(leaving)
    decide(catalog, "undo", number)
    assert run(catalog, list(ids)).ids == ids


def test_a_later_rule_moves_a_name_that_was_split_off(catalog, ids):
    decide(catalog, "assign", LUNA[0], ids[BRANCH])
    decide(catalog, "split", ids[BRANCH], [BRANCH, LUNA[0]], "Leavers")
    after = run(catalog, [*LUNA, BRANCH], ("name", BRANCH, "Walmart"))
    assert [after.names[text] for text in (BRANCH, *LUNA[:2])] == ["Walmart", "Leavers", "Lunaria Bakery"]


def test_a_new_merchant_never_takes_an_id_in_use(catalog, ids):
    made = [decide(catalog, "create", "Walmart") for _ in range(2)]
    assert len({*made, ids[WALMART]}) == 3


def test_the_latest_assignment_holds_even_for_a_descriptor_not_seen_yet(catalog, ids):
    made = decide(catalog, "create", "Vexillo Flags")
    for merchant_id in (ids[QUILL], made):
        decide(catalog, "assign", "vx 99", merchant_id)
    assert set(run(catalog, ["VX 99", "VEXILLO FLAGS 12"]).ids.values()) == {made}
    assert ask(catalog, list_merchants).to_pylist()[1]["merchant_name"] == "Vexillo Flags"


def test_two_people_do_not_overwrite_each_other(catalog, ids):
    seen = ask(catalog, last_ruling)
    decide(catalog, "merge", ids[ZORBA], ids[QUILL], who="first", seen=seen)
    decide(catalog, "rename", ids[WALMART], "Wally", who="second", seen=seen)
    for action, *arguments in [("keep_apart", ids[QUILL], ids[ZORBA]), ("merge", ids[ZORBA], ids[WALMART])]:
        with pytest.raises(RulingConflictError):
            decide(catalog, action, *arguments, who="second", seen=seen)


def test_bad_rulings_are_refused(catalog, ids):
    for action, *arguments in [
        ("merge", "nobody\0", ids[ZORBA]),
        ("rename", ids[ZORBA], " "),
        ("assign", "(", ids[ZORBA], "regex"),
        ("split", ids[ZORBA], [ZORBA]),
        ("split", ids[BRANCH], [ZORBA]),
        ("undo", 10**30),
    ]:
        with pytest.raises(InputError):
            decide(catalog, action, *arguments)
    assert ask(catalog, last_ruling) == 0


def test_rules_hold_in_later_runs_and_are_stored_once(catalog, ids):
    rules = [
        ("prefix", "XQ", "Lunaria Bakery"),
        ("merge", "Zorbatic Plumbing", "Quillfeather Books"),
        ("rename", "Quillfeather Books", "Quill"),
        ("apart", BRANCH, LUNA[0]),
    ]
    for _ in range(2):
        assert run(catalog, ["XQ 1"], *rules).run.unmatched == []
        assert ask(catalog, last_ruling) == len(rules)
    later = run(catalog, ["XQ 2", ZORBA, BRANCH, *LUNA])
    assert later.ids["XQ 2"] == later.ids[LUNA[0]] == ids[LUNA[0]] != later.ids[BRANCH]
    assert (later.ids[ZORBA], later.names[ZORBA]) == (ids[QUILL], "Quill")
    assert members(catalog, ids[LUNA[0]]) == {*LUNA, "XQ 1", "XQ 2"}


@pytest.mark.parametrize("this_month", ["all", "other"])
def test_review_marks_part_the_names_that_were_asked_about(catalog, this_month):
    branch, small, kept = "LUNARIA BAKERY KIOSK", "LUNARIA BAKERY WHOLESALE", "LUNARIA BAKERY CATERING"
    big = [f"{branch} #{n}" for n in range(5)]
    first = run(catalog, [LUNA[1]])
    everything = run(catalog, [LUNA[1], *big, small, kept])
    (merchant_id,) = set(everything.ids.values()) | set(first.ids.values())
    big_id, small_id, kept_id = name_ids(pa.array([branch, small, kept], STRING)).to_pylist()
    marks = ("apart", big_id, merchant_id), ("apart", small_id, merchant_id), ("name", kept_id, merchant_id)
    run(catalog, list(everything.ids) if this_month == "all" else [ZORBA], *marks)
    groups = [members(catalog, id_) for id_ in ask(catalog, list_merchants)["merchant_id"].to_pylist()]
    assert [group for group in groups if group != {ZORBA}] == [set(big), {LUNA[1], kept}, {small}]
    assert members(catalog, merchant_id) == {LUNA[1], kept}


@pytest.mark.parametrize(
    "rules",
    [
        [("apart", LUNA[1], BRANCH)],
        [("apart", BRANCH, LUNA[1]), ("rename", BRANCH, "Portland"), ("category", "Portland", "Fuel")],
        [("apart", LUNA[1], LUNA[2]), ("merge", ZORBA, "Handymen"), ("merge", "Handymen", QUILL)],
        [("regex", "BAKERY [0-9]", "First"), ("regex", "BAKERY", "Second"), ("exact", "CASH ADVANCE FEE", "Walmart")],
    ],
)
def test_rules_give_the_same_with_and_without_a_catalog(tmp_path, rules):
    descriptors, table = [*JANUARY, BRANCH], pa.table(list(zip(*rules, strict=True)), ["action", "text", "merchant"])
    columns = ["merchant_id", "merchant_name", "merchant_type", "merchant_category", "confidence"]
    alone = gpumatch.standardize(descriptors, rules=table).select(columns)
    assert alone != gpumatch.standardize(descriptors).select(columns)
    for options in ({"rules": table}, {}, {"rules": table}):
        assert gpumatch.standardize(descriptors, catalog=tmp_path / "first.db", **options).select(columns) == alone
    gpumatch.standardize(descriptors, catalog=tmp_path / "later.db")
    assert gpumatch.standardize(descriptors, catalog=tmp_path / "later.db", rules=table).select(columns) == alone


def test_a_rule_waits_for_its_merchant(catalog, ids):
    assert len(run(catalog, JANUARY, ("merge", "Vexillo Flags", "Walmart")).run.unmatched) == 1
    assert run(catalog, ["VEXILLO FLAGS"]).ids == {"VEXILLO FLAGS": ids[WALMART]}
    decide(catalog, "undo", ask(catalog, last_ruling))
    assert run(catalog, ["VEXILLO FLAGS"]).names == {"VEXILLO FLAGS": "Vexillo Flags"}


def test_an_edited_rule_replaces_the_old_one_but_not_a_persons_later_ruling(catalog, ids):
    for name in ("First", "Second", "First"):
        assert run(catalog, [ZORBA], ("exact", ZORBA, name)).names == {ZORBA: name}
    decide(catalog, "assign", ZORBA, ids[WALMART])
    assert run(catalog, [ZORBA], ("exact", ZORBA, "First")).names == {ZORBA: "Walmart"}


def test_rules_that_contradict_the_catalog_stop_the_run(catalog, ids):
    decide(catalog, "merge", ids[ZORBA], ids[QUILL])
    for rule in [("merge", ids[ZORBA], "Walmart"), ("apart", ids[ZORBA], ids[QUILL])]:
        with pytest.raises(InputError, match="undo that first"):
            run(catalog, ["VEXILLO FLAGS"], rule)
    assert run(catalog, ["VEXILLO FLAGS"]).run.new_descriptors == 1
