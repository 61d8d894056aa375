"""The real server, in a thread of the test's process."""

import threading
from contextlib import contextmanager

import httpx
import sqlalchemy as sa

from gpumatch import Enricher
from gpumatch.catalog.service_tables import transactions
from gpumatch.service.server import listen, server_for


@contextmanager
def serving(location, tokens=None):
    """An HTTP client for a server on a catalog. The lookup job does not run."""
    with Enricher(location) as enricher, listen("127.0.0.1", 0) as listener:
        server = server_for(enricher.enrichment, tokens)
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        try:
            url = f"http://127.0.0.1:{listener.getsockname()[1]}"
            with httpx.Client(base_url=url, timeout=120, trust_env=False, verify=False) as client:
                yield client
        finally:
            server.should_exit = True
            thread.join()


def enrich(client, descriptor, **fields):
    return client.post("/v1/enrich", json={"descriptor": descriptor, **fields}).raise_for_status().json()


def stored_transactions(catalog):
    with catalog.reading() as connection:
        return connection.scalars(sa.select(transactions.c.id)).all()
