from concurrent.futures import ThreadPoolExecutor

import pytest
from click.testing import CliRunner

import gpumatch
from gpumatch.catalog import open_catalog
from gpumatch.catalog.tables import descriptors
from gpumatch.cli import gpumatch as command
from gpumatch.errors import OutputError
from gpumatch.service.overlay import read_charges
from tests.catalog.helpers import ask, decide, run
from tests.service.reviewing import FEE, HARDWARE, KAYAKS, LUNA, SHOP, Person, fill, in_next_run, misread_earlier
from tests.service.serving import enrich, serving


@pytest.fixture
def ana(tmp_path):
    with serving(location := str(tmp_path / "catalog.db")) as client:
        fill(client, location, tmp_path)
        yield Person(client, location)


@pytest.fixture
def ben(ana):
    return Person(ana.client, ana.location, "ben")


def refusal(reply):
    return reply.status_code, reply.json()["detail"]


def test_the_queue_is_ordered_by_the_chance_of_a_mistake_times_what_it_moves(ana):
    for currency in ("USD", "JPY"):
        gains = [
            item["chance_wrong"] * item["money"].get(currency, 0) for item in ana.items(currency=currency).values()
        ]
        assert gains == sorted(gains, reverse=True)
    assert [next(iter(ana.items(currency=currency))) for currency in ("USD", "JPY")] == [KAYAKS, HARDWARE]
    gains = [item["chance_wrong"] * item["transactions"] for item in ana.items(order="transactions").values()]
    assert gains == sorted(gains, reverse=True)
    assert ana.items()[HARDWARE]["money"] == {"USD": 30, "JPY": 5000}
    assert [ana.items()[title]["is_found"] for title in (LUNA, KAYAKS)] == [True, False]
    assert ana.get("queue")["counts"] == {"signature": 3, "merge": 2, "place": 1}
    assert list(ana.items(kind="place")) == ["Hobart Motors"]


def test_a_ruling_holds_at_once_and_in_the_next_run_until_it_is_undone(client, catalog_location, tmp_path):
    fill(client, catalog_location, tmp_path)
    ana = Person(client, catalog_location)
    before, shop = enrich(client, LUNA), ana.create("location", "Harbour shop", postcode="97 204")
    done = ana.do("decide", **ana.deciding(LUNA), entity_id=ana.id_of("Lunaria Cafe"), location_id=shop)
    assert in_next_run(catalog_location, LUNA) == {LUNA: "Lunaria Cafe"}
    after = enrich(client, LUNA)
    assert (after["status"], after["name"], after["location"]["id"]) == ("REVIEWED", "Lunaria Cafe", shop)
    assert LUNA not in ana.items()
    assert [member["text"] for member in ana.profile(shop)["members"]] == [LUNA]

    ana.undo(done)
    assert enrich(client, LUNA) == before
    assert in_next_run(catalog_location, LUNA) == {LUNA: "Lunaria Bakery"}
    assert [(line["summary"], line["undone_by"]) for line in ana.get("history", limit=2)["changes"]] == [
        (f"Undid: Gave {LUNA} to Lunaria Cafe", None),
        (f"Gave {LUNA} to Lunaria Cafe", "ana"),
    ]


def test_rejecting_gives_an_entity_of_its_own_or_none(ana):
    proposed = enrich(ana.client, HARDWARE)["entity"]
    ana.do("decide", **ana.deciding(HARDWARE), name=proposed["name"])
    assert enrich(ana.client, HARDWARE)["entity"]["id"] != proposed["id"]
    ana.do("decide", **ana.deciding(KAYAKS), scope="chain")
    with open_catalog(ana.location) as catalog:
        assert [some.known.scope for some in ask(catalog, read_charges) if some.descriptor == KAYAKS] == ["chain"]
    assert enrich(ana.client, KAYAKS).items() >= {"status": "REVIEWED", "entity": None}.items()


def test_a_ruling_covers_every_order_of_its_signature_or_the_whole_name(ana):
    orders = ["AMZN Mktp US*2K4LM89Q1", "AMZN Mktp US*7H1RT55B2"]
    for order in orders:
        enrich(ana.client, order)
    ana.do("decide", **ana.deciding(orders[0]), name="Parcels")
    ana.do("decide", **ana.deciding(KAYAKS), name="Vexmoor", whole_name=True)
    assert enrich(ana.client, later := "AMZN Mktp US*5T6YU77C3")["name"] == "Parcels"
    assert list(in_next_run(ana.location, *orders, later).values()) == ["Parcels"] * 3
    assert ana.profile(ana.id_of("Parcels"))["member_count"] == 3
    assert enrich(ana.client, "SQ *VEXMOOR KAYAKS 7")["name"] == "Vexmoor"


def test_of_two_people_who_decide_together_one_is_told(ana, ben):
    asked = ana.deciding(LUNA) | {"seen": ana.get("queue")["seen"]}
    with ThreadPoolExecutor() as pool:
        replies = pool.map(lambda one: one.send("decide", **asked, name=one.who), [ana, ben])
    won, lost = sorted(replies, key=lambda reply: reply.status_code)
    winner = enrich(ana.client, LUNA)["name"]
    assert refusal(lost) == (409, f"{winner} changed this while you were looking: {won.json()['summary']} (ruling 1)")
    assert refusal(ben.send("decide", signature=asked["signature"]))[0] == 409


def test_edits_and_undos_never_overwrite_a_later_change(ana, ben):
    cafe = ana.profile(ana.id_of("Lunaria Cafe"))
    first = ana.do("edit", id=cafe["id"], details={"website": "one.example"})
    assert ben.send("edit", cafe["seen"], id=cafe["id"], details={"website": "two.example"}).status_code == 409
    second = ben.do("edit", id=cafe["id"], name="Lunaria", details={"website": "two.example"})
    assert "first undo this later ruling by ben" in refusal(ana.send("undo", number=first["number"]))[1]
    ana.undo(second)
    assert refusal(ben.send("undo", number=second["number"])) == (409, "ana has already undone this")
    ana.undo(first)
    assert ana.profile(cafe["id"]) | {"seen": cafe["seen"]} == cafe


def test_rulings_from_elsewhere_conflict_and_are_in_the_history(ana):
    cafe = ana.profile(ana.id_of("Lunaria Cafe"))
    with open_catalog(ana.location) as catalog:
        decide(catalog, "rename", cafe["id"], "Moon", who="ops")
    assert ana.send("edit", cafe["seen"], id=cafe["id"], name="Sun").status_code == 409
    (line,) = ana.get("history")["changes"]
    assert (line["who"], line["summary"]) == ("ops", "Renamed Lunaria Cafe to Moon")
    ana.do(**line["undo"])
    assert ana.profile(cafe["id"])["name"] == "Lunaria Cafe"


@pytest.mark.parametrize("same", [True, False])
def test_batch_doubts_and_place_pairs_are_settled_and_undone(ana, same):
    before = ana.items()
    name, merge, pair = (before[title] for title in ("Tidewrack Roasters", "Fernhollow Veterinary", "Hobart Motors"))
    entity, (gone, kept) = name["candidates"][0]["id"], (candidate["id"] for candidate in merge["candidates"])
    left, right = ([pair[side]["source"], pair[side]["id"]] for side in ("left", "right"))
    done = [
        ana.do("decide_name", words=name["words"], name=name["title"], entity_id=entity, belongs=same),
        ana.do("merge", id=gone, into=kept) if same else ana.do("keep_apart", id=gone, other_id=kept),
        ana.do("decide_pair", left=left, right=right, same=same),
    ]
    assert list(ana.items()) == [KAYAKS, HARDWARE, LUNA]
    assert ana.client.get("/v1/places").json()["total"] == (1 if same else 2)
    names = in_next_run(ana.location, "TIDEWRACK ROASTERS", "FERNHOLLOW VETERINARY").values()
    joined = [name["candidates"][0]["name"], "Hollowfern Vet Clinic"]
    assert set(names) == set(joined if same else [name["title"], merge["title"]])
    assert ana.send("decide_pair", left=left, right=right, same=not same).status_code == 409
    assert len(ana.get("history")["changes"]) == 3
    for one in done:
        ana.undo(one)
    assert ana.items() == before


def test_a_pair_s_ruling_is_stored_with_its_history_or_not_at_all(client, catalog_location, tmp_path, monkeypatch):
    def fail(*_):
        raise OutputError("the disk is full")

    fill(client, catalog_location, tmp_path)
    ana, before = Person(client, catalog_location), client.get("/v1/places").json()["total"]
    pair = {"left": ["north", "2"], "right": ["south", "b"], "same": before == 2}
    with monkeypatch.context() as patch:
        patch.setattr("gpumatch.service.review.routes.tables.rulings.select", fail)
        assert ana.send("decide_pair", **pair).status_code == 503
    assert (client.get("/v1/places").json()["total"], ana.get("history")["changes"]) == (before, [])
    ana.do("decide_pair", **pair)
    assert (client.get("/v1/places").json()["total"], len(ana.get("history")["changes"])) == (3 - before, 1)


def test_merging_and_splitting_entities(client, catalog_location, tmp_path):
    fill(client, catalog_location, tmp_path)
    ana = Person(client, catalog_location)
    bakery, cafe, shop = ana.id_of("Lunaria Bakery"), ana.id_of("Lunaria Cafe"), ana.create("location", "Pier 4")
    ana.do("edit", id=bakery, details={"website": "lunaria.example"})
    ana.do("connect", id=shop, parent_id=bakery)
    merged = ana.do("merge", id=bakery, into=cafe)
    assert enrich(client, LUNA)["entity"]["id"] == ana.profile(bakery)["id"] == cafe
    assert (ana.profile(cafe)["website"], ana.profile(shop)["parents"][0]["id"]) == ("lunaria.example", cafe)
    ana.undo(merged)
    assert (ana.profile(cafe)["website"], ana.profile(shop)["parents"][0]["id"]) == (None, bakery)
    ana.do("split", id=bakery, members=[LUNA], name="Lunaria Express")
    assert (enrich(client, LUNA)["name"], enrich(client, "LUNARIA BAKERY #7")["name"]) == (
        "Lunaria Express",
        "Lunaria Bakery",
    )


def test_merging_splitting_and_connecting_other_profiles(ana):
    made = ana.do("create", kind="location", name="Pier 4")
    pier, quay, key = made["created"], ana.create("location", "Quay"), ana.deciding(LUNA)
    bakery, cafe = ana.id_of("Lunaria Bakery"), ana.id_of("Lunaria Cafe")
    decided = ana.do("decide", **key, entity_id=bakery, location_id=pier)
    assert ana.send("undo", number=made["number"]).status_code == 409
    ana.do("merge", id=pier, into=quay)
    assert enrich(ana.client, LUNA)["location"]["name"] == ana.profile(pier)["name"] == "Quay"
    ana.do("split", id=quay, members=[key["signature"]], name="Dock")
    assert enrich(ana.client, LUNA)["location"]["name"] == "Dock"
    assert "from Quay to Dock" in refusal(ana.send("undo", number=decided["number"]))[1]

    ana.do("connect", id=cafe, parent_id=bakery)
    assert [child["id"] for child in ana.profile(bakery)["children"]] == [cafe]
    assert [ana.send("connect", id=bakery, parent_id=id_).status_code for id_ in (cafe, bakery, quay)] == [422] * 3
    ana.do("disconnect", id=cafe, parent_id=bakery)
    assert ana.profile(cafe)["parents"] == []


def test_bad_changes_are_refused_and_leave_nothing(ana):
    cafe, key, before = ana.id_of("Lunaria Cafe"), ana.deciding(LUNA), ana.items()
    for change in (
        {"action": "drop"},
        {"action": "decide", "signature": "none"},
        {"action": "decide", **key, "name": "New", "location_id": cafe},
        {"action": "decide", **key, "name": "a\0b"},
        {"action": "decide_pair", "left": ["north", "2"], "right": ["south", "none"], "same": True},
        {"action": "edit", "id": cafe, "name": " "},
        {"action": "edit", "id": cafe, "details": {"lat": 91}},
        {"action": "split", "id": cafe, "members": ["LUNARIA CAFE"]},
        {"action": "merge", "id": cafe, "into": cafe},
        {"action": "split", "id": cafe, "members": ["STRANGER"], "name": "New"},
        {"action": "undo", "number": 10**30},
    ):
        assert ana.send(**change).status_code == 422, change
    assert (ana.items(), ana.get("history")["changes"], ana.get("profiles", q="%")["profiles"]) == (before, [], [])


def after_a_run(ana, *descriptors):
    """Return the ids that a batch run gives, once the service has taken it in."""
    with gpumatch.Enricher(ana.location) as enricher:
        ids = run(enricher.enrichment.catalog, descriptors).ids
        enricher.enrichment.adopt_runs()
    return ids


def test_undoing_a_ruling_on_a_whole_name_leaves_its_other_stores_settled(ana):
    stores = [f"TESCO STORES {number}" for number in (2041, 3310)]
    (tesco,) = set(after_a_run(ana, *stores).values())
    before = [enrich(ana.client, text) for text in (*stores, "tesco stores 6167")]
    assert [answer["status"] for answer in before] == ["SETTLED", "SETTLED", "PENDING"]
    item = ana.items()["tesco stores 6167"]
    reach = ana.get("reach", name_id=item["name_id"], signature=item["signature"])
    assert (reach["signature"]["count"], reach["name"]["count"]) == (1, 3)
    done = ana.do("decide", signature=item["signature"], entity_id=tesco, whole_name=True)
    assert enrich(ana.client, stores[0])["status"] == "REVIEWED"
    ana.undo(done)
    assert [enrich(ana.client, text) for text in (*stores, "tesco stores 6167")] == before


def test_an_edit_leaves_a_brand_s_other_details(ana):
    (tims,) = after_a_run(ana, "TIM HORTONS #1234").values()
    details = {name: ana.profile(tims)[name] for name in ("category", "website", "logo")}
    assert all(details.values())
    for change in ({"name": "Tims"}, {"details": {"city": "Toronto"}}):
        ana.do("edit", id=tims, **change)
        assert ana.profile(tims).items() >= details.items()


@pytest.mark.parametrize("leaving", [1, 2])
def test_a_split_moves_just_what_was_ticked_and_the_rest_keep_the_profile(ana, leaving):
    orders = [f"FACEBK *{order}" for order in ("2K4LM89Q1A", "7H1RT55B2C", "9Z8QQ7CD2E")]
    (facebook,) = set(after_a_run(ana, *orders).values())
    before = ana.profile(facebook)
    ana.do("split", id=facebook, members=orders[:leaving], name="Page Boost")
    names = ["Page Boost"] * leaving + ["Facebook"] * (3 - leaving)
    assert [enrich(ana.client, text)["name"] for text in orders] == names
    assert [in_next_run(ana.location, *orders)[text] for text in orders] == names
    kept = ana.profile(facebook)
    assert (kept["name"], kept["website"], kept["member_count"]) == ("Facebook", before["website"], 3 - leaving)


def test_a_descriptor_that_arrived_live_is_listed_and_moves_straight_to_a_known_merchant(ana):
    (amazon,) = after_a_run(ana, "AMZN Mktp US*2K4LM89Q1").values()
    enrich(ana.client, live := "AMZN Mktp US*7H1RT55B2", account="a1", amount=5)
    assert live in [member["text"] for member in ana.profile(amazon)["members"]]
    ana.do("split", id=amazon, members=[live], into=(cafe := ana.id_of("Lunaria Cafe")))
    assert [member["text"] for member in ana.profile(cafe)["members"]] == [live, "LUNARIA CAFE"]
    assert ana.profile(amazon)["member_count"] == 1
    (row,) = ana.client.get("/v1/accounts/a1/feed").json()["transactions"]
    assert (row["merchant_id"], row["status"]) == (cafe, "REVIEWED")


def test_a_charge_is_asked_about_once_and_a_second_answer_is_a_conflict(ana, ben):
    enrich(ana.client, "TIDEWRACK ROASTERS", amount=40, currency="USD")
    for postcode in ("97204", "97205"):
        enrich(ana.client, LUNA, postcode=postcode)
    queue = ana.get("queue")
    assert [item["transactions"] for item in queue["items"] if item["title"] == LUNA] == [5]
    (name,) = (item for item in queue["items"] if item["title"].upper() == "TIDEWRACK ROASTERS")
    assert (name["question"], name["money"]) == ("name", {"USD": 40})
    ana.do("decide", signature="tidewrackroasters", name="Roasters")
    assert "Tidewrack Roasters" not in ana.items()
    answer = {"words": name["words"], "name": name["title"], "entity_id": name["candidates"][0]["id"], "belongs": True}
    assert ben.send("decide_name", queue["seen"], **answer).status_code == 409


def test_a_created_merchant_can_be_undone_unless_a_later_ruling_needs_it(ana):
    made = ana.do("create", kind="entity", name="Vexillo Flags")
    given = ana.do("decide", **ana.deciding(KAYAKS), entity_id=made["created"])
    assert "first undo this later ruling" in refusal(ana.send("undo", number=made["number"]))[1]
    ana.undo(given)
    ana.undo(made)
    assert ana.client.get(f"/v1/profiles/{made['created']}").status_code == 404
    assert ana.get("profiles", q="vexillo")["profiles"] == []
    assert enrich(ana.client, "VEXILLO FLAGS 12")["entity"] is None


def test_an_undo_makes_no_cycle_and_never_changes_nothing(ana):
    bakery, cafe = ana.id_of("Lunaria Bakery"), ana.id_of("Lunaria Cafe")
    ana.do("connect", id=cafe, parent_id=bakery)
    parted = ana.do("disconnect", id=cafe, parent_id=bakery)
    ana.do("connect", id=bakery, parent_id=cafe)
    assert "belongs to it" in refusal(ana.send("undo", number=parted["number"]))[1]
    with open_catalog(ana.location) as catalog:
        replaced, _ = (decide(catalog, "rename", cafe, name) for name in ("Moon", "Sun"))
    assert "Renamed Moon to Sun" in refusal(ana.send("undo", number=replaced))[1]


def test_search_ignores_spelling_and_ranks_by_use(ana):
    after_a_run(
        ana, *["TIM HORTONS #1234"] * 5, "TIMBERLINE CLIMBING", "MCDONALD'S 12", "SAINSBURYS S/MKT", "CAFFE NERO"
    )
    ana.create("entity", "Würth")
    typed = {"mcdonalds": "McDonald's", "sainsburys": "Sainsbury's", "cafe nero": "Caffè Nero", "wurth": "Würth"}
    assert {text: ana.get("profiles", q=text)["profiles"][0]["name"] for text in typed} == typed
    found = ana.get("profiles", q="tim", limit=1)
    assert (found["profiles"][0]["name"], found["total"]) == ("Tim Hortons", 2)


def test_the_queue_is_searched_and_paged(ana):
    titles = list(ana.items())
    assert [title for offset in range(0, 8, 2) for title in ana.items(limit=2, offset=offset)] == titles
    searches = {"kayak": KAYAKS, "hollowfern vet": "Fernhollow Veterinary", "hobart": "Hobart Motors"}
    assert {text: list(ana.items(q=text)) for text in searches} == {text: [title] for text, title in searches.items()}


def test_a_category_holds_in_the_profile_and_in_the_next_run(ana):
    cafe = ana.id_of("Lunaria Cafe")
    assert "not one of the categories" in refusal(ana.send("edit", id=cafe, details={"category": "cakes"}))[1]
    ana.do("edit", id=cafe, details={"category": "Charity", "website": "lunaria.example"})
    (row,) = gpumatch.standardize(["LUNARIA CAFE"], catalog=ana.location).to_pylist()
    assert ana.profile(cafe)["category"] == row["merchant_category"] == "charity"
    assert row["merchant_website"] == "lunaria.example"


def test_a_batch_run_s_money_orders_its_doubts(ana):
    rows = ["QUORVANE TOOLS"] * 3 + ["QUORVANE TOOL", "BRELLAMY FARMS", "BRELLAMY FARM"]
    gpumatch.standardize(rows, catalog=ana.location, amounts=[5, 5, -2, 1, 9000, 7000], currencies=["USD"] * 6)
    with open_catalog(ana.location) as catalog, catalog.writing() as connection:
        is_doubted = descriptors.c.descriptor.in_(["QUORVANE TOOLS", "BRELLAMY FARMS"])
        connection.execute(descriptors.update().where(is_doubted).values(stage="fuzzy", confidence=0.8))
    items = ana.items()
    assert list(items)[:2] == ["Brellamy Farms", KAYAKS]
    assert (items["Quorvane Tools"]["transactions"], items["Quorvane Tools"]["money"]) == (3, {"USD": 12})


def test_a_refit_proposes_corrections_to_what_was_misread(ana):
    misread_earlier(ana.location)
    before = in_next_run(ana.location, FEE, SHOP)
    assert before == {FEE: "Lunaria Cafe", SHOP: "Lunaria Cafe"}
    fee, shop = (ana.items()[text] for text in (FEE, SHOP))
    assert (fee["into"], shop["into"]) == ("no merchant (fee)", "Quorvane Tools")
    done = [ana.do("decide_correction", correction=item["correction"], accept=item is shop) for item in (fee, shop)]
    assert in_next_run(ana.location, FEE, SHOP) == {FEE: "Lunaria Cafe", SHOP: "Quorvane Tools"}
    assert not {FEE, SHOP} & ana.items().keys()
    for ruling in done:
        ana.undo(ruling)
    assert CliRunner().invoke(command, ["catalog", "corrections", ana.location]).stdout.count("Lunaria Cafe") == 2
    assert CliRunner().invoke(command, ["catalog", "correct", ana.location]).exit_code == 0
    rows = gpumatch.standardize([FEE, SHOP], catalog=ana.location).select(["merchant_type", "merchant_name"])
    assert rows.to_pydict() == {"merchant_type": ["fee", "merchant"], "merchant_name": [None, "Quorvane Tools"]}
