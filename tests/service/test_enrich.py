from concurrent.futures import ThreadPoolExecutor
from itertools import product

import pandas as pd
import pytest
import sqlalchemy as sa

import gpumatch
from gpumatch.catalog import open_catalog, tables
from gpumatch.catalog.live import LiveMatcher
from tests.catalog.helpers import JANUARY, QUILL, ZORBA, decide, run
from tests.service.serving import enrich, serving, stored_transactions

AMAZON = "AMZN MKTP US*2R4XY1AB4"
ON_SQLITE = pytest.mark.parametrize("catalog_location", ["sqlite"], indirect=True)


@pytest.fixture
def catalog(catalog_location):
    with open_catalog(catalog_location) as catalog:
        yield catalog


@pytest.fixture
def ids(catalog):
    return run(catalog, [*JANUARY, AMAZON]).ids


@pytest.fixture
def client(catalog_location, ids):
    with serving(catalog_location) as client:
        yield client


@ON_SQLITE
def test_statuses(client, ids):
    answer = enrich(client, "sq *Lunaria  Bakery", postcode="97204", amount=4.5)
    square = answer.pop("facilitator")
    entity = {"id": ids["SQ *LUNARIA BAKERY"], "name": "Lunaria Bakery"}
    assert answer.pop("confidence") >= 0.9
    details = {"merchant_category": "dining"} | dict.fromkeys(["merchant_website", "merchant_town", "merchant_region"])
    assert answer == {"status": "SETTLED", "name": "Lunaria Bakery", "entity": entity, "location": None} | details
    assert client.get(f"/v1/profiles/{square['id']}").json()["name"] == square["name"] == "Square"
    assert enrich(client, "AMZN MKTP US*9Z8QQ7CD2")["status"] == "SETTLED"
    assert enrich(client, "CASH ADVANCE FEE")["entity"] is None

    for _ in range(2):
        netflix = enrich(client, "NETLIX.COM 8008001300 NL")
        assert (netflix["status"], netflix["name"]) == ("PENDING", "Netflix")
    assert "netflix.com" in client.get(f"/v1/profiles/{netflix['entity']['id']}").json()["website"]
    assert client.get("/v1/profiles/nobody").status_code == 404

    unknown = enrich(client, "TST* VELLOMAR KITCHEN 0012")
    assert (unknown["status"], unknown["name"], unknown["entity"]) == ("SCRAPER", "Vellomar Kitchen", None)
    variant = enrich(client, "VELLOMAR KITCHEN LLC")
    assert (variant["status"], variant["entity"]["name"]) == ("PENDING", "Vellomar Kitchen")


@ON_SQLITE
def test_the_next_batch_run_agrees(client, catalog):
    new = ["LUNARIA BAKERY #912", "QUILLFEATHER BOOKS LTD", "WM SUPERCENTER #88", "STARBUCKS 123", "STARBUCKS 124"]
    answers = [enrich(client, descriptor) for descriptor in new]
    assert {answer["status"] for answer in answers} == {"PENDING"}
    assert {text: answer["entity"]["id"] for text, answer in zip(new, answers, strict=True)} == run(catalog, new).ids


def test_an_id_is_stored_once(client, catalog):
    one = {"descriptor": "ORLOVANE FLOWERS", "amount": "12.50", "id": "t1"}
    with ThreadPoolExecutor(4) as pool:
        answers = list(pool.map(lambda _: client.post("/v1/enrich", json=[one, one]).json(), range(4)))
    assert all(answer == [answers[0][0]] * 2 for answer in answers)
    refused = client.post("/v1/enrich", json=[{"descriptor": ZORBA, "id": "t2"}, one | {"amount": 13}])
    assert refused.status_code == 409
    assert client.post("/v1/enrich?record=false", json=[{"descriptor": "PELLIWICK TOYS", "id": "t3"}]).is_success
    assert stored_transactions(catalog) == ["t1"]


def test_the_longest_fields_fit_an_index(client):
    syllables = "".join(chr(0xAC00 + n * n * 97 % 11_000) for n in range(320))
    answer = enrich(client, syllables[:200], city=syllables[200:280], region=syllables[280:])
    assert answer["name"] == syllables[:200]


def test_replicas_follow_rulings_at_once(client, catalog, catalog_location, ids):
    def seen(descriptor):
        answer = enrich(client, descriptor)
        assert answer == other.enrich(descriptor)
        return answer["status"], answer["name"]

    with gpumatch.Enricher(catalog_location) as other:
        assert seen("ORLOVANE FLOWERS") == ("SCRAPER", "Orlovane Flowers")
        assigned = decide(catalog, "assign", "orlovane flowers", ids[ZORBA])
        assert seen("ORLOVANE FLOWERS") == ("REVIEWED", "Zorbatic Plumbing")
        merged = decide(catalog, "merge", ids[ZORBA], ids[QUILL])
        decide(catalog, "rename", ids[QUILL], "Quill")
        assert [seen("ORLOVANE FLOWERS"), seen(ZORBA)] == [("REVIEWED", "Quill"), ("SETTLED", "Quill")]
        assert other.profile(ids[ZORBA])["id"] == ids[QUILL]
        decide(catalog, "undo", merged)
        decide(catalog, "keep_apart", ids[ZORBA], ids[QUILL])
        assert [seen(ZORBA), seen(QUILL)] == [("SETTLED", "Zorbatic Plumbing"), ("SETTLED", "Quill")]
        decide(catalog, "undo", assigned)
        assert seen("ORLOVANE FLOWERS") == ("SCRAPER", "Orlovane Flowers")
        decide(catalog, "assign", "Orlovane Flowers", ids[QUILL], "name")
        assert seen("ORLOVANE FLOWERS") == seen("ORLOVANE FLOWERS #12") == ("REVIEWED", "Quill")


@ON_SQLITE
def test_rulings_on_one_order_or_one_store_stay_there(client, catalog, ids):
    decide(catalog, "assign", "AMZN MKTP US*5K5KK5KK5", ids[QUILL])
    assert enrich(client, "AMZN MKTP US*5K5KK5KK5")["entity"]["id"] == ids[QUILL]
    assert enrich(client, "AMZN MKTP US*6L6LL6LL6")["entity"]["id"] == ids[AMAZON]
    decide(catalog, "assign", "WM SUPERCENTER #77", ids[QUILL], "prefix")
    assert [enrich(client, f"WM SUPERCENTER #{store}")["name"] for store in (771, 881)] == [
        "Quillfeather Books",
        "Walmart",
    ]


def test_it_answers_during_a_batch_run_and_then_adopts_it(client, catalog, catalog_location):
    def ask():
        statuses.extend(enrich(client, descriptor)["status"] for descriptor in (ZORBA, "PELLIWICK TOYS"))
        with catalog.writing():
            statuses.append(client.post("/v1/enrich?record=false", json={"descriptor": ZORBA}).json()["status"])

    shop, statuses = "BAORIUM OUTFITTERS #1", []
    ids = run(catalog, [shop, "UBER *TRIP 7GH2K9"], meanwhile=ask).ids
    assert statuses == ["SETTLED", "SCRAPER", "SETTLED"]
    answer = enrich(client, shop)
    assert (answer["status"], answer["entity"]["id"]) == ("SETTLED", ids[shop])
    gpumatch.Enricher(catalog_location).close()
    assert enrich(client, "UBER *TRIP 1AB2C3")["status"] == "SETTLED"


def test_descriptors_of_one_signature_keep_the_merchants_that_a_batch_run_gave_them(catalog, catalog_location):
    ids = run(catalog, ["PAYPAL *VELLOMAR", "PAY PALVELLOMAR", "SQ *UIRREL LANE", "SQUIRREL LANE"]).ids
    assert len(set(ids.values())) == 4
    with gpumatch.Enricher(catalog_location) as enricher:
        for _ in range(2):
            assert {text: enricher.enrich(text)["entity"]["id"] for text in ids} == ids


def test_a_descriptor_that_a_batch_run_doubted_is_not_answered_from_its_siblings(catalog, catalog_location):
    ids = run(catalog, ["STARBUCKS #1234", "STARBUCKS #77", "LUNA BAKERY"]).ids
    with catalog.writing() as connection:
        doubted = tables.descriptors.update().filter_by(descriptor="STARBUCKS #77")
        connection.execute(doubted.values(confidence=0.3, merchant_id=ids["LUNA BAKERY"]))
    with gpumatch.Enricher(catalog_location) as enricher:
        assert enricher.enrich("STARBUCKS #77")["entity"]["id"] == ids["LUNA BAKERY"]


def test_what_a_batch_run_doubted_is_answered_anywhere_without_matching(catalog, catalog_location, monkeypatch):
    ids = run(catalog, [ZORBA]).ids
    with catalog.writing() as connection:
        connection.execute(tables.descriptors.update().values(confidence=0.5))
    with gpumatch.Enricher(catalog_location) as enricher:
        monkeypatch.delattr(LiveMatcher, "before_rulings")
        for place in ({}, {"postcode": "97204", "mcc": 1711}):
            answer = enricher.enrich(ZORBA, **place)
            assert (answer["status"], answer["entity"]["id"], answer["confidence"]) == ("PENDING", ids[ZORBA], 0.5)


def test_the_database_works_no_harder_for_an_answer_in_a_larger_catalog(tmp_path):
    def count_steps(connection, _):
        connection.set_progress_handler(lambda: steps.append(1), 10)

    def steps_with(others):
        with gpumatch.Enricher(tmp_path / f"{len(others)}.db") as enricher:
            catalog = enricher.enrichment.catalog
            run(catalog, [ZORBA, *others])
            enricher.enrichment.adopt_runs()
            run(catalog, [QUILL])  # it is not taken in, so its descriptor has no signature
            enricher.enrich("WARMING UP")
            steps.clear()
            for descriptor in (ZORBA, f"{ZORBA} #12", QUILL, "VELLOMAR KITCHEN"):
                enricher.enrich(descriptor, postcode="97204", id=descriptor)
            return len(steps)

    steps, names = [], ["".join(name) + " BAKERY" for name in product("BDFGKLMNP", "AEIOU", "BDFGKLMNP", "AEIOU")]
    sa.event.listen(sa.Engine, "connect", count_steps)
    try:
        assert 0 < steps_with(names) < 1.5 * steps_with(names[:10])
    finally:
        sa.event.remove(sa.Engine, "connect", count_steps)


def test_python_takes_a_list_of_any_length_whole_or_not_at_all(catalog, catalog_location):
    asked = [{"descriptor": ZORBA, "mcc": f" {1711 + n % 2}", "amount": "1.50 ", "id": n} for n in range(1200)]
    with gpumatch.Enricher(catalog_location) as enricher:
        with pytest.raises(gpumatch.InputError, match="transaction 1201: amount"):
            enricher.enrich_all([*asked, {"descriptor": ZORBA, "amount": "much"}])
        assert stored_transactions(catalog) == []
        assert [answer["name"] for answer in enricher.enrich_all(asked)] == ["Zorbatic Plumbing"] * 1200
    assert len(stored_transactions(catalog)) == 1200


def test_only_the_listed_merchants_are_given_if_batch_runs_do_so(tmp_path):
    (listed := tmp_path / "merchants.csv").write_text("name\nZorbatic Plumbing\n")
    with gpumatch.Enricher(tmp_path / "catalog.db", merchant_list=listed, list_only=True) as enricher:
        asked = [{"descriptor": descriptor} for descriptor in (ZORBA, "STARBUCKS #12")]
        enricher.enrich_all(asked)
        enricher.look_up()
        zorbatic, other = enricher.enrich_all(asked)
    assert (zorbatic["entity"]["name"], other["entity"], other["name"]) == ("Zorbatic Plumbing", None, "Starbucks")


def test_a_name_that_a_later_run_completes_is_given_whole(catalog, catalog_location):
    cut, whole = "VELLOMAR KITCHEN ZORBAT", "VELLOMAR KITCHEN ZORBATIC"
    for descriptor in (cut, whole):
        run(catalog, [descriptor])
        with gpumatch.Enricher(catalog_location) as enricher:
            assert enricher.enrich(cut)["name"] == descriptor.title()


def test_a_data_frame_s_gaps_are_missing_fields(tmp_path):
    frame = pd.DataFrame({"descriptor": [ZORBA] * 3, "mcc": [1711, None, None], "id": [7, None, None]})
    with gpumatch.Enricher(tmp_path / "catalog.db") as enricher:
        enricher.enrich_all(frame.to_dict("records"))
        assert sorted(stored_transactions(enricher.enrichment.catalog), key=str) == ["7", None, None]
