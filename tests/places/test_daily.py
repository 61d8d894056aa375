import signal
import subprocess
import sys

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import sqlalchemy as sa

from benchmarks.places_scale import pairwise_f1
from benchmarks.synthetic.places import write_feeds
from gpumatch import InputError, OutputError
from gpumatch.catalog import open_catalog
from gpumatch.catalog.places import tables as places_tables
from gpumatch.cluster.options import RunOptions
from gpumatch.cluster.start import open_runner
from gpumatch.compute.arrow import with_columns
from gpumatch.compute.partitions import Runner
from gpumatch.places import assembly, record_store
from tests.places.helpers import BAKERY, DENTIST, GARAGE, Workplace, origins


@pytest.fixture(scope="module")
def feeds(tmp_path_factory):
    return write_feeds(tmp_path_factory.mktemp("feeds"), 3000, columns=25, next_day=True)


def identity(place):
    return place["place_id"], place["slug"]


def by_id(work):
    return {place["place_id"]: place for place in work.read("places").to_pylist()}


def test_added_changed_and_deleted_records(work_on_each_database):
    work = work_on_each_database
    work.run(a={"1": BAKERY, "2": GARAGE}, b={"3": BAKERY})
    bakery = work.place_of("1")
    counts = work.run(a={"1": {**BAKERY, "name": "Luna Bakery Cafe"}, "4": DENTIST})
    assert [counts[name] for name in ("added", "changed", "deleted")] == [1, 1, 1]
    assert work.groups() == {"1 3", "4"}, "the absent source keeps its records"
    assert len(work.read("places")) == 2
    assert identity(work.place_of("1")) == identity(bakery)
    assert origins(work.place_of("1"), "name") == [("1", "newer")]


def test_a_record_that_loses_its_partner_takes_its_second_choice(work):
    """One shares its phone and the other its address, so the two are not candidates of each other."""
    shop = BAKERY | {"postcode": "78701"}
    first, second = (
        {"name": "The Bakery of Luna", "phone": shop["phone"]},
        shop | {"name": "Luna Bakery", "phone": None},
    )
    options = {"distinct_sources": True, "allow_shrink": True}
    work.run(a={"1": shop}, b={"2": first, "3": second}, options=options)
    (spare,) = work.groups() & {"2", "3"}
    work.run(b={spare: {"2": first, "3": second}[spare]}, options=options)
    assert work.groups() == {f"1 {spare}"}


def test_an_id_outlives_the_record_that_it_was_named_after(work):
    work.run(a={"1": BAKERY, "2": GARAGE})
    bakery = work.place_of("1")
    work.run(b={"3": BAKERY})
    work.run(a={"2": GARAGE})
    assert identity(work.place_of("3")) == identity(bakery)
    work.run(a={"1": DENTIST, "2": GARAGE})
    assert len(set(by_id(work))) == 3
    assert identity(work.place_of("3")) == identity(bakery)


def test_ids_survive_a_merge_and_a_split_and_rulings_are_remembered(work):
    work.run(a={"1": BAKERY}, b={"2": GARAGE})
    before = [identity(work.place_of(id_)) for id_ in "12"]
    work.run(a={"1": BAKERY}, options=work.rule_pairs("a,1,b,2,accept"))
    work.run(b={"2": {**GARAGE, "phone": None}})
    assert work.groups() == {"1 2"}
    (survivor,) = by_id(work).values()
    assert identity(survivor) in before
    work.run(a={"1": BAKERY}, options=work.rule_pairs("b,2,a,1,Reject"))
    assert [identity(work.place_of(id_)) for id_ in "12"] == before


@pytest.mark.parametrize("has_catalog", [True, False])
def test_marks_in_the_folder_s_review_file_are_obeyed_and_last(work, has_catalog):
    work.catalog = work.catalog if has_catalog else None
    sources = {"a": {"1": BAKERY, "2": BAKERY}, "b": {"3": BAKERY}, "options": {"distinct_sources": True}}
    work.run(**sources)
    review = work.read("review")
    assert set(review["left_name"].to_pylist()) == {"Luna Bakery"}
    (doubt,) = review.to_pylist()
    pq.write_table(with_columns(review, decision=pa.array(["accept"])), work.output / "review.parquet")
    for _ in range(2):
        work.run(**sources)
        assert work.place_of(doubt["left_id"]) == work.place_of(doubt["right_id"])


def test_a_rejected_value_stays_rejected(work):
    work.run(a={"1": BAKERY})
    line = f"{work.place_of('1')['place_id']},phone,{BAKERY['phone']},reject"
    work.run(a={"1": BAKERY}, options=work.rule("place_id,field,value,decision", line))
    assert work.place_of("1")["phone"] is None
    work.run(b={"2": {**BAKERY, "phone": "512 555 0177"}})
    assert work.place_of("2")["phone"] is None


@pytest.mark.parametrize(
    ("lines", "message"),
    [(["a,1,a,2,maybe"], "write accept or reject"), (["a,1,a,2,yes", "a,2,a,1,no"], "both accepts and rejects")],
)
def test_bad_rulings_are_refused(work, lines, message):
    with pytest.raises(InputError, match=message):
        work.run(a={"1": BAKERY, "2": GARAGE}, options=work.rule_pairs(*lines))
    assert not work.output.exists()


def test_a_source_that_shrinks_stops_the_run_until_that_is_confirmed(work):
    work.run(a={"1": BAKERY, "2": GARAGE, "3": DENTIST})
    before = work.files()
    (work.folder / "a.csv").write_text("id,name\n")
    with pytest.raises(InputError, match="'a' shrank from 3 to 0"):
        work.run(work.folder / "a.csv")
    with pytest.raises(InputError, match=r"'a' shrank from 3 to 1.*--allow-shrink"):
        work.run(a={"1": BAKERY})
    assert work.files() == before
    assert work.run(a={"1": BAKERY}, options={"allow_shrink": True})["deleted"] == 2


def test_a_source_that_seems_renamed_is_pointed_out(work, caplog):
    work.run(monday={"1": BAKERY})
    work.run(monday={"1": BAKERY}, other={"1": GARAGE})
    assert "is new" not in caplog.text
    work.run(tuesday={"1": BAKERY})
    assert "'tuesday' is new, and 'monday' has no input" in caplog.text


def test_a_repeated_id_is_refused_even_when_it_is_unchanged(work):
    path = work.folder / "a.csv"
    path.write_text("id,name\n1,Luna\n")
    work.run(path)
    path.write_text("id,name\n1,Luna\n1,Luna\n")
    with pytest.raises(InputError, match="id '1' twice"):
        work.run(path)


def test_without_ids_places_do_not_follow_row_numbers(work):
    path = work.folder / "a.csv"
    path.write_text("name,city\nLuna Bakery,Austin\n")
    work.run(path)
    before = by_id(work)
    path.write_text("name,city\nZephyr Dental,Salem\nLuna Bakery,Austin\n")
    work.run(path)
    assert before.items() <= by_id(work).items()


def test_new_settings_and_columns_reach_every_place(work):
    sources = {"a": {"1": {**BAKERY, "hours": "9"}, "2": GARAGE, "3": GARAGE}, "b": {"4": {**BAKERY, "hours": "8"}}}
    work.run(**sources)
    (work.folder / "c.toml").write_text("[sources.b]\nsuper = true\n")
    work.run(c={"5": {**DENTIST, "rating": 4}}, options={"config": str(work.folder / "c.toml")})
    assert (work.place_of("1")["hours"], work.place_of("1")["rating"]) == ("8", None)
    work.run(c={"5": DENTIST}, options={"distinct_sources": True})
    assert work.groups() == {"1 4", "2", "3", "5"}


def test_a_killed_run_changes_nothing(work):
    work.run(a={"1": BAKERY})
    before = work.files()
    (work.folder / "b.csv").write_text("id,name\n2,Zephyr Dental\n")
    code = (
        "import os, gpumatch.cli, gpumatch.catalog.places.run as run;"
        "run.replay = lambda *_: os.kill(os.getpid(), 9); gpumatch.cli.main()"
    )
    arguments = ["places", work.folder / "b.csv", "-o", work.output, "--catalog", work.catalog]
    assert subprocess.run([sys.executable, "-c", code, *arguments]).returncode == -signal.SIGKILL
    assert work.files() == before
    work.run(a={"1": BAKERY})
    assert work.groups() == {"1"}


def test_the_catalog_does_not_grow_without_end(work):
    sizes = []
    for day in range(9):
        work.run(a={"1": {**BAKERY, "day": day}, "2": GARAGE})
        with open_catalog(work.catalog) as catalog, catalog.reading() as connection:
            sizes.append(connection.scalar(sa.select(sa.func.count()).select_from(places_tables.blocks)))
    assert max(sizes[5:]) <= max(sizes[:5])
    assert (work.place_of("1")["day"], work.place_of("2")["name"]) == (8, GARAGE["name"])


def test_a_daily_run_agrees_with_a_full_one(work, feeds, tmp_path_factory):
    work.run(*feeds.first_day)
    assert pairwise_f1(work.output / "links.parquet", feeds.truth) > 0.97
    counts = work.run(*feeds.next_day)
    assert 15 < counts["added"] + counts["changed"] + counts["deleted"] < 45
    built_on = by_id(work)
    assert len(built_on) == len(work.read("places")) == counts["places"]

    afresh = Workplace(tmp_path_factory.mktemp("afresh"), None)
    afresh.run(*feeds.next_day)
    assert work.groups() == afresh.groups()
    (work.output / "places.parquet").unlink()
    work.run(*feeds.next_day)
    assert by_id(work) == built_on


def test_changes_in_and_changes_out(work, feeds):
    work.run(*feeds.next_day)
    places, links = by_id(work), {link["id"]: link["place_id"] for link in work.read("links").to_pylist()}
    with pytest.raises(OutputError, match="holds all the places"):
        work.run(*feeds.changes, options={"changes": True})
    delta = Workplace(work.folder / "delta", work.catalog)
    delta.folder.mkdir()
    counts = delta.run(*feeds.changes, options={"changes": True})
    assert min(counts["added"], counts["changed"], counts["deleted"]) > 0
    assert len(delta.read("places")) < len(places) / 10
    places |= by_id(delta)
    links |= {link["id"]: link["place_id"] for link in delta.read("links").to_pylist()}

    (work.folder / "nothing.csv").write_text("id,name\n")
    work.run(work.folder / "nothing.csv")
    assert {id_: place for id_, place in places.items() if place["provenance"]} == by_id(work)
    assert {id_: place for id_, place in links.items() if place} == {
        link["id"]: link["place_id"] for link in work.read("links").to_pylist()
    }


def test_buckets_partitions_and_file_order_change_nothing(work, feeds, monkeypatch):
    work.catalog = None
    work.run(*feeds.first_day)
    expected = by_id(work)
    monkeypatch.setattr(assembly, "MOST_ROWS_AT_ONCE", 700)
    monkeypatch.setattr(record_store, "BYTES_IN_MEMORY", 100_000)
    work.run(*reversed(feeds.first_day), runner=Runner(partitions=3))
    assert by_id(work) == expected


def test_a_cluster_gives_the_same_places(work, feeds, tmp_path_factory):
    pytest.importorskip("distributed")
    alone = Workplace(folder := tmp_path_factory.mktemp("alone"), str(folder / "catalog.db"))
    with open_runner(RunOptions(device="cpu", workers=1)) as runner:
        runner.partitions = 2  # or so few records would stay in this process
        for paths in (feeds.first_day, feeds.next_day):
            work.run(*paths, runner=runner)
            alone.run(*paths)
    assert by_id(work) == by_id(alone)
