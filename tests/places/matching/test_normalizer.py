from random import Random

import numpy as np
import pyarrow as pa
import pytest

from gpumatch.places.matching import contacts
from gpumatch.places.matching.phonetics import PHONETIC_KEYS, as_sounds, caverphone
from tests.places.matching.records import normalized, table


def one(**fields):
    return normalized(table({"name": "x"} | fields)).to_pylist()[0]


@pytest.mark.parametrize(
    ("written", "name", "branch"),
    [
        ("The Café & Bar, Inc.", "CAFE BAR", ""),
        ("J.B. Ah Meng (Geylang)", "JB AH MENG", "GEYLANG"),
        ("Costa - Waverley Station", "COSTA", "WAVERLEY STATION"),
        ("The Company", "THE", ""),
        ("肯德基（新街口店）", "ken de ji", "xin jie kou dian"),
        ("Аптека", "APTEKA", ""),
        ("The Co-operative Mkt &amp; Deli", "COOP MARKET DELI", ""),
        ("(Closed) 7-Eleven #12 @ 2nd Ave (x)", "7 11 12", "CLOSED 2 AVE 10"),
        ("南京市第二十三中学-东门", "di 23 zhong xue dong men", ""),
        ("(((", "", ""),
        (None, "", ""),
    ],
)
def test_names(written, name, branch):
    row = one(name=written)
    assert (row["name"], row["branch"]) == (name, branch)


@pytest.mark.parametrize(
    ("written", "address", "house"),
    [
        ("123 M L K Road Ste 45", "123 MLK RD", 123),
        ("123 Martin Luther King Rd", "123 MLK RD", 123),
        ("123 Martin L King Drive #45", "123 MLK DR", 123),
        *((f"9 Park {avenue}", "9 PARK AVE", 9) for avenue in ("av", "aven", "avenu", "avnue")),
        ("77 County Road 12", "77 CR 12", 77),
        ("55 East 54th Street, 2nd Floor", "55 E 54 ST", 55),
        ("#01-95, 180B Bencoolen St", "180B BENCOOLEN ST", 180),
        ("Ang Mo Kio Avenue 3, 20", "ANG MO KIO AVE 3 20", 20),
        ("Forbes Avenue", "FORBES AVE", -1),
        ("First Avenue", "1 AVE", -1),
        ("High Street 12-14", "HIGH ST 12 14", 12),
        ("Main St, Miami FL 33101", "MAIN ST MIAMI FL 33101", -1),
        ("10250 Main St, Miami FL 33101", "10250 MAIN ST MIAMI FL 33101", 10250),
        ("Blk 123 Ang Mo Kio Ave 3 #01-23", "123 ANG MO KIO AVE 3", 123),
        ("Martin-Luther-King-Platz 4", "MLK PLATZ 4", 4),
        ("ул. Ленина 12, кв. 5", "UL LENINA 12", 12),
        ("N/A", "", -1),
        ("테헤란로 152", "te he lan lo 152", 152),
        ("中山路十八号", "zhong shan lu 18 hao", 18),
        ("中山路18-1号负1层", "zhong shan lu 18 1 hao", 18),
        ("中山路18号3楼", "zhong shan lu 18 hao", 18),
    ],
)
def test_addresses(written, address, house):
    row = one(address=written)
    assert (row["address"], row["house"]) == (address, house)


@pytest.mark.parametrize(
    ("house", "spellings"),
    [
        (135, ["Straße des 17. Juni 135", "Str. des 17. Juni 135, 10623 Berlin"]),
        (5, ["Wollzeile 5", "Wollzeile 5/2/14, 1010 Wien", "1010 Wien, Wollzeile 5"]),
        (8, ["8 avenue d'Italie", "8 bis Av. Italie, 75013 Paris"]),
        (45, ["Calle de Alcalá, 45", "C/ Alcalá nº 45, 2º izq, 28014 Madrid"]),
        (123, ["Av. 5 de Mayo 123, Col. Centro", "Avenida 5 de Mayo #123"]),
        (72, ["Carrera 7 # 72-41", "Cra. 7 No. 72-41, Bogotá"]),
        (1500, ["Rua Augusta, 1500", "R. Augusta, 1500 - Consolação, São Paulo - SP, 01304-001"]),
        (15, ["ul. 3 Maja 15", "3 Maja 15 lok. 2, 40-096 Katowice"]),
        (11, ["Křemencova 1651/11", "Křemencova 11, 110 00 Praha 1"]),
        (12, ["улица Ленина, 12к2", "101000, г. Москва, ул. Ленина, д. 12, корп. 2"]),
        (5, ["1453. Sokak No:5", "Hobyar Mah. 1453 Sk. 5/A"]),
        (45, ["Jalan Sudirman No. 45", "Jl. Sudirman No.45, RT.1/RW.3, Jakarta 10210"]),
        (45, ["3/45 George Street", "Level 1/45 George St", "3/F, 45 George St, Sydney NSW 2000"]),
        (1234, ["101-1234 Robson Street", "Tower 2, 1234 Robson St #101, Vancouver, BC V6E 1C1"]),
        (33411, ["新宿区新宿3丁目34番11号", "〒160-0022 新宿区新宿３−３４−１１ ピースビル"]),
        (12207, ["1-22-7 Jinnan, Shibuya-ku", "1 Chome-22-7 Jinnan, Tokyo 150-0041"]),
        (-1, ["Orchard Road #01-23", "Orchard Road #12-34"]),
    ],
)
def test_one_address_in_a_country_s_several_layouts(house, spellings):
    rows = normalized(table(*({"name": "x", "address": address} for address in spellings))).to_pydict()
    assert rows["house"] == [house] * len(spellings)
    assert len(set(rows["street_code"])) == 1


def test_a_chinese_street_is_the_one_before_the_house_number():
    addresses = "玄武区新街口街道中山路18号", "中山路18号", "长江路18号"
    long, short, other = (one(address=address)["street_code"] for address in addresses)
    assert long == short != other


def test_units_are_kept_apart():
    suite, hashed, other, none = (
        one(address=f"1 Elm St{unit}")["unit_code"] for unit in (" Suite 45", " #45", " #4", "")
    )
    assert suite == hashed != other != none == 0


@pytest.mark.parametrize(
    ("field", "column", "canonical", "spellings"),
    [
        ("phone", "phone", "4159555555", ["415/955-5555", "+1 (415) 955 5555", "1-415-955-5555 ext. 9", 4159555555]),
        (
            "phone",
            "phone",
            "1315550199",
            ["+44 (0)131 555 0199", "0131 555 0199; 0131 555 0200", "Tel: 00441315550199"],
        ),
        ("phone", "phone", "2583301234", ["025-83301234/83305678", "025-83301234 13912345678", "2583301234.0"]),
        ("phone", "phone", None, ["2.12555E+09", "1-800-FLOWERS", "12+345678"]),
        ("website", "domain", None, ["en-gb.facebook.com/joes", "www.yelp.co.uk/biz/joes", "n.a", "joe@mail.example"]),
        ("website", "domain", "joes.co.uk", ["HTTPS://www.Joes.co.uk/menu?x=1", "joes.co.uk"]),
        ("website", "domain", None, ["https://facebook.com/joes", "No", ""]),
        ("postcode", "postcode", "15213", ["15213-1503", " 15213", 15213, "15213.0"]),
        ("postcode", "postcode", "EH22BY", ["eh2 2by"]),
    ],
)
def test_canonical_forms(field, column, canonical, spellings):
    read = {
        "phone": lambda phone: (number := one(phone=phone)["phone"]) and str(number),
        "domain": lambda website: contacts.domains(pa.array([website]))[0].as_py(),
        "postcode": lambda postcode: contacts.postcodes(pa.array([str(postcode)]))[0].as_py(),
    }[column]
    assert [read(spelling) for spelling in spellings] == [canonical] * len(spellings)
    assert len({one(**{field: spelling})[f"{column}_code"] for spelling in spellings}) == 1


def test_a_bad_value_costs_its_field_only():
    phones = ["n/a", "000-000-0000", "12", " ", None, "212 555 0147"]
    lats = ["north", "91", "0", None, None, "4,05E+01"]
    lons = ["1", "1", "0", "1", "", " −７3.9"]
    rows = normalized(pa.table({"name": ["Joe"] * 6, "phone": phones, "lat": lats, "lon": lons})).to_pydict()
    assert rows["name"] == ["JOE"] * 6
    assert rows["bad_phone"] == [True, True, True, False, False, False]
    assert rows["bad_coordinates"] == [True, True, True, True, False, False]
    assert rows["phone"] == [None] * 5 + [2125550147]
    np.testing.assert_array_equal(rows["lon"], [np.nan] * 5 + [-73.9])


def test_a_row_does_not_depend_on_its_neighbours(town, chinese_town):
    for records in (town, chinese_town):
        whole = normalized(records).drop_columns(["record", "source", "lat", "lon"])
        for start in range(0, 60, 3):
            assert normalized(records.slice(start, 3)).drop_columns(["record", "source", "lat", "lon"]) == whole.slice(
                start, 3
            )


def test_a_jumble_of_marks_does_not_reach_into_the_next_row():
    pieces = [*"11B#-(/, 号路楼十é", "ste ", "2nd ", "fl ", "the ", "no ", "rue ", "sk ", "st ", "丁目", "99999"]
    texts = ["".join(Random(seed).choices(pieces, k=seed % 12)) for seed in range(3000)]
    records = pa.table(dict.fromkeys(["name", "address", "phone", "website"], texts))
    forwards, backwards = (normalized(records[::step]).drop_columns(["record", "lat", "lon"]) for step in (1, -1))
    assert forwards == backwards[::-1]


@pytest.mark.parametrize("key", PHONETIC_KEYS)
def test_phonetic_keys(key):
    henson, hensen, jones = as_sounds(
        np.arange(0, 7, 2), pa.array(["HENSON", "7", "HENSEN", "7", "JONES", "7"]), key
    ).to_pylist()
    assert henson == hensen != jones


def test_caverphone_gives_its_published_codes():
    assert [*map(caverphone, ["Stevenson", "Peter", "Thompson", "Lee"])] == [
        *("STFNSN1111", "PTA1111111", "TMPSN11111", "LA11111111")
    ]
