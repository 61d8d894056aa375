"""Each descriptor's category, website, town and region."""

import csv

import numpy as np
import pyarrow as pa
import pytest

from gpumatch import InputError, standardize
from gpumatch.compute.device import CPU
from gpumatch.compute.partitions import Runner
from gpumatch.compute.text import STRING, Text
from gpumatch.merchants.enrichment.categories import CATEGORIES, named_categories
from gpumatch.merchants.enrichment.details import DETAIL_COLUMNS, add_details
from gpumatch.merchants.enrichment.listed import brand_categories
from gpumatch.merchants.enrichment.name_model import NameModel
from gpumatch.merchants.pipeline import find_merchants, resolve
from gpumatch.merchants.settings import Settings
from gpumatch.merchants.words.data_files import SHIPPED
from tests.catalog.helpers import counts_of
from tests.gpu.stand_ins import StandInGpu

BY_NAME = {
    "UBER *TRIP": "transport",
    "UBER *EATS": "dining",
    "TESCO PAY AT PUMP 4412": "fuel",
    "NYTIMES*NYTIMES": "entertainment",
    "INSTACART": "groceries",
    "TST* BLUE GARDEN": "dining",
    "MARLOW DELICATESSEN": "groceries",
    "QUORVEX CAR RENTAL": "travel",
    "QUORVEX ANIMAL HOSPITAL": "services",
    "QUORVEX GARDEN CAFE": "dining",
    "QUORVEX RESTAURANT SUPPLY": "shopping",
    "VELLOMAR FAMILY PHARMA": "health",
    "STADTBÄCKEREI KRUSEWITZ": "dining",
    "FERRETERIA OLMEDILLA": "home",
    "APTEKA ZDROWINKA": "health",
    "老王餐厅": "dining",
    "XQ ZYX": None,
    "CASH ADVANCE FEE": None,
}
SITES = ["WWW.HARROWBAKING.CO.UK", "HARROW BAKING", "AMAZON.CO.UK", "www.quorvex-theatre.co.", "FERN PRINTS"]


def column(name, descriptors, **options):
    return standardize(descriptors, **options)[f"merchant_{name}"].to_pylist()


def test_categories_from_products_brands_and_words():
    assert dict(zip(BY_NAME, column("category", list(BY_NAME)), strict=True)) == BY_NAME


def test_a_stated_purpose_wins_over_a_doubtful_name_only():
    model, names = NameModel.of(Settings().files, CPU), ["Quorvex Products", "Quorvex Pizzeria"]
    names, lines = (Text.of(pa.array([name + end for name in names], STRING)) for end in ("", " STROM"))
    assert (model.guess(names, names) >= 0).all()
    assert [CATEGORIES[found] for found in model.guess(names, lines)] == ["telecom_utilities", "dining"]


def test_a_code_yields_to_a_brand_and_a_vague_one_to_the_name():
    cases = [
        ("STARBUCKS", 5411, "dining"),
        ("ZORBLAX CAFE", 5499, "groceries"),
        ("QUORVEX PIZZA", 5999, "dining"),
        ("XQ ZYX", "5999 misc. retail", "shopping"),
        ("ZQ XYX", 999_999, None),
        ("ATM FEE", 6011, None),
    ]
    descriptors, codes, expected = map(list, zip(*cases, strict=True))
    assert column("category", descriptors, mcc=list(map(str, codes))) == expected


def test_codes_that_disagree_leave_it_to_the_name():
    assert column("category", ["QUORVEX PIZZA"] * 2, mcc=[5411, 5912]) == ["dining"] * 2


def test_a_users_list_wins_where_its_value_is_known(tmp_path):
    listed = tmp_path / "merchants.csv"
    listed.write_text("name,category,website\nUber,Travel,\nZorblax,cafe,https://z.example\nFern Dental,Team B,\n")
    descriptors = ["UBER", "ZORBLAX", "FERN DENTAL"]
    assert column("category", descriptors, merchant_list=listed) == ["travel", "dining", "health"]
    assert column("website", descriptors, merchant_list=listed) == ["https://www.uber.com", "https://z.example", None]


def test_details_follow_rules(tmp_path):
    rules = tmp_path / "rules.csv"
    rules.write_text("action,text,merchant\nexact,XQ ZYX,Netflix\ncategory,Starbucks,groceries\n")
    result = standardize(["XQ ZYX", "STARBUCKS"], rules=rules)
    assert result["merchant_category"].to_pylist() == ["entertainment", "groceries"]
    assert "netflix.com" in result["merchant_website"][0].as_py()


def test_added_words_count_and_bad_ones_are_refused(tmp_path):
    words = tmp_path / "category_words.txt"
    words.write_text("health\tsure\tZYX\n")
    assert column("category", ["XQ ZYX"], words=tmp_path) == ["health"]
    words.write_text("wellness\tsure\tZYX\n")
    with pytest.raises(InputError, match=r"category_words\.txt: 'wellness' is not one of the categories"):
        standardize(["XQ ZYX"], words=tmp_path)


def test_a_website_is_the_brands_or_a_whole_domain_of_any_descriptor():
    harrow = "https://harrowbaking.co.uk"
    assert column("website", SITES) == [harrow, harrow, "https://www.amazon.com", None, None]


def test_town_and_region_are_what_the_line_says():
    result = standardize(["CHECKCARD 0921 SQ *LUNA BAKERY SANTA ROSA CA", "LUNA BAKERY"])
    assert result["merchant_town"].to_pylist() == ["Santa Rosa", None]
    assert result["merchant_region"].to_pylist() == ["CA", None]


@pytest.mark.parametrize("runner", [Runner(partitions=3), Runner(StandInGpu())], ids=["partitions", "device"])
def test_partitions_and_devices_agree(runner):
    counts, kept = counts_of([*BY_NAME, *SITES, "LUNA BAKERY PORTLAND OR"]), ["descriptor", *DETAIL_COLUMNS]
    answers = find_merchants(Runner(partitions=runner.partitions), counts, Settings())
    found = runner.gather(add_details(runner, answers, Settings())).select(kept).sort_by("descriptor")
    assert found == Runner().gather(resolve(Runner(), counts, Settings())).select(kept).sort_by("descriptor")


def test_every_shipped_brand_has_a_category_and_every_exception_exists():
    table, named = Settings().brands().table, named_categories(Settings().files)
    assert np.isin(brand_categories(table, named), np.arange(len(CATEGORIES))).all()
    with (SHIPPED / "brands.csv").open(encoding="utf-8") as file:
        curated = {row["name"]: row for row in csv.DictReader(file)}
    products = {product.partition("=")[2] for row in curated.values() for product in row["products"].split("|")}
    assert named["brand"].keys() <= curated.keys()
    assert named["product"].keys() <= products
    assert all(curated[name]["logo"] for name in ("Amazon", "eBay", "Netflix", "Spotify", "Uber", "Google", "PayPal"))
