"""Catalogs that version 1 made, with its faults. `released/make.py` shows what was done in them."""

import gzip
import json
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from gpumatch.catalog import open_catalog, schema, service_tables, tables
from gpumatch.catalog.places import tables as places_tables
from tests.service.reviewing import HARDWARE, KAYAKS, LUNA, Person, in_next_run, look_up_locally
from tests.service.serving import serving

RELEASED = Path(__file__).with_name("released")
FOUND = json.loads((RELEASED / "found.json").read_text())
RULED = {
    "FACEBK *2K4LM89Q1A": ("REVIEWED", "Page Boost"),
    "TIM HORTONS #1234": ("SETTLED", "Tims"),
    "ATM FEE 0412": ("REVIEWED", "ATM Fee"),
    "TIDEWRACK ROASTERS": ("REVIEWED", "Roasters"),
    LUNA: ("REVIEWED", "Lunaria Cafe"),
    KAYAKS: ("REVIEWED", "Vexmoor"),
    HARDWARE: ("PENDING", "Lunaria Bakery"),
}


@pytest.fixture
def location(catalog_location):
    kind = "postgresql" if "://" in catalog_location else "sqlite"
    dump = gzip.decompress((RELEASED / f"{kind}.sql.gz").read_bytes()).decode()
    if kind == "sqlite":
        with closing(sqlite3.connect(catalog_location)) as connection:
            connection.executescript(dump)
    else:
        with pytest.importorskip("psycopg").connect(catalog_location) as connection:
            connection.execute(dump)
    return catalog_location


def answers(client):
    replies = client.post("/v1/enrich?record=false", json=[{"descriptor": text} for text in FOUND]).json()
    return {text: {field: reply[field] for field in FOUND[text]} for text, reply in zip(FOUND, replies, strict=True)}


def test_rulings_stay_what_was_lost_comes_back_and_all_can_be_undone(location):
    with serving(location) as client:
        look_up_locally(location)  # what a lookup had found for a zeroed signature is found again
        ana, migrated = Person(client, location), answers(client)
        assert {text: (migrated[text]["status"], migrated[text]["name"]) for text in RULED} == RULED
        assert {text: migrated[text] for text in FOUND.keys() - RULED} == {t: FOUND[t] for t in FOUND.keys() - RULED}
        tims, quay = ana.profile(ana.id_of("Tims")), ana.profile(migrated[LUNA]["location"]["id"])
        assert (tims["city"], bool(tims["category"]), bool(tims["website"])) == ("Toronto", True, True)
        assert (quay["name"], quay["lat"], quay["parents"][0]["name"]) == ("Quay", 45.5, "Lunaria Cafe")
        cafe = ana.profile(quay["parents"][0]["id"])
        assert (cafe["website"], cafe["parents"][0]["name"]) == (None, "Lunaria Bakery")
        assert ana.get("queue")["counts"]["place"] == 0

        lines = ana.get("history")["changes"]
        assert {"Undid: Edited Lunaria Cafe: website to wrong.example", "Created the location Quay"} < {
            line["summary"] for line in lines
        }
        assert in_next_run(location, "VEXILLO FLAGS") == {"VEXILLO FLAGS": "Tims"}
        for line in ana.get("history")["changes"]:
            if line["undo"] and not line["undone_by"]:
                ana.do(**line["undo"])
        assert answers(client) == FOUND
        assert ana.get("queue")["counts"]["place"] == 1
        assert ana.get("profiles", q="Page Boost")["profiles"] == []

    with open_catalog(location) as catalog, catalog.reading() as connection:
        context = MigrationContext.configure(connection, opts={"version_table": schema.versions.name})
        assert compare_metadata(context, [tables.metadata, service_tables.metadata, places_tables.metadata]) == []
