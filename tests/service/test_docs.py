def test_the_docs_and_their_assets_come_from_the_server(client):
    for path in ("/health", "/docs", "/docs/start.js", "/docs/assets/swagger-ui-bundle.js"):
        assert client.get(path).status_code == 200
    assert "token" in client.get("/openapi.json").json()["components"]["securitySchemes"]
