"""A catalog of invented merchants and places that has every kind of doubt."""

from gpumatch.catalog import open_catalog
from gpumatch.merchants.settings import Settings
from gpumatch.service.lookup import look_up, providers_for
from tests.catalog.helpers import run
from tests.places.helpers import GARAGE, Workplace

KNOWN = [
    *("SQ *LUNARIA BAKERY", "LUNARIA BAKERY 0042", "LUNARIA BAKERY #7", "LUNARIA CAFE", "MARROWGATE HARDWARE"),
    *("TIDEWRACK COFFEE", "TIDEWRACK COFFEE ROASTERS", "TIDEWRACK ROASTERS"),
    *("FERNHOLLOW VET CLINIC", "FERNHOLLOW VETERINARY"),
]
LUNA, KAYAKS, HARDWARE = "TST* LUNARIA BAKERY 19", "VEXMOOR KAYAKS", "MARROWGATE HARDWARE 12"
CHARGES = [
    {"descriptor": KAYAKS, "amount": 900, "currency": "USD"},
    *[{"descriptor": LUNA, "amount": 12.5, "currency": "USD"}] * 3,
    *({"descriptor": HARDWARE, "amount": amount, "currency": code} for amount, code in [(30, "USD"), (5000, "JPY")]),
]


def fill(client, location, folder, known=KNOWN, charges=CHARGES):
    nearly = {"name": "Hobart Motors", "address": "710 Quarry Rd", "city": "Dayton"}
    Workplace(folder, location).run(north={"2": GARAGE}, south={"b": nearly})
    with open_catalog(location) as catalog:
        run(catalog, known)
    client.post("/v1/enrich", json=charges).raise_for_status()
    look_up_locally(location)


def look_up_locally(location):
    with open_catalog(location) as catalog:
        look_up(catalog, providers_for(catalog, Settings()))


def in_next_run(location, *descriptors):
    with open_catalog(location) as catalog:
        return run(catalog, descriptors).names
