import json
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest

from gpumatch import InputError, OutputError
from gpumatch.catalog import open_catalog
from gpumatch.catalog.decisions import RulingConflictError
from gpumatch.catalog.places.run import PlacesRun
from gpumatch.jobs.places_directory import Directory
from gpumatch.places.ledger import SIDES
from tests.places.helpers import BAKERY, DENTIST, EXAMPLES, GARAGE


def run_example(work):
    work.run(*sorted(EXAMPLES.glob("*.csv")), options={"config": str(EXAMPLES / "places.toml")})


@pytest.fixture
def directory(work):
    run_example(work)
    with open_catalog(work.catalog) as catalog:
        yield Directory(catalog)


def ids_in(place):
    return [record["id"] for record in place["records"]]


def names(found):
    return [place["name"] for place in found["places"]]


def test_a_place_by_id_slug_or_provider_id_is_the_batch_run_s(work, directory):
    written = work.place_of("102")
    place = directory.place(written["place_id"])
    assert (
        place == directory.place(written["slug"]) == directory.place_of("guide", "g-2") == json.loads(json.dumps(place))
    )
    assert {name: field["value"] for name, field in place["fields"].items()}.items() <= written.items()
    assert place["fields"]["name"] == {
        "value": "The Luna Bakery",
        "rule": "super",
        "records": [{"source": "guide", "id": "g-2"}],
    }
    assert [directory.place("p" + "0" * 12), directory.place("no-such"), directory.place_of("guide", "102")] == [
        None
    ] * 3


def test_search(directory):
    assert names(directory.search(text="LUNA bak")) == ["The Luna Bakery"]
    assert names(directory.search(text="una")) == names(directory.search(category="shopping")) == []
    assert names(directory.search(category="shopping centre")) == ["Barton Creek Mall"]
    assert names(directory.search(text="s"))[0] == "Ray French Air Conditioning & Heating Service"
    assert directory.search(box=(30.25, -97.81, 30.26, -97.80))["total"] == 2
    near = directory.search(near=(30.2672, -97.7469), radius_m=1000)
    assert [round(place["distance_m"], -1) for place in near["places"]] == [0, 710]
    pages = [directory.search(limit=4, offset=offset)["places"] for offset in (0, 4, 8)]
    assert [*pages[0], *pages[1], *pages[2]] == directory.search()["places"]
    assert list(map(len, pages)) == [4, 2, 0]


@pytest.mark.parametrize(
    "query", [{"limit": 0}, {"text": "%"}, {"radius_m": 5}, {"near": (91, 0)}, {"box": (2, 0, 1, 0)}]
)
def test_a_bad_search_is_refused(directory, query):
    with pytest.raises(InputError):
        directory.search(**query)


def test_an_update_is_matched_merged_and_visible_at_once(work, directory):
    assert directory.search(text="cafe")["total"] == 0
    directory.update("guide", "g-2", {**BAKERY, "name": "Luna Bakery Café", "images": "new.jpg|"})
    place = directory.update("owner", "o-1", {**BAKERY, "hours": "24/7", "lat": 30.2672, "lon": -97.7469})
    assert (ids_in(place), place["slug"]) == (["g-2", "o-1", "102"], work.place_of("102")["slug"])
    assert "new.jpg" in place["fields"]["images"]["value"]
    assert names(directory.search(text="cafe")) == ["Luna Bakery Café"]
    directory.update("owner", "o-2", {"name": "北京烤鸭店"})
    assert directory.search(text="烤鸭")["total"] == 1

    assert directory.delete("owner", "o-2")
    assert not directory.delete("owner", "o-2")
    assert directory.search(text="烤鸭")["total"] == 0
    run_example(work)
    assert (work.place_of("o-1")["hours"], len(work.read("places"))) == ("Tu-Su 07:00-15:00", 6)
    assert directory.search(text="cafe")["total"] == 0


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"city": "Austin"}, "name"),
        ({**BAKERY, "colour": "red"}, "no field 'colour'"),
        ({**BAKERY, "hours": {"a": 1}}, "hours must be"),
    ],
)
def test_a_bad_update_is_refused(directory, fields, message):
    with pytest.raises(InputError, match=message):
        directory.update("owner", "1", fields)
    assert directory.place_of("owner", "1") is None


def test_rulings_take_effect_at_once_and_in_the_next_run(work, directory):
    one, other = ("yellow", "104"), ("yellow", "105")
    branch = directory.place_of(*other)
    directory.rule_pair(one, other, True, "a reviewer")
    assert ids_in(directory.place(branch["slug"])) == ids_in(directory.place(branch["place_id"])) == ["104", "105"]
    with pytest.raises(RulingConflictError):
        directory.rule_pair(other, one, False, "another")
    directory.rule_value(work.place_of("102")["place_id"], "phone", "512-555-0177", True, "a reviewer")
    assert directory.place_of("yellow", "102")["fields"]["phone"]["rule"] == "accepted"
    run_example(work)
    assert (work.place_of("102")["phone"], len(work.read("places"))) == ("512-555-0177", 5)
    directory.rule_pair(one, other, None, "a reviewer")
    assert directory.place_of(*other) == branch


def test_a_ruling_goes_with_the_transaction_that_it_joins(work, directory):
    one, other = ("yellow", "104"), ("yellow", "105")
    with open_catalog(work.catalog) as catalog, suppress(KeyError), catalog.writing() as connection:
        directory.rule_pair(one, other, True, "a reviewer", connection=connection)
        with pytest.raises(RulingConflictError):
            directory.rule_pair(one, other, False, "a reviewer", connection=connection)
        raise KeyError
    assert ids_in(directory.place_of(*other)) == ["105"]


def test_a_doubt_goes_once_it_is_ruled_on(work):
    work.run(a={"1": BAKERY, "2": BAKERY}, b={"3": BAKERY}, options={"distinct_sources": True})
    with open_catalog(work.catalog) as catalog:
        directory = Directory(catalog)
        (doubt,) = directory.doubts()["pairs"]
        directory.rule_pair(
            *((doubt[side]["source"], doubt[side]["id"]) for side in ("left", "right")), False, "a reviewer"
        )
        assert directory.doubts() == {"total": 0, "pairs": []}


def everything(directory):
    places = [directory.place(place["place_id"]) for place in directory.search()["places"]]
    return places, directory.doubts(), directory.search()


def test_a_comparison_tells_what_a_ruling_would_do_and_an_undo_is_exact(work):
    """The bakery's id outlives its first record, so matching afresh could not give that id back."""
    mall = {"name": "Riverside Mall", "address": "1 Mall Rd", "category": "mall", "lat": 40.0, "lon": -80.0}
    zara = mall | {"name": "Zara Riverside Mall", "category": "clothes", "lat": 40.0005}
    work.run(a={"0": BAKERY, "1": mall, "2": GARAGE}, b={"3": zara, "4": BAKERY, "5": GARAGE})
    work.run(a={"1": mall, "2": GARAGE}, c={"6": BAKERY, "7": GARAGE}, options={"allow_shrink": True})
    with open_catalog(work.catalog) as catalog:
        directory = Directory(catalog)
        (doubt,) = directory.doubts(text="zara mall")["pairs"]
        assert (doubt["distance_m"], {doubt[side]["category"] for side in SIDES}) == (56, {"mall", "clothes"})
        assert directory.doubts(text="luna")["total"] == 0

        directory.rule_pair(("c", "6"), ("a", "2"), False, "a reviewer")
        before, found = everything(directory), directory.compare(("b", "4"), ("a", "2"))
        assert (ids_in(found["left"]), ids_in(found["right"])) == (["4", "6"], ["2", "5", "7"])
        assert found["if_rejected"] == {"joined": [], "split": [], "is_obeyed": True}
        (split,) = found["if_accepted"]["split"]
        assert sorted(ids_in({"records": part}) for part in split["parts"]) == [["4"], ["6"]]
        assert everything(directory) == before

        rulings = [(("b", "4"), ("a", "2"), True), (("b", "5"), ("c", "7"), False), (("a", "1"), ("b", "3"), True)]
        states = []
        for ruling in rulings:
            states.append(everything(directory))
            directory.rule_pair(*ruling, "a reviewer")
            assert everything(directory) != states[-1]
        for (one, other, _), state in zip(rulings[::-1], states[::-1], strict=True):
            directory.rule_pair(one, other, None, "a reviewer")
            assert everything(directory) == state


def test_nothing_posted_during_a_batch_run_is_lost(work_on_each_database, monkeypatch):
    work, commit = work_on_each_database, PlacesRun.commit
    work.run(a={"1": BAKERY, "2": GARAGE})
    with open_catalog(work.catalog) as catalog:
        directory = Directory(catalog)

        def commit_late(*arguments):
            assert directory.place_of("b", "3") is None
            with ThreadPoolExecutor() as threads:
                list(threads.map(lambda id_: Directory(catalog).update("c", id_, DENTIST), "45"))
            directory.rule_pair(("a", "1"), ("a", "2"), True, "a reviewer")
            commit(*arguments)

        monkeypatch.setattr(PlacesRun, "commit", commit_late)
        work.run(b={"3": DENTIST})
        assert (ids_in(directory.place_of("c", "4")), ids_in(directory.place_of("a", "1"))) == (
            ["3", "4", "5"],
            ["1", "2"],
        )
    monkeypatch.undo()
    work.run(b={"3": DENTIST})
    assert (work.groups(), len(work.read("places"))) == ({"1 2", "3 4 5"}, 2)


def test_of_two_batch_runs_the_later_one_counts(work, monkeypatch):
    commit = PlacesRun.commit

    def commit_late(*arguments):
        monkeypatch.undo()
        work.run(b={"2": GARAGE})
        commit(*arguments)

    monkeypatch.setattr(PlacesRun, "commit", commit_late)
    with pytest.raises(OutputError, match="another run"):
        work.run(a={"1": BAKERY})
    work.run(b={"2": GARAGE})
    assert work.groups() == {"2"}
