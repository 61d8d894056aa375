import re
import socket

import pytest
from click.testing import CliRunner

from gpumatch.cli import gpumatch
from gpumatch.errors import InputError
from gpumatch.service.access import MOST_BODY_BYTES, Tokens
from gpumatch.service.server import TOKEN_VARIABLES, tokens_for
from tests.service.serving import enrich, serving

TOKENS = Tokens("e" * 16, "r" * 16)
JSON = {"content-type": "application/json"}


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    with serving(tmp_path_factory.mktemp("open") / "catalog.db") as client:
        yield client


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"origin": "https://other.example"}, 403),
        ({"origin": "null"}, 403),
        ({"sec-fetch-site": "cross-site"}, 403),
        ({"host": "other.example", "origin": "http://other.example"}, 403),
        ({"content-type": "text/plain"}, 415),
        ({"host": "localhost:8000", "origin": "http://localhost:8000", "sec-fetch-site": "same-origin"}, 200),
        ({"host": "[::1]:8000"}, 200),
    ],
)
def test_other_sites_are_refused(client, headers, status):
    response = client.post("/v1/enrich", content=b"[]", headers=JSON | headers)
    assert response.status_code == status
    assert "default-src 'none'" in response.headers["content-security-policy"]


def test_each_token_opens_its_own_doors(tmp_path):
    def allowed(method, path):
        given = {
            name: {"authorization": f"Bearer {getattr(TOKENS, name, 'wrong')}"} for name in ("enrich", "review", "no")
        }
        return [name for name in given if client.request(method, path, headers=given[name]).status_code != 401]

    with serving(tmp_path / "catalog.db", TOKENS) as client:
        assert allowed("POST", "/v1/enrich") == ["enrich"]
        assert allowed("GET", "/v1/accounts/a1/feed") == ["enrich", "review"]
        assert allowed("GET", "/docs") == ["enrich", "review", "no"]
        paths = client.get("/openapi.json").json()["paths"]
        for path, methods in paths.items():
            for method in methods:
                if path != "/v1/enrich" and (method != "get" or "review" in path):
                    assert allowed(method, re.sub("{.*?}", "1", path)) == ["review"]


def test_only_loopback_does_without_tokens(monkeypatch):
    for variable in TOKEN_VARIABLES:
        monkeypatch.delenv(variable, raising=False)
    assert tokens_for("127.0.0.1") is tokens_for("::1") is None
    with pytest.raises(InputError, match="set both"):
        tokens_for("0.0.0.0")
    for variable in TOKEN_VARIABLES:
        monkeypatch.setenv(variable, "the same long token")
    with pytest.raises(InputError, match="must differ"):
        tokens_for("0.0.0.0")


def test_a_taken_port_is_one_line(client, tmp_path):
    result = CliRunner().invoke(gpumatch, f"serve --catalog {tmp_path}/catalog.db --port {client.base_url.port}")
    assert "cannot listen" in str(result.exception)


def test_a_large_body_is_refused_unread(client):
    with socket.create_connection(("127.0.0.1", client.base_url.port), timeout=10) as link:
        link.sendall(b"POST /v1/enrich HTTP/1.1\r\nHost: localhost\r\nContent-Length: 9999999\r\n\r\n")
        assert b" 413 " in link.recv(100)
    assert client.post("/v1/enrich", content=iter([b" " * MOST_BODY_BYTES, b"[]"]), headers=JSON).status_code == 413


@pytest.mark.parametrize(
    ("body", "fault"),
    [
        ("{", "not JSON"),
        ("[" * 100_000, "not JSON"),
        ('"text"', "an object"),
        ('{"descriptor": " "}', "needs a descriptor"),
        ('{"descriptor": ["a"]}', "must be text"),
        ('{"descriptor": "a\\u0000"}', "NUL"),
        ('{"descriptor": "\\ud800"}', "half"),
        (f'{{"descriptor": "{"a" * 201}"}}', "200 characters"),
        ('{"descriptor": "a", "zip": 1}', "'zip' is not a field"),
        ('{"descriptor": "a", "amount": "1,200"}', "amount must"),
        ('{"descriptor": "a", "amount": NaN}', "amount must"),
        ('{"descriptor": "a", "amount": 1e11}', "amount must"),
        ('{"descriptor": "a", "date": "9999-12-31"}', "years 1900 to 2200"),
        ('{"descriptor": "a", "mcc": "food"}', "mcc must"),
        ('[{"descriptor": "a"}, {"descriptor": "a", "date": "1/2/26"}]', "transaction 2: date"),
        (f"[{'{},' * 1000}{{}}]", "1,000 transactions"),
    ],
    ids=lambda text: text[:40],
)
def test_bad_input(client, body, fault):
    response = client.post("/v1/enrich", content=body, headers=JSON)
    assert response.status_code == 422
    assert fault in response.json()["detail"]


@pytest.mark.parametrize(
    "descriptor", ["'); DROP TABLE runs; --", "<script>%s</script>", "***", "\u200b", "\x1c.", "7"]
)
def test_text_stays_text(client, descriptor):
    enrich(client, descriptor, id=descriptor, account=descriptor)
    (row,) = client.get("/v1/accounts/" + "".join(f"%{byte:02x}" for byte in descriptor.encode()) + "/feed").json()[
        "transactions"
    ]
    assert row["descriptor"] == descriptor
