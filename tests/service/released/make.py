"""Fill a catalog as version 1 did, faults included. Run it from a checkout of that version, with a path or URL.

It prints what the service answered before any ruling, which is `found.json`. The dumps beside it are of its catalogs.
"""

import json
import sys
import tempfile
from pathlib import Path

from gpumatch import Enricher
from gpumatch.catalog import open_catalog
from tests.catalog.helpers import decide, run
from tests.service.reviewing import HARDWARE, KAYAKS, LUNA, fill, look_up_locally
from tests.service.serving import enrich, serving
from tests.service.test_review import Person

TESCO = [f"TESCO STORES {number}" for number in (2041, 3310, 5022)]
FACEBOOK = [f"FACEBK *{order}" for order in ("2K4LM89Q1A", "7H1RT55B2C", "9Z8QQ7CD2E")]
NEW_STORE, TIMS, FEE, FLOWERS = "tesco stores 6167", "TIM HORTONS #1234", "ATM FEE 0412", "ORLOVANE FLOWERS"
ASKED = [*TESCO, *FACEBOOK, NEW_STORE, TIMS, FEE, FLOWERS, LUNA, KAYAKS, HARDWARE, "TIDEWRACK ROASTERS"]

location = sys.argv[1]
with open_catalog(location) as catalog, serving(location) as client, tempfile.TemporaryDirectory() as folder:
    fill(client, location, Path(folder))
    ids = run(catalog, [*TESCO, *FACEBOOK, TIMS]).ids
    Enricher(location).close()  # it takes in the run
    for text in ASKED:
        enrich(client, text, account="a1")
    look_up_locally(location)
    print(json.dumps({text: enrich(client, text) for text in ASKED}, indent=1))

    ana = Person(client, location)
    ana.undo(ana.do("decide", **ana.deciding(NEW_STORE), entity_id=ids[TESCO[0]], whole_name=True))
    ana.do("edit", id=ids[TIMS], details={"city": "Toronto"})
    ana.do("edit", id=ids[TIMS], name="Tims")
    ana.do("split", id=ids[FACEBOOK[0]], members=FACEBOOK[:1], name="Page Boost")

    bakery, cafe = ana.id_of("Lunaria Bakery"), ana.id_of("Lunaria Cafe")
    pier, quay = ana.create("location", "Pier 4", postcode="97204", lat=45.5), ana.create("location", "Quay")
    ana.do("connect", id=pier, parent_id=cafe)
    ana.do("decide", **ana.deciding(LUNA), entity_id=cafe, location_id=pier, scope="chain")
    ana.do("merge", id=pier, into=quay)
    ana.do("connect", id=cafe, parent_id=bakery)
    ana.undo(ana.do("edit", id=cafe, details={"website": "wrong.example"}))
    ana.do("decide", **ana.deciding(FEE))
    ana.do("decide", **ana.deciding(KAYAKS), name="Vexmoor")
    ana.do("decide_pair", left=["north", "2"], right=["south", "b"], same=True)
    decide(catalog, "merge", ana.id_of("Marrowgate Hardware"), bakery, who="ops")
    decide(catalog, "undo", decide(catalog, "assign", FLOWERS, cafe, who="ops"), who="ops")
    run(catalog, [TIMS], ("name", "Tidewrack Roasters", "Roasters"), ("merge", "Vexillo Flags", "Tims"))
    enrich(client, TIMS)
