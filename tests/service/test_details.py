"""The service gives a transaction the category, website, town and region that a batch run gives it."""

import sqlalchemy as sa

import gpumatch
from gpumatch.catalog import open_catalog
from gpumatch.catalog.service_tables import progress, signatures
from gpumatch.merchants.enrichment.details import DETAIL_COLUMNS
from gpumatch.service.details import StoredDetails

KNOWN = ["CHECKCARD 0921 SQ *LUNARIA BAKERY PORTLAND OR", "UBER *EATS", "WWW.ZORBATIC.COM", "ZORBATIC", "ATM FEE"]
NEW = ["ZORBATIC 0412", "VELLOMAR DENTAL CLINIC TULSA OK", "STARBUCKS #99", "QUORVEX"]


def in_batch(descriptors, mcc=None, **options):
    return gpumatch.standardize(descriptors, mcc=[mcc] * len(descriptors), **options).select(DETAIL_COLUMNS).to_pylist()


def served(enricher, descriptors, mcc=None):
    answers = (enricher.enrich(descriptor, mcc=mcc) for descriptor in descriptors)
    return [{column: answer[column] for column in DETAIL_COLUMNS} for answer in answers]


def test_known_and_new_descriptors_with_any_code(tmp_path):
    catalog = tmp_path / "catalog.db"
    in_batch(KNOWN, catalog=catalog)
    with gpumatch.Enricher(catalog) as enricher:
        for mcc in (None, "5411", "5999"):
            assert served(enricher, KNOWN + NEW, mcc) == in_batch(KNOWN + NEW, mcc)
        assert served(enricher, NEW)[0]["merchant_website"] == "https://zorbatic.com"


def test_details_follow_rulings(tmp_path):
    catalog, rules = tmp_path / "catalog.db", tmp_path / "rules.csv"
    in_batch(KNOWN, catalog=catalog)
    with gpumatch.Enricher(catalog) as enricher:
        rules.write_text("action,text,merchant\ncategory,Lunaria Bakery,groceries\nexact,ZORBATIC,Netflix\n")
        ruled = in_batch(KNOWN, catalog=catalog, rules=rules)
        assert [row["merchant_category"] for row in ruled] == ["groceries", "dining", None, "entertainment", None]
        assert served(enricher, KNOWN) == ruled


def test_signatures_of_an_earlier_version_get_their_details(catalog_location):
    expected = in_batch(KNOWN, catalog=catalog_location)
    gpumatch.Enricher(catalog_location).close()
    with open_catalog(catalog_location) as catalog, catalog.writing() as connection:
        connection.execute(
            signatures.update().values(dict.fromkeys(StoredDetails._fields) | {"is_category_listed": sa.false()})
        )
        connection.execute(progress.update().values(lacks_details=True))
    with gpumatch.Enricher(catalog_location) as enricher:
        assert served(enricher, KNOWN) == expected
