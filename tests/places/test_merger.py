import datetime
import decimal

import pyarrow as pa
import pytest

import gpumatch
from tests.places.helpers import BAKERY, GARAGE, origins, table


def merge(*extras, config=None, rulings=None):
    """The bakery, as sources a, b, c... list it under the ids a, b, c..."""
    sources = {name: table([{"id": name, **BAKERY, **extra}]) for name, extra in zip("abcd", extras, strict=False)}
    (place,) = gpumatch.places.resolve(sources, config=config, rulings=rulings).places.to_pylist()
    return place


HOURS = ({"hours": "9-5", "updated": "2026-01-01"}, {"hours": "8-4"}, {"hours": "8-4"}, {"hours": None})


@pytest.mark.parametrize(
    ("config", "hours", "origin"),
    [
        ({}, "8-4", ("b", "vote")),
        ({"sources": {"a": {"trust": 2}}}, "9-5", ("a", "trust")),
        ({"sources": {"a": {"trust": 2}, "c": {"super": True}}}, "8-4", ("c", "super")),
        ({"sources": {"d": {"super": True}}}, "8-4", ("b", "vote")),
        ({"sources": {"a": {"trust": 2}}, "fields": {"hours": {"trust": {"a": 0}}}}, "8-4", ("b", "trust")),
        ({"sources": {"c": {"super": True}}, "fields": {"hours": {"super": ["a"]}}}, "9-5", ("a", "super")),
        ({"fields": {"hours": {"rules": ["newer", "vote"]}}}, "9-5", ("a", "newer")),
        ({"fields": {"hours": {"rules": []}}}, "9-5", ("a", "tie")),
    ],
)
def test_each_rule_chooses_and_is_named(config, hours, origin):
    place = merge(*HOURS, config=config)
    assert (place["hours"], origins(place, "hours")) == (hours, [origin])
    assert origins(place, "updated") == [("a", "only")]
    assert origins(place, "city")[0][1] == "agreed"


@pytest.mark.parametrize(
    "times",
    [
        *(("2026-01-09", "2026-01-09T08:00:00Z"), ("soon", "2020-01-01"), (9, 10), ("9", "10")),
        *((None, datetime.date.min), ("2026-01-09T10:00:00+09:00", "2026-01-09T03:00:00-05:00")),
        *((1_600_000_000_000, "2026-01-01"), ("2020-01-01", 1_700_000_000), (1_600_000_000_000, 1_700_000_000)),
        *(("2020-01-01", "Jan 5, 2026"), ("2026-03-01", "02.04.2026"), ("2020-01-01", "3/25/2026 4:05 PM")),
        (datetime.datetime(2026, 1, 1, 9, tzinfo=datetime.UTC), "2026-01-01 08:00 -02:00"),
    ],
)
def test_newer_wins(times):
    assert merge({"hours": "old", "updated": times[0]}, {"hours": "new", "updated": times[1]})["hours"] == "new"


def test_a_date_with_two_meanings_goes_by_its_source_s_other_dates_or_format_or_is_pointed_out(caplog):
    dated = {"x": 1, "updated": "01/06/2026"}, {"x": 2, "updated": "2026-03-01"}
    assert merge(*dated, config={"sources": {"a": {"date_format": "%d/%m/%Y"}}})["x"] == 1
    sources = {"a": [BAKERY | dated[0], GARAGE | {"x": 1, "updated": "25/06/2026"}], "b": [BAKERY | dated[1]]}
    assert gpumatch.places.resolve(sources).places["x"].to_pylist() == [1, 1]
    assert not caplog.text
    assert merge(*dated)["x"] == 2
    assert "a: '01/06/2026' has two meanings" in caplog.text


@pytest.mark.parametrize("nothing", ["N/A", "-", " n.a. ", "NULL", "None", "#N/A", "Unknown", " "])
def test_a_placeholder_never_beats_a_value(nothing):
    empty = {"hours": nothing, "website": nothing, "tags": [nothing], "note": nothing}
    place = merge(empty, empty, {"hours": "9-5", "website": "luna.example", "tags": ["cake"]})
    assert [place[name] for name in empty] == ["9-5", "luna.example", ["cake"], nothing]


def test_spellings_of_one_value_vote_together():
    place = merge({"phone": "512-555-0999"}, {"phone": "(512) 555 0177"}, {"phone": "+1 512 555 0177"})
    assert origins(place, "phone") == [("b", "vote")]


def test_empty_text_and_nan_are_no_values_but_zero_and_false_are():
    place = merge({"x": "", "y": float("nan"), "n": None, "f": None}, {"x": "x", "y": 1.5, "n": 0, "f": False})
    assert [place[name] for name in "xynf"] == ["x", 1.5, 0, False]


def test_lists_are_united_whatever_their_form():
    place = merge(
        {"images": ["a", "b"], "reviews": [{"stars": 5}]},
        {"Images": "b | c|", "reviews": [{"stars": 5}, {"stars": 1}]},
        {"images": ["a"]},
        config={"fields": {"images": {"separator": "|"}}},
    )
    assert (place["images"], place["reviews"]) == (["a", "b", "c"], [{"stars": 5}, {"stars": 1}])
    assert origins(place, "images") == [("a", "united"), ("b", "united")]
    assert merge({"images": ["a"]}, {"images": "b"})["images"] == ["a", "b"]


def test_a_bad_phone_or_coordinate_costs_only_that_field():
    bad = {"phone": "n/a", "lat": "91", "lon": "-97.7", "hours": "9-5"}
    place = merge(bad, {"lat": "30.25", "lon": "-97.75"}, config={"sources": {"a": {"super": True}}})
    assert [place[name] for name in bad] == [BAKERY["phone"], 30.25, -97.75, "9-5"]
    assert [merge(bad)[name] for name in bad] == [None, None, None, "9-5"]


def test_rulings_on_values_beat_every_rule():
    extras = [{"hours": "9-5", "images": ["x", "y"]}, {"hours": "8-4"}, {"hours": "8-4"}]
    place_id = merge(*extras)["place_id"]

    def ruled(*lines, extras=extras):
        names = ("field", "value", "decision")
        return merge(*extras, rulings=[{"place_id": place_id, **dict(zip(names, line, strict=True))} for line in lines])

    assert origins(ruled(("hours", "9-5", "accept")), "hours") == [("a", "accepted")]
    place = ruled(("hours", "8-4", "reject"), ("images", "x", "reject"), ("name", "LUNA BAKERY", "reject"))
    assert (place["hours"], place["images"], place["name"]) == ("9-5", ["y"], None)
    place_id = merge(extras[0])["place_id"]
    assert ruled(("hours", "9-5", "reject"), extras=extras[:1])["hours"] is None


def test_an_accepted_spelling_beats_its_variants():
    extras = {"name": "LUNA BAKERY"}, {"name": "Luna Bakery"}
    about = {"place_id": merge(*extras)["place_id"], "field": "name"}
    rulings = [about | {"value": "Luna Bakery", "decision": "accept"}]
    assert merge(*extras, rulings=rulings)["name"] == "Luna Bakery"
    rulings.append(rulings[0] | {"value": "LUNA BAKERY", "decision": "reject"})
    assert merge(*extras, rulings=rulings)["name"] == "Luna Bakery"


def test_columns_of_every_type_are_carried():
    values = {
        "decimal": pa.array([decimal.Decimal("1.50")]),
        "time": pa.array([datetime.datetime(2026, 1, 1, tzinfo=datetime.UTC)]),
        "bytes": pa.array([b"\xff"]),
        "fixed": pa.array([b"ab"], pa.binary(2)),
        "struct": pa.array([{"open": [1, 2]}]),
        "map": pa.array([[("k", 1)]], pa.map_(pa.string(), pa.int64())),
        "small": pa.array([1.5], pa.float32()),
        "coded": pa.array(["x"]).dictionary_encode(),
        "sparse": pa.array([[{"a": 1}, {"a": 2}, {"a": 3, "b": None}]]),
        "nothing": pa.nulls(1),
        "place": pa.array(["a field like any other"]),
    }
    record = pa.table({name: [value] for name, value in BAKERY.items()} | values)
    places = gpumatch.places.resolve({"a": record, "b": record, "c": table([GARAGE])}).places
    (bakery,) = (place for place in places.to_pylist() if place["name"] == BAKERY["name"])
    assert {name: bakery[name] for name in values} == pa.table(values).to_pylist()[0]
