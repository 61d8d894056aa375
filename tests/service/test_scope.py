import numpy as np
import pytest
from click.testing import CliRunner
from pyarrow import csv

from gpumatch import Enricher
from gpumatch.catalog.service_tables import connections, profiles, signatures
from gpumatch.cli import gpumatch
from gpumatch.compute.trees import Trees
from gpumatch.service.scope.classifier import SCOPES, ScopeModel
from gpumatch.service.scope.training import EXAMPLES, right_on_unseen
from gpumatch.service.signatures import read_known
from tests.catalog.helpers import ask, decide


def always(scope, folder):
    stump = np.zeros((1, 2), np.int64), *np.zeros((2, 1, 2), np.float32)
    ScopeModel([Trees(["words"], float(scope == other), *stump) for other in SCOPES]).save(folder)
    return folder


def scopes(enricher):
    return {row.descriptor: row.scope for row in ask(enricher.enrichment.catalog, read_known)}


@pytest.mark.parametrize(
    ("scope", "misspelt", "located"),
    [("entity", "PENDING", []), ("chain", "PENDING", ["postcode"]), ("location", "SCRAPER", ["postcode", "town"])],
)
def test_each_scope_has_its_own_check(tmp_path, scope, misspelt, located):
    name = "QUILLFEATHER ANTIQUARIAN BOOKS"
    with Enricher(tmp_path / "catalog.db", scope_model=always(scope, tmp_path)) as enricher:
        enricher.enrich(name)
        entity = enricher.enrich(f"{name} LTD")["entity"]
        with enricher.enrichment.catalog.writing() as connection:
            shop = {
                "id": "l1",
                "kind": "location",
                "name": "Shop",
                "source": "test",
                "postcode": "B11AA",
                "city": "Ely",
            }
            connection.execute(profiles.insert(), shop)
            connection.execute(connections.insert(), {"profile_id": "l1", "parent_id": entity["id"]})
        assert enricher.enrich(name.replace("QUARIAN", "QUARAIN"))["status"] == misspelt
        places = {
            "postcode": {"postcode": "b1 1aa"},
            "town": {"city": "ELY"},
            "other": {"postcode": "B2", "city": "Ely"},
        }
        assert [at for at in places if enricher.enrich(f"{name} LTD", **places[at])["location"]] == located


def test_a_transfer_or_a_fee_has_no_shop_to_look_up(tmp_path):
    asked = [{"descriptor": text, "postcode": "97204"} for text in ("ZELLE PAYMENT TO MARA QUILL", "ATM FEE 0412")]
    with Enricher(tmp_path / "catalog.db", scope_model=always("location", tmp_path)) as enricher:
        assert [answer["entity"] for answer in enricher.enrich_all(asked)] == [None, None]
        assert enricher.look_up() == {}


def test_the_shipped_model_and_retraining(tmp_path):
    assert right_on_unseen(csv.read_csv(EXAMPLES)).mean() > 0.73
    clear = {"NETFLIX.COM": "entity", "STARBUCKS #1234": "chain", "SQ *LUNARIA BAKERY": "location"}
    retrain = ["retrain", "--catalog", str(tmp_path / "catalog.db"), "-o", str(tmp_path / "model")]
    with Enricher(tmp_path / "catalog.db") as enricher:
        enricher.enrich_all({"descriptor": descriptor} for descriptor in clear)
        assert scopes(enricher) == clear
        assert "no reviewed" in str(CliRunner().invoke(gpumatch, retrain).exception)
        enricher.enrich_all({"descriptor": "NETFLIX.COM", "postcode": postcode} for postcode in range(300))
        with enricher.enrichment.catalog.writing() as connection:
            connection.execute(signatures.update().values(scope="chain"))
        for descriptor in clear:
            decide(
                enricher.enrichment.catalog,
                "assign",
                descriptor,
                decide(enricher.enrichment.catalog, "create", descriptor),
            )
    assert "303 reviews" in CliRunner().invoke(gpumatch, retrain).output
    with Enricher(tmp_path / "other.db", scope_model=tmp_path / "model") as enricher:
        enricher.enrich("NETFLIX.COM")
        assert scopes(enricher) == {"NETFLIX.COM": "chain"}
