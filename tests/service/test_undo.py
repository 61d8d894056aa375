"""Random sequences of every action. Each undo must give back all that anyone could see before."""

import random

import pytest

from gpumatch.catalog import open_catalog
from gpumatch.catalog.rulings import last_ruling
from gpumatch.errors import InputError
from tests.catalog.helpers import ask, decide, run
from tests.service.reviewing import HARDWARE, KAYAKS, KNOWN, LUNA, Person, fill, look_up_locally
from tests.service.serving import serving

ORDERS = [f"FACEBK *{order}" for order in ("2K4LM89Q1A", "7H1RT55B2C", "9Z8QQ7CD2E")]
ASKED = [*KNOWN, *ORDERS, LUNA, KAYAKS, HARDWARE, "ATM FEE 0412", "LUNARIA BAKERY #88"]
BATCH_COLUMNS = ("merchant_id", "merchant_name", "confidence", "merchant_type", "rival_id")
ACTIONS = [
    *("decide", "decide", "decide_name", "decide_pair", "keep_apart", "merge", "split", "edit", "connect"),
    *("create_location", "create_entity", "merge_location", "split_location", "disconnect", "command", "rule"),
]


class Reviewers:
    """Two people on two replicas, with a command line and rules files beside them."""

    def __init__(self, people, catalog, seed):
        self.people, self.catalog, self.random = people, catalog, random.Random(seed)
        self.now = None

    def look(self):
        """Return all that can be seen, having checked that the replicas, the page and a batch run agree."""
        ana, ben = self.random.sample(self.people, 2)
        asked = [{"descriptor": text} for text in ASKED]
        answers, others = (one.client.post("/v1/enrich?record=false", json=asked).json() for one in (ana, ben))
        assert answers == others
        batch = run(self.catalog, ASKED, dry_run=True).rows
        profiles = {found["id"]: ana.profile(found["id"]) for found in ben.get("profiles", limit=100)["profiles"]}
        for text, answer in zip(ASKED, answers, strict=True):
            entity = answer["entity"] or {}
            assert entity.get("id") == batch[text]["merchant_id"], text
            if entity:
                assert entity["name"] == batch[text]["merchant_name"] == profiles[entity["id"]]["name"], text
                assert text in [member["text"] for member in profiles[entity["id"]]["members"]], text
            if answer["status"] == "REVIEWED":
                assert (batch[text]["stage"], batch[text]["confidence"]) == ("rule", answer["confidence"]), text
        self.now = {
            "answers": answers,
            "batch": {text: [row[column] for column in BATCH_COLUMNS] for text, row in batch.items()},
            "profiles": {id_: profile | {"seen": None} for id_, profile in profiles.items()},
            "queue": ben.get("queue")["items"],
            "places": ana.client.get("/v1/places").json(),
        }
        return self.now

    def act(self, action):
        """Make a random ruling of one kind, and return its number, or None if it is refused or has no subject."""
        last = ask(self.catalog, last_ruling)
        try:
            change = getattr(self, action)()
        except (IndexError, InputError):
            return None
        if change:
            reply = self.random.choice(self.people).send(**change)
            assert reply.status_code in (200, 422), reply.text
        return number if (number := ask(self.catalog, last_ruling)) > last else None

    def undo(self, number):
        return self.random.choice(self.people).send("undo", number=number).status_code

    def any(self, kind="entity", having="id"):
        return self.random.choice([p for p in self.now["profiles"].values() if p["kind"] == kind and p[having]])

    def item(self, question):
        return self.random.choice([item for item in self.now["queue"] if item["question"] == question])

    def name(self):
        return f"Quorvane {self.random.choice('BCDFG')}{self.random.randrange(9)}"

    def decide(self):
        entity = self.random.choice([{"entity_id": self.any()["id"]}, {"name": self.name()}, {}])
        shops = [id_ for id_ in self.now["profiles"] if id_.startswith("l")]
        others = {"location_id": self.random.choice(shops or [None]), "whole_name": self.random.random() < 0.5}
        return {"action": "decide", "signature": self.item("signature")["signature"], **entity, **others}

    def decide_name(self):
        item = self.item("name")
        asked = {"words": item["words"], "name": item["title"], "entity_id": item["candidates"][0]["id"]}
        return {"action": "decide_name", **asked, "belongs": self.random.random() < 0.5}

    def decide_pair(self):
        item = self.item("pair")
        sides = {side: [item[side]["source"], item[side]["id"]] for side in ("left", "right")}
        return {"action": "decide_pair", **sides, "same": self.random.random() < 0.5}

    def keep_apart(self):
        one, other = self.item("merge")["candidates"]
        return {"action": "keep_apart", "id": one["id"], "other_id": other["id"]}

    def merge(self, kind="entity"):
        return {"action": "merge", "id": self.any(kind)["id"], "into": self.any(kind)["id"]}

    def merge_location(self):
        return self.merge("location")

    def split(self, kind="entity"):
        profile = self.any(kind, "members")
        members = [member["key"] for member in self.random.choices(profile["members"], k=2)]
        target = self.random.choice([{"name": self.name()}, {"into": self.any(kind)["id"]}])
        return {"action": "split", "id": profile["id"], "members": members, **target}

    def split_location(self):
        return self.split("location")

    def edit(self):
        details = self.random.choice([{"city": "Ely"}, {"website": None, "lat": 1.5}, {"category": "home"}])
        name = self.random.choice([None, self.name()])
        profile = self.any(self.random.choice(["entity", "entity", "facilitator"]))
        return {"action": "edit", "id": profile["id"], "name": name, "details": details}

    def connect(self):
        child = self.random.choice(list(self.now["profiles"]))
        return {"action": "connect", "id": child, "parent_id": self.any()["id"]}

    def disconnect(self):
        child = self.random.choice([profile for profile in self.now["profiles"].values() if profile["parents"]])
        return {"action": "disconnect", "id": child["id"], "parent_id": child["parents"][0]["id"]}

    def create_entity(self):
        return {"action": "create", "kind": "entity", "name": self.name(), "details": {"website": "q.example"}}

    def create_location(self):
        return {"action": "create", "kind": "location", "name": self.name(), "details": {"postcode": "97204"}}

    def assignment(self):
        patterns = [("name", "Lunaria Bakery"), ("prefix", "FACEBK *7"), ("word", "tidewrack"), ("regex", "#[0-9]$")]
        return self.random.choice([("exact", self.random.choice(ASKED).lower()), *patterns])

    def command(self):
        action, text = self.assignment()
        decide(self.catalog, "assign", text, self.any()["id"], action)

    def rule(self):
        one, other = self.any()["name"], self.any()["name"]
        rules = [(*self.assignment(), self.name()), ("merge", one, other), ("rename", one, self.name())]
        run(self.catalog, KNOWN, self.random.choice([*rules, ("apart", *KNOWN[1:3]), ("category", one, "fuel")]))


@pytest.fixture
def people(catalog_location, tmp_path):
    with serving(catalog_location) as one, serving(catalog_location) as other:
        fill(one, catalog_location, tmp_path)
        with open_catalog(catalog_location) as catalog:
            run(catalog, ORDERS[:2])
        other.post("/v1/enrich", json=[{"descriptor": text} for text in ASKED]).raise_for_status()
        look_up_locally(catalog_location)
        people = [Person(one, catalog_location), Person(other, catalog_location, "ben")]
        for name in ("Pier", "Quay"):
            people[0].do("connect", id=people[0].create("location", name), parent_id=people[0].id_of("Lunaria Cafe"))
        yield people


def check_sequence(people, catalog, seed):
    """Return the kinds of action that were made."""
    reviewers, standing, made = Reviewers(people, catalog, seed), [], set()
    start = reviewers.look()
    for action in reviewers.random.sample(ACTIONS, len(ACTIONS)):
        before = reviewers.now
        if number := next(filter(None, (reviewers.act(action) for _ in range(3))), None):
            made.add(action)
            standing.append((number, before))
            reviewers.look()
        while standing and reviewers.random.random() < 0.25:
            number, before = standing.pop()
            assert reviewers.undo(number) == 200
            assert reviewers.look() == before, f"undoing {number} after {action}"

    # The rest go in any order. One that a later ruling relies on is refused, and waits.
    left = [number for number, _ in standing]
    while left:
        number = reviewers.random.choice(left)
        if (status := reviewers.undo(number)) == 200:
            left.remove(number)
        else:
            assert status in (409, 422) and number != max(left)
    assert reviewers.look() == start
    return made


def test_every_undo_is_exact(people, catalog_location):
    with open_catalog(catalog_location) as catalog:
        assert len(check_sequence(people, catalog, seed=catalog.engine.name)) >= 12
