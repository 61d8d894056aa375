from tests.browser import browser, page  # noqa: F401
from tests.service.serving import serving


def test_the_examples_work(tmp_path, page):  # noqa: F811
    with serving(tmp_path / "catalog.db") as client:
        paths = client.get("/openapi.json").json()["paths"]
        for example in paths["/v1/enrich"]["post"]["requestBody"]["content"]["application/json"]["examples"].values():
            assert client.post("/v1/enrich", json=example["value"]).status_code == 200
        shown = {path: ways["get"] for path, ways in paths.items() if ways.get("get", {}).get("tags") == ["Enrichment"]}
        assert len(shown) == 4
        for path, operation in shown.items():
            examples = {p["name"]: p["schema"]["examples"][0] for p in operation["parameters"] if p["in"] == "path"}
            assert client.get(path.format(**examples)).status_code == 200

        page.goto(f"{client.base_url}/docs")
        page.get_by_text("/v1/enrich").first.click()
        with page.expect_response("**/v1/enrich*") as sent:
            page.get_by_role("button", name="Execute").click()
        assert sent.value.json()["name"] == "Luna Bakery"
        assert not page.problems
