import csv
from pathlib import Path

import pytest
import sqlalchemy as sa

from gpumatch.catalog import bulk, open_catalog, stored, tables
from gpumatch.catalog.changes import last_changes
from gpumatch.catalog.live import LiveMatcher
from gpumatch.catalog.proposals import open_proposals
from gpumatch.catalog.weights import load_weights
from gpumatch.compute.partitions import Runner
from gpumatch.merchants.brands.table import COLUMNS, MerchantList
from gpumatch.merchants.pipeline import resolve
from gpumatch.merchants.settings import Settings
from tests.catalog.helpers import JANUARY, LUNA, QUILL, WALMART, ZORBA, ask, counts_of, decide, run

with (Path(__file__).parents[1] / "merchants" / "statements.csv").open(encoding="utf-8") as file:
    STATEMENTS = [row["descriptor"] for row in csv.DictReader(file)]
VARIANT = "LUNARIA BAKERY PORTLAND"
SHOWN = ("merchant_id", "merchant_name", "facilitator", "confidence", "merchant_type", "product")


def sizes(connection):
    return [connection.scalar(sa.select(sa.func.count()).select_from(table)) for table in tables.metadata.sorted_tables]


def shown(rows):
    return {row["descriptor"]: [row[column] for column in SHOWN] for row in rows}


def own_list(name, aliases, alone=False):
    row = dict.fromkeys(COLUMNS, "") | {"name": name, "aliases": aliases}
    return Settings(own=MerchantList((tuple(row.values()),), alone))


def test_a_first_run_answers_as_a_run_without_a_catalog(catalog):
    plain = Runner().gather(resolve(Runner(), counts_of(STATEMENTS), Settings()))
    assert shown(run(catalog, STATEMENTS).rows.values()) == shown(plain.to_pylist())


def test_the_same_file_again_does_no_matching_and_stores_nothing(catalog):
    descriptors = [*JANUARY, "NUL\0BYTE CAFE", "東京 ラーメン", "Q" + "UJ7X" * 900]
    first, before = run(catalog, descriptors), ask(catalog, sizes)
    again = run(catalog, descriptors, runner=(runner := Runner()))
    assert shown(again.rows.values()) == shown(first.rows.values())
    assert set(again.column("stage").values()) == {"catalog"}
    assert again.column("first_stage") == first.column("stage")
    assert set(runner.seconds) == {"distinct", "catalog"}
    assert ask(catalog, sizes) == before
    assert len(again.run.changes) == 0


def test_towns_are_stored_and_those_of_an_older_catalog_are_read_again(catalog):
    places = {"LUNARIA BAKERY 0042 TAMPA FL": "TAMPA", "ZORBATIC PLUMBING AUSTIN TX": "AUSTIN", "QUILLFEATHER": ""}
    assert run(catalog, list(places)).column("town") == places
    assert {row["descriptor"]: row["town"] for row in ask(catalog, stored.answers_where).to_pylist()} == places
    with catalog.writing() as connection:
        older = tables.descriptors.update().where(tables.descriptors.c.town == "TAMPA")
        connection.execute(older.values(town=None, region=None))
    assert run(catalog, list(places), runner=Runner(partitions=3)).column("town") == places


def test_a_run_that_is_staged_in_many_transactions_is_stored_whole(catalog, monkeypatch):
    monkeypatch.setattr(bulk, "ROWS_AT_ONCE", 4)
    first, again = run(catalog, JANUARY), run(catalog, JANUARY)
    assert (again.run.new_descriptors, again.ids, again.names) == (0, first.ids, first.names)


def test_the_next_file_attaches_variants_and_forms_merchants(catalog):
    first = run(catalog, [*JANUARY, *STATEMENTS[:30]])
    second = run(catalog, [LUNA[0], VARIANT, "WAL-MART #12", "VEXILLO FLAGS"])
    assert not second.run.refitted
    assert second.ids[VARIANT] == first.ids[LUNA[0]]
    assert second.ids["WAL-MART #12"] == first.ids[WALMART]
    assert second.ids["VEXILLO FLAGS"] not in first.ids.values()
    assert {(row["change"], row["merchant_name"]) for row in second.run.changes.to_pylist()} == {
        ("new descriptors", "Lunaria Bakery"),
        ("new descriptors", "Walmart"),
        ("new merchant", "Vexillo Flags"),
    }
    assert ask(catalog, last_changes) == second.run.changes


@pytest.mark.parametrize("others", [[], STATEMENTS[:30]], ids=["refitted", "not refitted"])
def test_a_cut_name_is_completed_unless_a_person_gave_it(catalog, others):
    cut = ["ZORBATIC PLUMBING SUPP", "VELLUTO WINE AND CHEES", "QUILLFEATHER BOOKS"]
    whole = ["ZORBATIC PLUMBING SUPPLY", "VELLUTO WINE AND CHEESE", "QUILLFEATHER BOOKS LEEDS"]
    first = run(catalog, [*cut, *others])
    decide(catalog, "rename", first.ids[cut[1]], "Velluto Wine and Chees")
    second = run(catalog, [*cut, *whole], ("exact", "ZP 1", "Zorbatic Plumbing Supp"))
    names = ["Zorbatic Plumbing Supply", "Velluto Wine and Chees", "Quillfeather Books"]
    for result in (second, run(catalog, [*cut, *whole])):
        assert [result.names[text] for text in (*cut, *whole)] == names * 2
        assert [result.ids[text] for text in (*cut, *whole)] == [first.ids[text] for text in cut] * 2
    assert ask(catalog, last_changes) == second.run.changes
    (change,) = (row for row in second.run.changes.to_pylist() if row["change"] == "whole name")
    assert change["detail"] == "was Zorbatic Plumbing Supp"
    assert run(catalog, ["ZP 1", "ZP 2"], ("exact", "ZP 2", "Zorbatic Plumbing Supp")).names == {
        "ZP 1": names[0],
        "ZP 2": names[0],
    }


def test_a_cut_name_is_proposed_to_its_brand_and_not_the_reverse(catalog):
    cut, whole = "ZORQUILL MARKE", "ZORQUILL MARKET"
    first = run(catalog, [cut, f"{cut} #2"])
    second = run(catalog, [cut, whole], settings=own_list("Zorquill Market", ""))
    assert (second.ids[cut], second.names[cut]) == (first.ids[cut], "Zorquill Market")
    (proposal,) = ask(catalog, open_proposals).to_pylist()
    assert (proposal["merchant_id"], proposal["into_id"]) == (first.ids[cut], second.ids[whole])


def test_a_tiny_first_run_leaves_the_weights_of_one_large_run(catalog, tmp_path):
    tiny, rest = run(catalog, STATEMENTS[:10]), run(catalog, STATEMENTS)
    assert tiny.ids.items() <= rest.ids.items()
    with open_catalog(tmp_path / "other.db") as other:
        run(other, STATEMENTS)
        assert ask(catalog, load_weights).as_row() == ask(other, load_weights).as_row()


def test_results_do_not_depend_on_the_partitions(tmp_path):
    def two_runs(partitions):
        with open_catalog(tmp_path / f"{partitions}.db") as catalog:
            for some in (STATEMENTS[:200], STATEMENTS[:400], STATEMENTS):
                result = run(catalog, some, ("word", "coffee", "Coffee"), runner=Runner(partitions=partitions))
            return result.rows

    assert two_runs(1) == two_runs(3)


def test_a_new_brand_list_proposes_a_merge_and_changes_no_id(catalog):
    first, settings = run(catalog, JANUARY), own_list("Zorquill", f"{ZORBA}|{QUILL}")
    second = run(catalog, JANUARY, settings=settings)
    assert second.ids == first.ids
    (proposal,) = ask(catalog, open_proposals).to_pylist()
    assert {proposal["merchant_id"], proposal["into_id"]} == {first.ids[ZORBA], first.ids[QUILL]}
    assert second.run.changes["change"].to_pylist() == ["proposed merge"]
    decide(catalog, "keep_apart", first.ids[ZORBA], first.ids[QUILL])
    assert len(ask(catalog, open_proposals)) == 0


def test_a_name_that_bridges_two_merchants_proposes_their_merge(catalog):
    left, right = "QUILLFEATHER BOOKS STORE", "QUILLFEATHER BOOKS SHOP"
    run(catalog, [left, right, *STATEMENTS[:30]])
    decide(catalog, "assign", right, decide(catalog, "create", "Other Shop"), "name")
    known = run(catalog, [left, right]).ids
    second = run(catalog, [left, right, QUILL])
    assert known.items() <= second.ids.items()
    (proposal,) = ask(catalog, open_proposals).to_pylist()
    assert {proposal["merchant_id"], proposal["into_id"]} == set(known.values())
    assert proposal["descriptor"] == QUILL


def test_a_descriptor_on_no_list_is_tried_again(catalog):
    assert run(catalog, JANUARY, settings=own_list("Quill", QUILL, alone=True)).ids[ZORBA] is None
    assert run(catalog, JANUARY, settings=own_list("Zorba", ZORBA, alone=True)).names[ZORBA] == "Zorba"


@pytest.mark.parametrize("descriptors", [[], [None, " "], ["CASH ADVANCE FEE"]])
def test_a_file_without_merchants(catalog, descriptors):
    for _ in range(2):
        assert set(run(catalog, descriptors, ("merge", "a", "b")).ids.values()) <= {None}
        run(catalog, JANUARY)


def test_a_dry_run_stores_nothing_and_tells_what_a_real_one_does(tmp_path):
    path, rule = tmp_path / "catalog.db", ("merge", ZORBA, "Handymen")
    with open_catalog(path) as catalog:
        run(catalog, JANUARY)
    before = path.read_bytes()
    with open_catalog(path) as catalog:
        dry = run(catalog, [VARIANT, ZORBA], rule, dry_run=True)
    assert path.read_bytes() == before
    with open_catalog(path) as catalog:
        real = run(catalog, [VARIANT, ZORBA], rule)
    assert shown(dry.rows.values()) == shown(real.rows.values())
    assert dry.run.changes == real.run.changes


def test_single_descriptors_get_the_answers_of_a_batch(catalog):
    ids = run(catalog, [*JANUARY, *STATEMENTS[20:]], ("prefix", "XQ", "Walmart")).ids
    decide(catalog, "merge", ids[LUNA[0]], ids[ZORBA])
    decide(catalog, "rename", ids[ZORBA], "Zorba")
    asked, live = [VARIANT, LUNA[1], "XQ 17", *STATEMENTS[:8]], LiveMatcher(catalog)
    singly = [row for descriptor in asked for row in live.resolve([descriptor]).to_pylist()]
    assert shown(singly) == shown(run(catalog, asked).rows.values())
    assert [row["merchant_name"] for row in singly[:3]] == ["Zorba", "Zorba", "Walmart"]


def test_a_single_descriptor_reads_only_its_neighbours_in_a_large_block(catalog, monkeypatch):
    monkeypatch.setattr("gpumatch.catalog.known_names.NEARBY", 3)
    crowd = [f"LUN{a}{b}{a}{b}O TRADING" for a in "BCDFG" for b in "AEIOU"]
    ids, live = run(catalog, [*LUNA, *crowd]).ids, LiveMatcher(catalog)
    assert Runner().count_rows(live.corpus([VARIANT]).names) <= 8
    assert live.resolve([VARIANT])["merchant_id"].to_pylist() == [ids[LUNA[0]]]
    assert run(catalog, [VARIANT]).ids == {VARIANT: ids[LUNA[0]]}


def test_a_remembered_descriptor_is_known_at_once(catalog):
    live = LiveMatcher(catalog)
    first = live.resolve([VARIANT, None, VARIANT], remember=True)["merchant_id"].to_pylist()
    assert first[0] == first[2] != first[1]
    assert live.resolve([VARIANT])["stage"].to_pylist() == ["catalog"]
    assert run(catalog, JANUARY).ids[LUNA[0]] == first[0]
