import pytest

from tests.places.helpers import EXAMPLES, Workplace
from tests.service.serving import serving


@pytest.fixture
def api(tmp_path):
    work = Workplace(tmp_path, str(tmp_path / "catalog.db"))
    work.run(*sorted(EXAMPLES.glob("*.csv")), options={"config": str(EXAMPLES / "places.toml")})
    with serving(work.catalog) as client:
        yield client


def names(api, **query):
    return [place["name"] for place in api.get("/v1/places", params=query).json()["places"]]


def test_search_by_text_category_area_and_distance_in_pages(api):
    assert names(api, q="LUNA bak") == names(api, category="bakery") == ["The Luna Bakery"]
    assert names(api, box="30.3,-98,31,-97") == ["Corner Burger"]
    assert names(api, near="30.267,-97.747", radius_m=1000) == ["The Luna Bakery", "Corner Burger"]
    first = api.get("/v1/places", params={"limit": 4}).json()
    last = api.get("/v1/places", params={"limit": 4, "offset": first["next_offset"]}).json()
    assert len({place["place_id"] for place in first["places"] + last["places"]}) == first["total"] == 6
    assert last["next_offset"] is None


def test_detail_by_id_slug_or_provider_id_names_each_field_s_source(api):
    place = api.get("/v1/places/records/guide/g-2").json()
    assert place == api.get(f"/v1/places/{place['place_id']}").json() == api.get(f"/v1/places/{place['slug']}").json()
    assert place["fields"]["phone"]["records"] == [{"source": "guide", "id": "g-2"}]


def test_a_posted_record_is_merged_and_visible_at_once(api):
    record = {"name": "Luna Bakery", "address": "48 W Oak St", "city": "Austin", "images": ["<new>.jpg"]}
    place = api.post("/v1/places/records/owner/shops/1", json=record).json()
    assert {record["id"] for record in place["records"]} == {"102", "g-2", "shops/1"}
    assert "<new>.jpg" in api.get("/v1/places/records/yellow/102").json()["fields"]["images"]["value"]
    api.post("/v1/places/records/owner/2", json={"name": "Vexmoor Kayaks"}).raise_for_status()
    assert names(api, q="vexm") == ["Vexmoor Kayaks"]
    assert [api.delete("/v1/places/records/owner/2").status_code for _ in range(2)] == [204, 404]
    assert names(api, q="vexm") == []


def test_bad_requests_are_refused_in_one_line(api):
    for query in ("near=1", "near=a,b", "near=nan,0", "box=5,0,1,1", "radius_m=5", "limit=201", "offset=-1"):
        reply = api.get(f"/v1/places?{query}")
        assert (query, reply.status_code, type(reply.json()["detail"])) == (query, 422, str)
    sparse = [{"name": "A", field: [{"a": 1}, {}, {"b": None}]} for field in ("x", "images", "hours", "category")]
    for body in ({}, [], {"name": "A", "colour": "red"}, {"name": {"a": 1}}, *sparse):
        assert api.post("/v1/places/records/owner/1", json=body).status_code == 422, body
    for path in ("nowhere", "%00", "records/guide/102"):
        assert api.get(f"/v1/places/{path}").status_code == 404
    assert names(api, offset=10**30) == names(api, q="' OR 1=1 --") == []


def test_a_catalog_without_places(client):
    assert client.get("/v1/places").json() == {"total": 0, "next_offset": None, "places": []}
    assert "no places yet" in client.post("/v1/places/records/owner/1", json={"name": "A"}).json()["detail"]


def test_the_openapi_examples_work(api):
    paths = api.get("/openapi.json").json()["paths"]
    calls = [(path, *call) for path in paths if path.startswith("/v1/places") for call in paths[path].items()]
    assert len(calls) == 5
    for path, method, call in calls:
        given = {"path": {}, "query": {}}
        for parameter in (parameter for parameter in call["parameters"] if "examples" in parameter):
            given[parameter["in"]][parameter["name"]] = parameter["examples"]["example"]["value"]
        body = call.get("requestBody") and call["requestBody"]["content"]["application/json"]["examples"]["example"]
        reply = api.request(method, path.format(**given["path"]), params=given["query"], json=body and body["value"])
        assert reply.status_code == 204 if method == "delete" else "Luna Bakery" in reply.raise_for_status().text
