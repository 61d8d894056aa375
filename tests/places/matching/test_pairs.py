import numpy as np
import pyarrow as pa
import pytest

from gpumatch.errors import InputError
from gpumatch.places.matching import load_model, score_pairs
from tests.places.matching.records import at, clusters, table

FIRST_TWO = pa.table({"left_id": [0], "right_id": [1]})


def place(name, address=None, metres=None, **fields):
    return {"name": name, "address": address, **({} if metres is None else at(metres)), **fields}


SAME = [
    (
        place("R. French Ac & Heating Inc", "2211 martin luther king blvd"),
        place("Ray French Air Conditioning & Heating Service", "2211 MLK boulevard #104"),
    ),
    (place("Okafor Tyres", "123 M L K Road Ste 45"), place("Okafor Tyres", "123 Martin L King Drive #45")),
    (place("Joe's Pizza", phone="(212) 555-0147"), place("Joes Pizza Inc", phone="+1 212 555 0147")),
    (place("Blue Heron Books", metres=0), place("Blue Heron Bookshop", metres=30)),
    (place("KFC", "12 Elm St", 0), place("Kentucky Fried Chicken", "12 Elm Street", 20)),
    (place("Bäckerei Müller", "Hauptstraße 5", 0), place("Backerei Mueller GmbH", "Hauptstr. 5", 15)),
    (place("Bäckerei Müller", "Hauptstraße 5", postcode="10827"), place("Bäckerei Müller", "Hauptstr. 5")),
    (place("Аптека Здоровье", "ул. Ленина, 12"), place("Здоровье", "улица Ленина 12")),
    (
        place("肯德基(新街口店)", "南京市玄武区中山路18号", 0),
        place("肯德基（南京新街口餐厅）", "中山路18号德基广场B1层", 60),
    ),
    (place("鼎泰豐", "信義路二段194號"), place("鼎泰丰(信义店)", "台北市大安区信义路二段194号")),
    (place("南京市鼓楼医院", metres=0), place("鼓楼医院", metres=90)),
    (place("老王牛肉面馆", "长江路88号", 0), place("老王牛肉面", "玄武区长江路88号(近洪武北路)", 40)),
    (place("스타벅스 강남역점", metres=0), place("스타벅스강남역점", metres=10)),
    (place("Alder Dental", "218 James St S", postcode="L8P 3B1"), place("Alder Dental", "218 James Street")),
    (
        place("Mistral Tiles", "1949 Elm Dr", phone="212 555 0147"),
        place("Mistral Tiles", "194 Elm Dr", phone="212 555 0147"),
    ),
    (place("Luna", "9 Elm St", 0, category="cafe"), place("Luna Cafe", None, 20, category="Bakeries; Gift Shops")),
    (place("Fernway Mall", None, 0, category="bus_stop"), place("Fernway Mall", None, 9, category="Bus Stop")),
    (place("ร้านกาแฟบ้านสวน", metres=0), place("กาแฟบ้านสวน", metres=10)),
    (place("Café Einstein", "Kurfürstenstraße 58"), place("Einstein Cafe", "Kurfuerstenstr. 58, 10785 Berlin")),
    (place("Da Mario", "Via G. Garibaldi, 12"), place("Trattoria da Mario", "Via Giuseppe Garibaldi 12/A")),
    (place("Tiny Tots", "812 S King Dr"), place("Tiny Tots Villa", "812 S Dr. Martin Luther King Dr")),
]
DIFFERENT = [
    (place("Subway", "10 Main St", phone="800 555 0100"), place("Subway", "942 Oak Ave", phone="800 555 0100")),
    (place("Starbucks", "10 Main St", 0), place("Starbucks", "942 Oak Ave", 600)),
    (place("Starbucks", metres=0), place("Starbucks", metres=2000)),
    (place("Rossi Tobacco", "708 Staton St", city="Leeds"), place("Rossi Tobacco", "758 Aurore St", city="York")),
    (place("Riverside Mall", "1 Mall Rd", 0), place("Zara", "1 Mall Rd #210", 10)),
    (place("Riverside Mall", "1 Mall Rd", 0), place("Zara Riverside Mall", "1 Mall Rd #210", 10)),
    (place("Riverside Mall", "1 Mall Rd", 0), place("Zara (Riverside Mall)", "1 Mall Rd", 10)),
    (place("Riverside Mall", "1 Mall Rd", 0), place("Riverside Mall Car Park", "1 Mall Rd", 40)),
    (place("肯德基(新街口店)", "中山路18号", 0), place("肯德基(珠江路店)", "珠江路205号", 700)),
    (place("肯德基(新街口店)"), place("肯德基(夫子庙店)")),
    (place("德基广场", "中山路18号", 0), place("星巴克(德基广场店)", "中山路18号德基广场1楼", 20)),
    (place("海底捞火锅(德基广场店)", "中山路18号", 0), place("星巴克(德基广场店)", "中山路18号", 20)),
    (place("南京市第一中学", metres=0), place("南京市第九中学", metres=300)),
    (place("Joe's Pizza"), place("Harbour Dental")),
    *(
        (place("Subway", one, postcode="45402"), place("Subway", other, postcode="45402"))
        for one, other in [
            ("200 E Main St", "200 West Main Street"),
            ("622 S St NW", "622 N St NW"),
            ("900 K St NW", "900 K St NE"),
            ("200 E 5th St", "200 E Sixth St"),
            ("Hauptstraße 14", "Hauptstraße 52"),
        ]
    ),
    (
        place("Starbucks", "410 Pine St", 0, phone="800 555 0100"),
        place("Starbucks", "432 Pine St", 35, phone="800 555 0100"),
    ),
    (place("VVK Industries", "1209 Orange St", 0), place("Gurnam Industries", "1209 Orange St", 0)),
    (
        place("Alestis Aerospace", "9 Quay St", phone="302 555 0100"),
        place("Latour Aerospace", "9 Quay St", phone="302 555 0100"),
    ),
    (place("Pittsburgh Guitars", "1305 E Carson St", 0), place("Pittsburgh Steak Company", "1305 E Carson St", 0)),
    (place("Fernway Mall", "9 Elm St", 0, category="mall"), place("Fernway Mall", None, 70, category="bus_stop")),
    (place("Fernway Mall", "9 Elm St", 0), place("Fernway Mall", None, 20, category="Bus Stops")),
    (place("Alder Hall", "9 Elm St", 0, category="theatre"), place("Alder Hall", "9 Elm St", 9, category="parking")),
    (place("Panama Hotel", "9 Elm St", 0, category="hotel"), place("Panama Hotel Tea", "9 Elm St", 9, category="cafe")),
    *(
        (place("Lidl", one, city="Town"), place("Lidl", other, city="Town"))
        for one, other in [
            ("Hauptstraße 12", "Bahnhofstraße 12"),
            ("12 rue de la République", "12 rue de la Convention"),
            ("Viale Giuseppe Mazzini 10", "Viale Giuseppe Verdi 10"),
            ("г. Москва, ул. Ленина, д. 12", "г. Москва, ул. Гагарина, д. 12"),
            ("Rua 25 de Março, 100 - Centro", "Rua 25 de Março, 1000 - Centro"),
            ("東京都新宿区新宿3-34-11", "東京都新宿区新宿3-1-26"),
        ]
    ),
    (place("Pharmacie de la Gare", "3 place Foch", 0), place("Café de la Gare", "3 place Foch", 15)),
    (place("Hotel Adler", "Bahnhofstraße 5", 0), place("Parkhaus Hotel Adler", "Bahnhofstraße 5", 15)),
    (place("Einkaufszentrum Alexa", "Ring 20", 0), place("Thalia Einkaufszentrum Alexa", "Ring 20", 15)),
    (place(None, "1 Mall Rd"), place("", "1 Mall Rd")),
]


@pytest.mark.parametrize("rows", SAME, ids=lambda rows: rows[1]["name"])
def test_one_place(rows):
    assert score_pairs(table(*rows), FIRST_TWO)[0] >= 0.5
    assert clusters(table(*rows)) == [0, 0]


@pytest.mark.parametrize("rows", DIFFERENT, ids=lambda rows: rows[1]["name"])
def test_two_places(rows):
    assert score_pairs(table(*rows), FIRST_TWO)[0] < 0.5
    assert clusters(table(*rows)) == [0, 1]


def test_a_score_depends_on_neither_order_nor_the_other_pairs(town):
    ids = town.sort_by("place")["id"]
    pairs = pa.table({"left_id": ids[:-1], "right_id": ids[1:]})
    scores = score_pairs(town, pairs)
    assert 0.2 < (scores >= 0.5).mean() < 0.8
    assert np.array_equal(score_pairs(town, pairs.rename_columns(["right_id", "left_id"])), scores)
    assert np.array_equal(score_pairs(town, pairs[:40]), scores[:40])
    assert len(score_pairs(town, pairs[:0])) == 0


def test_the_usual_headers_are_understood():
    records = table(place("Starbucks", metres=0), place("Starbucks", metres=2000))
    renamed = records.rename_columns({"name": "Name", "lat": "Latitude", "lon": "lng"})
    assert score_pairs(renamed, FIRST_TWO) == score_pairs(records, FIRST_TWO) < 0.5


def test_the_closest_of_two_sure_names_wins():
    site = {"address": "181 Elm St", "phone": "404 555 0100", "city": "Salem"}
    names = {"a": ["Restaurant Okafor Salem"], "b": ["Okafor Cafe (Salem)", "Okafor Restaurant"]}
    records = table(*({"name": name, "source": source, **site} for source in names for name in names[source]))
    assert clusters(records, distinct_sources=True) == [0, 1, 0]


def test_a_better_match_marks_a_pair_down():
    rows = place("Starbank House", metres=0, source="a"), place("The Starbank", metres=60, source="b")
    rival = place("Starbank House", metres=2, source="b")
    assert score_pairs(table(*rows, rival), FIRST_TWO) < score_pairs(table(*rows), FIRST_TWO)


@pytest.mark.parametrize(
    ("records", "message"),
    [
        ({"id": [0, 0], "name": ["a", "b"]}, "id '0' is repeated"),
        ({"id": [0, 2], "name": ["a", "b"]}, "id '1', which no record has"),
        ({"id": [0, 1], "name": pa.array([b"a", b"\xff\xfe"]).view(pa.string())}, "name is not valid UTF-8"),
        ({"id": [0, 1], "name": ["a", "b"], "lat": [[1], [2]]}, "lat must be text or a number"),
        ({"id": [0, 1]}, "no column 'name'"),
    ],
)
def test_bad_input(records, message):
    with pytest.raises(InputError, match=message):
        score_pairs(pa.table(records), FIRST_TWO)


@pytest.mark.parametrize("text", ["", "[]", '{"format": 1}', '{"format": 99}'])
def test_a_file_that_is_no_model(tmp_path, text):
    (tmp_path / "model.json").write_text(text)
    with pytest.raises(InputError, match="not a model"):
        load_model(tmp_path / "model.json")
