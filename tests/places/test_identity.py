"""An id stays with its business, and no change is lost on its way to the files."""

import errno
import sys
from pathlib import Path

import pyarrow.parquet as pq
import pytest

from gpumatch import InputError, OutputError
from gpumatch.catalog import open_catalog
from gpumatch.compute.arrow import with_columns
from gpumatch.jobs.places.folder import ResultFolder
from gpumatch.jobs.places_directory import Directory
from gpumatch.places import record_store
from tests.places.helpers import BAKERY, DENTIST, GARAGE

FLORIST = {"name": "Okafor Flowers", "address": "3 Canal Walk", "city": "Leeds", "phone": "0113 496 0123"}


def slugs(work, by="name"):
    return {place[by]: place["slug"] for place in work.read("places").to_pylist()}


def write(work, name, *lines):
    path = work.folder / name
    path.parent.mkdir(exist_ok=True)
    path.write_text("\n".join([*lines, ""]))
    return path


def test_without_ids_or_a_catalog_a_ruling_stays_with_its_records(work):
    work.catalog = None
    rows = ["Zephyr Dental,15 Harbor Lane", "Riverside Mall,1 Mall Rd", "Zara Riverside Mall,1 Mall Rd"]
    work.run(write(work, "a.csv", "name,address", *rows))
    pq.write_table(with_columns(work.read("review"), decision=["accept"]), work.output / "review.parquet")
    for count in (1, 2):
        work.run(write(work, "a.csv", "name,address", *["Hobart Motors,7 Quarry Rd", "Luna,"][:count], *rows))
        assert {group for group in work.rows() if len(group) > 1} == {(count + 2, count + 3)}


@pytest.mark.parametrize("has_catalog", [True, False])
def test_branches_keep_their_ids_when_their_rows_swap(work, has_catalog):
    work.catalog = work.catalog if has_catalog else None
    rows = ["Starbucks,47.61,-122.33", "Starbucks,47.68,-122.31"]
    work.run(write(work, "a.csv", "name,lat,lon", *rows))
    before = slugs(work, "lat")
    work.run(write(work, "a.csv", "name,lat,lon", *reversed(rows)))
    assert slugs(work, "lat") == before


def test_a_record_without_an_id_keeps_its_place_through_an_edit(work):
    others = ["Zephyr Dental,44.9,-123", "Hobart Motors,39.7,-84.2"]
    work.run(write(work, "a.csv", "name,lat,lon", "Luna Bakery,30.26720,-97.7469", *others))
    before = slugs(work)
    work.run(write(work, "a.csv", "name,lat,lon", "The Luna Bakery,30.26725,-97.7469", *others))
    assert slugs(work)["The Luna Bakery"] == before["Luna Bakery"]


@pytest.mark.parametrize("ids", [("1.0", "2.0", "3.0"), ("2", "3", "1")])
def test_records_under_other_ids_keep_their_places_and_rulings(work, ids):
    work.run(a={"1": BAKERY, "2": GARAGE, "3": DENTIST}, options=work.rule_pairs("a,1,a,2,accept"))
    before = [work.place_of(id_)["slug"] for id_ in "123"]
    for records in ((BAKERY, GARAGE, DENTIST), (BAKERY, {**GARAGE, "phone": None}, DENTIST)):
        work.run(a=dict(zip(ids, records, strict=True)))
        assert [work.place_of(id_)["slug"] for id_ in ids] == before


@pytest.mark.parametrize("options", [{}, {"changes": True}])
@pytest.mark.parametrize("ids", ["12", "1"])
def test_another_provider_s_file_of_the_same_name_stops_the_run(work, options, ids):
    yelp = [f"{id_},{name}" for id_, name in zip(ids, ["Luna Bakery", "Hobart Motors"], strict=False)]
    google = [f"{id_},{name}" for id_, name in zip(ids, ["Zephyr Dental", "Okafor Flowers"], strict=False)]
    work.run(write(work, "yelp/export.csv", "id,name", *yelp))
    with pytest.raises(InputError, match=f"'export' would lose {len(ids)} of its {len(ids)} records and get others"):
        work.run(write(work, "google/export.csv", "id,name", *google), options={"output": work.other, **options})


def test_files_that_were_told_apart_by_their_paths_stay_so(work):
    paths = [write(work, f"{folder}/export.csv", "id,name", f"1,{folder} shop") for folder in ("yelp", "google")]
    work.run(*paths)
    assert work.run(paths[0])["added"] == 0


@pytest.mark.parametrize("is_deleted_first", [False, True])
def test_an_id_that_is_given_to_another_business_brings_it_no_place_or_ruling(work, is_deleted_first):
    work.run(a={"1": BAKERY, "2": GARAGE})
    seen = {work.place_of("1")["place_id"]}
    work.run(b={"3": BAKERY}, options=work.rule_pairs("a,1,b,3,accept"))
    if is_deleted_first:
        work.run(a={"2": GARAGE})
    for record in (DENTIST, FLORIST):
        work.run(a={"1": record, "2": GARAGE})
        place = work.place_of("1")
        assert place["place_id"] not in seen
        assert (place["slug"].split("-")[0], len(place["provenance"])) == (record["name"].split()[0].lower(), 1)
        seen.add(place["place_id"])


@pytest.mark.parametrize("edit", [{"name": "Sunrise Breads"}, {"address": "9 Elm St", "phone": None}, None])
def test_a_business_that_is_renamed_moves_or_comes_back_keeps_its_id(work, edit):
    work.run(a={"1": BAKERY, "2": GARAGE})
    slug = work.place_of("1")["slug"]
    if edit is None:
        work.run(a={"2": GARAGE})
    work.run(a={"1": BAKERY | (edit or {}), "2": GARAGE})
    assert work.place_of("1")["slug"] == slug


def test_a_ruling_waits_for_its_record_to_come_back(work):
    work.run(a={"1": BAKERY, "2": GARAGE}, options=work.rule_pairs("a,1,a,2,accept"))
    work.run(a={"2": GARAGE})
    work.run(a={"1": BAKERY, "2": GARAGE})
    assert work.groups() == {"1 2"}


def test_a_closed_place_s_id_is_not_given_to_another_business(work):
    work.run(a={"1": BAKERY, "2": GARAGE})
    closed = work.place_of("1")["place_id"]
    work.run(a={"2": GARAGE})
    work.run(a={"1": DENTIST, "2": GARAGE})
    assert work.place_of("1")["place_id"] != closed


def delta(folder):
    places, links = (pq.read_table(Path(folder, f"{name}.parquet")).to_pylist() for name in ("places", "links"))
    return sorted(str(place["name"]) for place in places), sorted(
        (link["id"], bool(link["place_id"])) for link in links
    )


def test_no_change_is_lost_to_a_kill_a_rerun_or_a_post(work, monkeypatch):
    work.run(a={"1": BAKERY, "2": GARAGE, "3": DENTIST})
    with open_catalog(work.catalog) as catalog:
        Directory(catalog).delete("a", "3")
    changes = write(work, "a.csv", "id,name,deleted", "2,,true", "4,Okafor Flowers,")
    options = {"changes": True, "output": work.other}
    expected = (["None", "None", "Okafor Flowers"], [("2", False), ("3", False), ("4", True)])

    monkeypatch.setattr(ResultFolder, "publish", lambda _: sys.exit(9))
    with pytest.raises(SystemExit):
        work.run(changes, options=options)
    monkeypatch.undo()
    nothing = write(work, "a.csv", "id,name")
    for _ in range(2):
        work.run(nothing, options=options)
        assert delta(work.other) == expected
    work.run(nothing, options=options | {"output": str(work.folder / "fresh")})
    assert delta(work.folder / "fresh") == ([], [])


@pytest.mark.parametrize(
    "lines",
    [
        ["id,name,reviews", "1,Total,4", "2,Luna,5", "Total,,9"],
        ["id,name,reviews", "1,Total,4", "2,Luna,5", ",Grand total,9"],
        ["source,name,reviews", "a,Total,4", "a,Luna,5", ",,9"],
        ["name,city,reviews", "Total,Lyon,4", "Luna,Austin,5", ",,9"],
    ],
)
def test_a_total_row_is_no_place(work, lines):
    work.run(write(work, "a.csv", *lines))
    assert set(slugs(work)) == {"Total", "Luna"}


def test_a_full_disk_is_one_line(work, monkeypatch):
    def full(path, mode="r", *arguments, open_=Path.open, **options):
        if mode == "ab":
            raise OSError(errno.ENOSPC, "No space left on device")
        return open_(path, mode, *arguments, **options)

    monkeypatch.setattr(Path, "open", full)
    monkeypatch.setattr(record_store, "BYTES_IN_MEMORY", 0)
    work.catalog = None
    with pytest.raises(OutputError, match=r"cannot write .*out: no space left"):
        work.run(a={"1": BAKERY})
