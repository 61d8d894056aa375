"""A catalog of invented merchants and places that has every kind of doubt."""

from dataclasses import dataclass

import httpx

from gpumatch.catalog import open_catalog
from gpumatch.catalog.service_tables import signatures
from gpumatch.catalog.tables import descriptors, merchants, names, weights
from gpumatch.merchants.settings import Settings
from gpumatch.service.lookup import look_up, providers_for
from tests.catalog.helpers import run
from tests.places.helpers import GARAGE, Workplace

KNOWN = [
    *("SQ *LUNARIA BAKERY", "LUNARIA BAKERY 0042", "LUNARIA BAKERY #7", "LUNARIA CAFE", "MARROWGATE HARDWARE"),
    *("TIDEWRACK COFFEE", "TIDEWRACK ROASTERS", "HOLLOWFERN VET CLINIC", "FERNHOLLOW VETERINARY"),
]
LUNA, KAYAKS, HARDWARE = "TST* LUNARIA BAKERY 19", "VEXMOOR KAYAKS", "MARROWGATE HARDWARE 12"
FEE, SHOP = "CASH ADVANCE FEE", "QUORVANE TOOLS"
CHARGES = [
    {"descriptor": KAYAKS, "amount": 900, "currency": "USD"},
    *[{"descriptor": LUNA, "amount": 12.5, "currency": "USD"}] * 3,
    *({"descriptor": HARDWARE, "amount": amount, "currency": code} for amount, code in [(30, "USD"), (5000, "JPY")]),
]


def fill(client, location, folder):
    nearly = {"name": "Hobart Motors", "address": "710 Quarry Rd", "city": "Dayton"}
    Workplace(folder, location).run(north={"2": GARAGE}, south={"b": nearly})
    with open_catalog(location) as catalog:
        _with_doubts(catalog, run(catalog, KNOWN).ids)
    client.post("/v1/enrich", json=CHARGES).raise_for_status()
    look_up_locally(location)
    with open_catalog(location) as catalog, catalog.writing() as connection:
        for descriptor, confidence in ((HARDWARE, 0.8), (LUNA, 0.9)):  # so that the queue's order stays
            connection.execute(signatures.update().filter_by(descriptor=descriptor).values(confidence=confidence))


def _with_doubts(catalog, ids):
    """Written in, so that they do not change when the classifier is fitted again."""
    doubts = {
        "TIDEWRACK ROASTERS": {"merchant_id": ids["TIDEWRACK COFFEE"], "stage": "fuzzy", "confidence": 0.8},
        "FERNHOLLOW VETERINARY": {"rival_id": ids["HOLLOWFERN VET CLINIC"], "rival_probability": 0.4},
    }
    with catalog.writing() as connection:
        connection.execute(descriptors.update().values(confidence=0.99, rival_id=None, rival_probability=0))
        for descriptor, values in doubts.items():
            connection.execute(descriptors.update().filter_by(descriptor=descriptor).values(values))
        if ids["TIDEWRACK ROASTERS"] != ids["TIDEWRACK COFFEE"]:
            connection.execute(merchants.delete().filter_by(merchant_id=ids["TIDEWRACK ROASTERS"]))
            joined = names.update().filter_by(merchant_id=ids["TIDEWRACK ROASTERS"])
            connection.execute(joined.values(merchant_id=ids["TIDEWRACK COFFEE"]))


def misread_earlier(location):
    """Store a fee and a shop as an earlier version might have misread them, and then run as the next one does."""
    with open_catalog(location) as catalog:
        ids = run(catalog, [FEE, SHOP, "LUNARIA CAFE"]).ids
        wrong = {"merchant_id": ids["LUNARIA CAFE"], "merchant_type": "merchant", "words": "LUNARIA CAFE"}
        with catalog.writing() as connection:
            connection.execute(descriptors.update().where(descriptors.c.descriptor.in_([FEE, SHOP])).values(wrong))
            for table in (merchants, names):
                connection.execute(table.delete().filter_by(merchant_id=ids[SHOP]))
            connection.execute(weights.update().values(fingerprint="an earlier version's"))
        assert run(catalog, [FEE]).run.summary().count("proposed correction")


def look_up_locally(location):
    with open_catalog(location) as catalog:
        look_up(catalog, providers_for(catalog, Settings()))


def in_next_run(location, *texts):
    with open_catalog(location) as catalog:
        return run(catalog, texts).names


@dataclass
class Person:
    """Someone who uses the endpoints of the review page."""

    client: httpx.Client
    location: str
    who: str = "ana"

    def get(self, path, **query):
        return self.client.get(f"/v1/review/{path}", params=query).raise_for_status().json()

    def send(self, action, seen=None, **fields):
        body = {"who": self.who, "seen": seen or self.get("history")["seen"], "change": {"action": action, **fields}}
        return self.client.post("/v1/review/changes", json=body)

    def do(self, action, **fields):
        reply = self.send(action, **fields)
        assert reply.status_code == 200, reply.text
        return reply.json()

    def undo(self, done):
        self.do("undo", number=done["number"])

    def items(self, **query):
        return {item["title"]: item for item in self.get("queue", **query)["items"]}

    def id_of(self, name):
        (id_,) = (found["id"] for found in self.get("profiles", q=name)["profiles"] if found["name"] == name)
        return id_

    def profile(self, id_):
        return self.get(f"profiles/{id_}")

    def create(self, kind, name, **details):
        return self.do("create", kind=kind, name=name, details=details)["created"]

    def deciding(self, descriptor):
        return {"signature": self.items()[descriptor]["signature"]}
