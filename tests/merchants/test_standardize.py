"""What an analyst can count on, through the Python interface."""

import csv
import random
from collections import defaultdict
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from gpumatch import InputError, standardize
from gpumatch.compute.partitions import Parts, Runner
from gpumatch.merchants.pipeline import resolve
from gpumatch.merchants.rows.counting import as_counts, count_descriptors
from gpumatch.merchants.settings import Settings

with (Path(__file__).parent / "statements.csv").open(encoding="utf-8") as file:
    STATEMENTS = list(csv.DictReader(file))
DESCRIPTORS = [row["descriptor"] for row in STATEMENTS]


def column(names, name="merchant_id", **options):
    return standardize(names, **options)[name].to_pylist()


def merchant_count(*names):
    return len(set(column(list(names))))


@pytest.fixture(scope="module")
def statements():
    return [expected | found for expected, found in zip(STATEMENTS, standardize(DESCRIPTORS).to_pylist(), strict=True)]


def test_statements_have_their_type_and_facilitator(statements):
    for row in statements:
        assert (row["merchant_type"], row["facilitator"] or "") == (
            row["expected_type"],
            row["expected_facilitator"],
        ), row
        assert (row["merchant_id"] is None) == (row["expected_type"] != "merchant"), row


def test_statements_are_seldom_merged_wrongly_or_split(statements):
    found, expected = defaultdict(set), defaultdict(set)
    for row in statements:
        if row["merchant_id"]:
            found[row["expected_merchant"]].add(row["merchant_id"])
            expected[row["merchant_id"]].add(row["expected_merchant"])
    assert np.mean([len(merchants) == 1 for merchants in expected.values()]) >= 0.99
    assert np.mean([len(ids) == 1 for ids in found.values()]) >= 0.95


@pytest.mark.parametrize(
    ("descriptor", "name"),
    [
        ("WM SUPERCENTER #0917", "Walmart"),
        ("WAL*MART CANADA INC", "Walmart"),
        ("cvs/pharmacy #04471", "CVS"),
        ("AT&T*BILL PAYMENT", "AT&T"),
        ("TERMINAL 2 STARBUCKS", "Starbucks"),
        ("HILTON STARBUCKS KIOSK", "Starbucks"),
        ("STARBUKS 00417", "Starbucks"),
        ("STARBUCKSCARD.COM", "Starbucks"),
        ("www.hollandandbarrett.com", "Holland & Barrett"),
        ("ALI AND MIRA'S NO FRIL", "No Frills"),
        ("7-ELEVEN 10021", "7-Eleven"),
        ("76 - 0412", "76"),
        ("REFUND AMAZON.COM", "Amazon"),
        ("DD BRITISH GAS", "British Gas"),
        ("UPI/412345678901/ZORBLAX BAKERY", "Zorblax Bakery"),
        ("EB GAMES 412", "EB Games"),
        ("TESCO CHURCH RD", "Tesco"),
        ("STARBUCKS UNIVERSITY", "Starbucks"),
        ("JJ'S GYM", "JJ's Gym"),
        ("STUDIO 54", "Studio 54"),
        ("1234567 ONTARIO INC", "1234567 Ontario"),
        ("KJR HEATING & AIR LLC", "KJR Heating & Air"),
        ("MCALLISTER'S HOUSE OF PIE", "McAllister's House of Pie"),
        ("CRE\u0302PERIE ANDRE\u0301", "Crêperie André"),
        ("KINDLE SVCSM06RA38Q4", "Amazon"),
        ("XQZSHUTTERSTOCK", "Shutterstock"),
        ("1ST CHOICE VAN HIRE AND", "1st Choice Van Hire"),
        ("BUSY BEE LAUNDRY", "Busy Bee Laundry"),
        ("MARGO?S KITCHEN", "Margo's Kitchen"),
        ("CHECKCARD 0921 24/7 FITNESS TULSA OK", "24/7 Fitness"),
        ("20/20 EYE CARE", "20/20 Eye Care"),
        ("PURCHASE GREEN 0412", "Purchase Green"),
        ("ЗОЛОТОЙ ЧАЙНИК 0412", "Золотой Чайник"),
    ],
)
def test_display_name_in_a_file_of_one_row(descriptor, name):
    assert column([descriptor], "merchant_name") == [name]


@pytest.mark.parametrize(
    "names",
    [
        ("DELTA AIR 0061234567890", "DELTA DENTAL OF OHIO", "DELTA PLUMBING"),
        ("UPS*1Z9041X7", "UPS BATTERY CENTER"),
        ("SHELL 0417", "SHELLFISH SHACK", "SHELL POINT MARINA"),
        ("AMAZON.COM*1X2Y3Z", "AMAZON ROOFING"),
        ("MCDONALD'S F1332", "MCDONALDS LAW OFFICE", "MCDONALDS PLUMBING LLC"),
        ("SUBWAY 0412", "SUBWAY TILE SHOP", "CHEVRON 0091", "CHEVRON FEDERAL CREDIT UNION"),
        ("THE RED LION", "RED LION HOTELS"),
        ("THE RED LION", "RED LION HOTEL SEATTLE"),
        ("NORTHGATE AUTO GLASS", "NORTHGATE AUTO SALES"),
        ("JOHNSON AUTO PARTS", "JOHNSON AUTO BODY"),
        ("GOLDEN DRAGON RESTAURANT", "GOLDEN DRAGON MASSAGE"),
        ("SONIC #3310", "SONIC FOUNDRY INC"),
        ("M&S SIMPLY FOOD", "I R M S", "M.S.D.C."),
        ("TRACTOR SUPPLY #0412", "HOLCOMB TRACTOR SUPPLY"),
        ("DIRECTV", "WWW.DIRECTVACUUMS.CO.UK", "BLT DIRECT - V/T"),
        ("SOUTHWES 5262412345678", "SOUTHWESTSOLUTIONS.COM"),
        ("NATIONAL ASSOCIATION OF S", "NATIONAL ASSOCIATION OF C"),
        ("CHARTERED INSTITUTE OF", "CHARTERED INSTITUTE OF LE", "CHARTERED INSTITUTE OF EN"),
        ("SAFEWAY #0412", "SAFEWAY DRIVING SCHOOL"),
        ("MOBIL 04471", "SQ *BRIGHTWHEEL & MOBIL"),
        ("BRITISH A 1252190844", "BRITISH AMATEUR ROWING"),
        ("CITY OF MARLOW", "CITY OF MARION"),
        ("CITY OF SANTA ROSA", "CITY OF SANTA CRUZ"),
        ("STUDIO 12 NAILS", "STUDIO 47 NAILS"),
        ("HOTEL AURORA", "HOTEL AUGUSTA"),
        ("老王面馆", "小李茶庄", "МАГНИТ", "!!!", "???"),
        ("APPLE.COM/BILL", "APPLE PAY QUILL CAFE", "APPLE PAY: SQ *FERN BAKERY"),
    ],
)
def test_namesakes_stay_apart(names):
    assert merchant_count(*names) == len(names)


@pytest.mark.parametrize(
    "names",
    [
        ("THORNBURY FARMERS MARK", "THORNBURY FARMERS MARKET", "Thornbury-Farmers Market"),
        ("PAYPAL *QUILLFEATHE", "QUILLFEATHER PRESS LTD", "www.quillfeatherpress.co.uk"),
        ("NATL BEEKEEPERS ASSN", "NATIONAL BEEKEEPERS ASSOCIATION"),
        ("VELTRANO #12", "VELTRANO DAYTON", "VELTRANO - TULSA", "SQ *VELTRANO"),
        ("IN *FERN PRINTS", "IN  FERN PRINTS", "INT*IN *FERN PRINTS", "XQZ*FERN PRINTS", "amzfern prints"),
        ("thefernshop.com", "THE FERN SHOP", "fernshopltd"),
        ("BP", "bp", "BP#9531047"),
        ("HILLSIDE PIZZA", "HILLSIDE PIZZA NORTH", "HILLSIDE PIZZA SOUTH"),
    ],
)
def test_variants_meet(names):
    assert merchant_count(*names) == 1


@pytest.mark.parametrize(
    ("kind", "names"),
    [
        ("transfer", ["CHECK 1042", "MOBILE DEPOSIT REF 123456", "BANK GIRO CREDIT REF ACME", "CASH APP*ADD CASH"]),
        ("transfer", ["OSKO PAYMENT TO J SMITH", "VIR SEPA M DUPONT", "Überweisung an M Mann", "BONIFICO A ROSSI"]),
        ("fee", ["COTISATION CARTE", "International Transaction Fee Value Date: 12/03/2024"]),
        ("cash", ["Wdl ATM CBA ATM TOWN HALL", "CASH RB SCOT MAR12", "RETRAIT DAB 12/03 PARIS"]),
        ("fee", ["DAILY OD INT", "CASH BACK REWARD"]),
        ("redacted", ["Personal details removed", "N/A"]),
        ("merchant", ["CHECK INTO CASH 0412", "DEPOSIT LUMBER", "REDACTIVE PUBLISHING", "CASH CONVERTERS"]),
        ("merchant", ["BIZUMI SUSHI"]),
    ],
)
def test_types(kind, names):
    assert column(names, "merchant_type") == [kind] * len(names)


def test_a_merchant_is_not_its_own_facilitator():
    assert column(["IC* INSTACART", "IC* COSTCO BY INSTACAR", "SP PLUS CORPORATION"], "facilitator") == [
        None,
        "Instacart",
        None,
    ]


def test_departments_go_under_the_plain_name():
    assert set(column(["CITY OF AUSTIN", "CITY OF AUSTIN PARKING"], "merchant_name")) == {"City of Austin"}


@pytest.mark.parametrize(
    ("names", "name"),
    [
        (["UNIV OF ZORBLAX", "UNIVERSITY OF ZORBLAX"], "University of Zorblax"),
        (["FERNHOLLOW BAKERY", "FERN HOLLOW BAKERY CAFE", "FERN HOLLOW BAKERY"], "Fern Hollow Bakery"),
    ],
)
def test_the_fullest_spelling_is_shown(names, name):
    assert set(column(names, "merchant_name")) == {name}


@pytest.mark.parametrize("wording", ["NAKUP KARTOU 15.03.2024", "ZAKUP PRZY UZYCIU KARTY 4246XXXXXXXX1234", "VISA"])
def test_unknown_bank_wording_is_no_merchant(wording):
    shops = ["Pekarna Novak", "Kavarna Slavia", "Ksiegarnia Sowa"]
    seen_alone = shops * (wording == "VISA")
    assert column([f"{wording} {shop}" for shop in shops] + seen_alone, "merchant_name") == shops + seen_alone


@pytest.mark.parametrize(
    ("name", "details"),
    [
        ("Zorblax", ["PORTLAND OR", "DAYTON OH", "TULSA OK"]),
        ("Zorblax Travel", ["QUILL ZED", "FERN ULM VEX", "OAKES PIPPA"]),
    ],
)
def test_a_name_before_a_date_is_no_bank_wording(name, details):
    assert set(column([f"{name} 03/12 {detail}" for detail in details], "merchant_name")) == {name}


def test_a_product_is_kept_under_its_brand():
    result = standardize(["AMAZON PRIME*2K4LT0Y93", "AMZN Mktp US*1X2Y3", "UBER *EATS", "GOOGLE *ADS7152572"])
    assert result["merchant_name"].to_pylist() == ["Amazon", "Amazon", "Uber", "Google"]
    assert result["product"].to_pylist() == ["Amazon Prime", None, "Uber Eats", "Google Ads"]


def test_an_unknown_country_teaches_its_own_prefixes_and_chains():
    shops = ["PIEKARNIA ZLOTOKLOS", "KWIACIARNIA STOKROTEK", "KSIEGARNIA SOWINSKA", "CUKIERNIA MALINOWA"]
    chain = [f"ZABKOMAT {number}" for number in range(101, 106)]
    names = [*shops, *(f"PLATNOSC {shop}" for shop in shops), *(f"PRZELEWO*{shop}" for shop in shops)]
    result = standardize([*names, *chain, "LOTNISKO ZABKOMAT"])
    ids = result["merchant_id"].to_pylist()
    assert ids[:4] == ids[4:8] == ids[8:12]
    assert result["facilitator"].to_pylist()[:12] == [None] * 8 + ["PRZELEWO"] * 4
    assert len(set(ids)) == 5


def test_a_brand_with_many_branches_takes_unknown_places():
    branches = [
        f"SHELL {place}" for place in ("AQUEDUCT", "HIGHLAND", "FIVEWAYS", "TOTHILL", "LANTERN", "OSPREY", "CAUSEWAY")
    ]
    assert set(column([*branches, "SHELL DENTAL"], "merchant_name")) == {"Shell", "Shell Dental"}


def test_two_merchants_never_share_a_name():
    names = [
        "ZORBLAX - DENTAL OFFICE",
        "ZORBLAX - TIRE AND LUBE",
        "TESCO 0412",
        "NORWYN (TAXI)",
        "NORWYN (PLUMBING)",
        *DESCRIPTORS,
    ]
    merchants = standardize(names).select(["merchant_id", "merchant_name"]).drop_null().to_pandas().drop_duplicates()
    assert merchants["merchant_name"].is_unique


def test_mcc_is_evidence():
    names = ["NORVALE SUPPLY", "NORVALE SERVICES"]

    def is_one(mcc):
        result = standardize(names, mcc=mcc)
        return (
            result["confidence"][1].as_py()
            if result["stage"][1].as_py() == "fuzzy"
            else 1 - result["confidence"][1].as_py()
        )

    assert is_one([5085, 5085]) > is_one(["5085", "8021 dentists"]) + 0.05


def test_one_descriptor_can_show_a_facilitator():
    (row,) = standardize(["QZX*FERN BAKERY"]).to_pylist()
    assert (row["merchant_name"], row["facilitator"]) == ("Fern Bakery", "QZX")


def test_no_chaining():
    start, end = "VERDANTIA BOTANICAL SUPPLY", "VERMOUTHS HISTORIC TAPROOM"
    steps = [end[:at] + start[at:] for at in range(len(start) + 1)]
    ids = column(steps)
    assert ids[0] != ids[-1]
    assert len(set(ids)) < len(set(steps))


def test_copies_and_row_order_change_nothing(statements):
    rng = random.Random(0)
    shuffled = DESCRIPTORS + rng.choices(DESCRIPTORS[::9], k=200_000)
    rng.shuffle(shuffled)
    result = standardize(shuffled).to_pandas().drop_duplicates().set_index("descriptor").sort_index()
    pd.testing.assert_frame_equal(result, standardize(DESCRIPTORS).to_pandas().set_index("descriptor").sort_index())


def test_one_and_seven_partitions_agree(tmp_path):
    from benchmarks.generate import generate

    truth = pd.read_parquet(generate(20_000, 8000, tmp_path / "rows.parquet"))
    descriptors = np.array([*truth["descriptor"], *DESCRIPTORS, *DESCRIPTORS], object)

    def answers(partitions):
        runner = Runner(partitions=partitions)
        shares = [
            count_descriptors([as_counts(pa.chunked_array([share]))])
            for share in np.array_split(descriptors, partitions)
        ]
        return runner.gather(resolve(runner, Parts(shares), Settings())).sort_by("descriptor")

    assert answers(1).equals(answers(7))


@pytest.mark.parametrize("names", [[], [None], ["", " ", None, "\t"], pa.array([None, None])])
def test_null_in_null_out(names):
    result = standardize(names)
    assert len(result) == len(names)
    assert all(result[name].null_count == len(names) for name in result.column_names[1:])


NAMES = ["SQ *FERN BAKERY", None, "TESCO 0412"]


@pytest.mark.parametrize(
    "names", [pa.array(["x", *NAMES, "y"])[1:4], pd.Series(NAMES, index=[7, 7, 0]), pl.Series(NAMES), iter(NAMES)]
)
def test_results_are_aligned_to_the_input(names):
    assert column(names, "merchant_name") == ["Fern Bakery", None, "Tesco"]


def test_ids_are_the_same_in_every_run():
    assert column(["FERN BAKERY", "TESCO"]) == ["ms3qzdr1yref138qz", "me3rz1t37rzdd6x2n"]


def test_odd_characters_raise_nothing():
    rng = random.Random(0)
    pieces = [
        *" *#.-_/,&'(0é老\n\0\u200b\u0301",
        "THE",
        "AND",
        "S",
        "LTD",
        "SQ",
        "PAYPAL",
        "COM",
        "123",
        "TX",
        "CO",
        "OF",
    ]
    names = ["".join(rng.choices(pieces, k=rng.randint(1, 7))) for _ in range(5000)] + ["A " * 2000, "x" * 4000]
    result = standardize(names)
    assert result["merchant_id"].is_valid().equals(result["merchant_name"].is_valid())
    assert "" not in result["merchant_name"].to_pylist()


def test_mccs_must_line_up():
    with pytest.raises(InputError, match="2 names but 1 MCCs"):
        standardize(["a", "b"], mcc=[1])


@pytest.mark.parametrize(
    ("descriptor", "kind", "name"),
    [
        ("QUILLFEATHER ANTIQUARIAN BOOKS LTD", "merchant", "Quillfeather Antiquarian Books"),
        ("ZORBATIC VILLAGE PHARMACY LLC", "merchant", "Zorbatic Village Pharmacy"),
        ("LNK HIGH STREET", "cash", None),
    ],
)
def test_a_first_word_is_wording_only_where_something_shows_it(descriptor, kind, name):
    (row,) = standardize([descriptor]).to_pylist()
    assert (row["merchant_type"], row["merchant_name"]) == (kind, name)
