import pytest

from tests.browser import browser, page  # noqa: F401
from tests.service.reviewing import fill
from tests.service.serving import serving

EXAMPLES = 5
"""For each endpoint, this many requests are made up. Some of those with a body are bad on purpose."""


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


def test_replies_match_the_document(tmp_path):
    schemathesis, hypothesis = pytest.importorskip("schemathesis"), pytest.importorskip("hypothesis")
    from schemathesis.checks import not_a_server_error
    from schemathesis.specs.openapi import checks

    wanted = [checks.status_code_conformance, checks.content_type_conformance, checks.response_schema_conformance]
    briefly = hypothesis.settings(
        max_examples=EXAMPLES,
        derandomize=True,
        deadline=None,
        database=None,
        phases=[hypothesis.Phase.generate],
        suppress_health_check=list(hypothesis.HealthCheck),
    )
    with serving(location := str(tmp_path / "catalog.db")) as client:
        fill(client, location, tmp_path)
        document = schemathesis.openapi.from_dict(client.get("/openapi.json").json())
        for operation in (found.ok() for found in document.get_all_operations()):
            strategies = [operation.as_strategy(generation_mode=mode) for mode in schemathesis.GenerationMode]

            @briefly
            @hypothesis.given(
                hypothesis.strategies.one_of(strategies if operation.method == "post" else strategies[:1])
            )
            def check(case):
                case.call_and_validate(base_url=str(client.base_url), checks=[not_a_server_error, *wanted])

            check()
        refused = client.get("/v1/review/queue?limit=0")
        assert (refused.status_code, document["/v1/review/queue"]["GET"].is_valid_response(refused)) == (422, True)

        # The guard refuses these before any route runs.
        changes = document["/v1/review/changes"]["POST"]
        example = changes.definition.raw["requestBody"]["content"]["application/json"]["examples"]["create"]["value"]
        replies = [
            client.post(changes.path, json=example),
            client.post(changes.path, json=example, headers={"origin": "http://other.example"}),
            client.post(changes.path, json=["a" * (1 << 20)]),
            client.post(changes.path, content="text"),
        ]
        assert [reply.status_code for reply in replies] == [200, 403, 413, 415]
        assert {str(reply.status_code) for reply in replies} | {"401"} < changes.definition.raw["responses"].keys()
