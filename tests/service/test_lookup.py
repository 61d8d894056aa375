import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from urllib.parse import parse_qs

import pytest
from click.testing import CliRunner

from gpumatch import Enricher
from gpumatch.cli import gpumatch
from gpumatch.service import accounts
from gpumatch.service.lookup import look_up
from gpumatch.service.providers import Finding
from gpumatch.service.web_search import WebSearch
from tests.catalog.helpers import decide, run

PLACES = Path(__file__).parents[2] / "examples" / "places"
UNKNOWN = "VELLOMAR KITCHEN 4402819937"


@pytest.fixture
def enricher(tmp_path):
    with Enricher(tmp_path / "catalog.db") as enricher:
        yield enricher


@pytest.fixture
def searxng():
    """Set its `reply` to a status and a body."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            server.asked.append((self.path, parse_qs(self.rfile.read(int(self.headers["content-length"])).decode())))
            self.send_response(server.reply[0] if self.headers["accept-language"] else 429)  # as its limiter does
            self.end_headers()
            self.wfile.write(json.dumps(server.reply[1]).encode())

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.asked, server.url = [], f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()


def test_places_become_temporary_profiles(catalog_location, tmp_path):
    arguments = [
        PLACES / "guide.csv",
        PLACES / "yellow.csv",
        "-o",
        tmp_path / "out",
        "--config",
        PLACES / "places.toml",
    ]
    assert CliRunner().invoke(gpumatch, ["places", *map(str, arguments), "--catalog", catalog_location]).exit_code == 0
    with Enricher(catalog_location) as enricher:
        asked = [
            {"descriptor": "SQ *LUNA BAKERY", "postcode": "78701", "account": "a1"},
            {"descriptor": "LUNA BAKERY", "city": "Austin"},
            {"descriptor": "SQ *LUNA BAKERY", "postcode": "97204"},
            {"descriptor": UNKNOWN},
        ]
        assert {answer["status"] for answer in enricher.enrich_all(asked)} == {"SCRAPER"}
        assert (
            CliRunner().invoke(gpumatch, ["lookup", "--catalog", catalog_location]).output.startswith("2 found, 2 not")
        )
        luna, by_town, elsewhere, unknown = answers = enricher.enrich_all(asked)
        assert {answer["status"] for answer in answers} == {"PENDING"}
        assert luna["entity"]["id"] == run(enricher.enrichment.catalog, ["LUNA BAKERY"]).ids["LUNA BAKERY"]
        assert luna["location"] == by_town["location"]
        assert elsewhere["location"] is None
        assert (unknown["entity"]["name"], unknown["confidence"]) == ("Vellomar Kitchen", 0.3)
        shop = enricher.profile(luna["location"]["id"])
        assert (shop["is_temporary"], shop["postcode"], shop["parents"]) == (True, "78701", [luna["entity"]["id"]])
        assert accounts.feed(enricher.enrichment.catalog, "a1")["lat"][0].as_py() == pytest.approx(30.2672)

        assert enricher.enrich("TST* LUNA BAKERY", postcode="78701")["location"] == luna["location"]
        assert enricher.enrich("TST* LUNA BAKERY", postcode="78702")["location"] is None


def test_the_brand_table_knows_a_misspelling(enricher):
    assert enricher.enrich("BRIOCHE DOREA")["status"] == "SCRAPER"
    assert enricher.look_up() == {"found": 1}
    assert "briochedoree" in enricher.profile(enricher.enrich("BRIOCHE DOREA")["entity"]["id"])["website"]


def test_the_web_is_searched_and_junk_rejected(enricher, searxng):
    results = [
        {"title": "Line Cook (Full-time) - Vellomar Kitchen", "url": "https://vellomar-staff.example/1"},
        {"title": "Vellomar Kitchen", "url": "javascript:alert(1)"},
        {"title": "Kitchens for less", "url": "https://kitchens.example"},
        {"title": "Vellomar Kitchen | Home", "url": "https://vellomarkitchen.example/home"},
    ]
    searxng.reply = 200, {"results": results, "unresponsive_engines": []}
    enricher.enrich(UNKNOWN, city="!g Austin")
    assert enricher.look_up(searxng.url) == {"found": 1}
    assert searxng.asked == [("/search", {"q": ["VELLOMAR KITCHEN G AUSTIN"], "format": ["json"]})]
    profile = enricher.profile(enricher.enrich(UNKNOWN, city="!g Austin")["entity"]["id"])
    assert (profile["website"], profile["is_temporary"]) == ("https://vellomarkitchen.example", True)


def test_an_unavailable_server_is_not_an_empty_reply(enricher, searxng):
    enricher.enrich_all([{"descriptor": UNKNOWN}, {"descriptor": "ORLOVANE FLOWERS"}])
    catalog, search = enricher.enrichment.catalog, WebSearch(searxng.url, seconds_apart=0)
    silent = {"results": [], "unresponsive_engines": [["brave", "timeout"]]}
    for searxng.reply in (
        (403, ""),
        (500, {"error": "search error"}),
        (200, "a page"),
        (200, silent),
        (429, ""),
        (200, {}),
    ):
        assert look_up(catalog, [search]) == {"waiting": 2}
    assert len(searxng.asked) == 5  # once a run, and not at all after a 429
    searxng.reply = 200, {"results": []}
    assert look_up(catalog, [WebSearch(searxng.url, seconds_apart=0)]) == {"not found": 2}
    assert enricher.enrich(UNKNOWN)["status"] == "PENDING"


def test_a_ruling_during_a_lookup_is_not_overwritten(enricher):
    def slow_provider(row):
        decide(catalog, "assign", UNKNOWN, decide(catalog, "create", "Chosen"))
        enricher.enrich(UNKNOWN)
        return Finding("test", "Found", 0.5, {})

    catalog = enricher.enrichment.catalog
    enricher.enrich(UNKNOWN)
    look_up(catalog, [slow_provider])
    answer = enricher.enrich(UNKNOWN)
    assert (answer["status"], answer["name"]) == ("REVIEWED", "Chosen")
