"""The real server, in a thread of the test's process."""

import socket
import threading
from contextlib import contextmanager

import httpx
import uvicorn

from gpumatch.catalog import open_catalog
from gpumatch.service.app import create_app


@contextmanager
def serving(location, tokens=None):
    """An HTTP client for a server on a catalog. The lookup job does not run."""
    with open_catalog(location) as catalog, socket.create_server(("127.0.0.1", 0)) as listener:
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        server = uvicorn.Server(uvicorn.Config(create_app(catalog, tokens), log_level="warning", ws="none"))
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        try:
            url = f"http://127.0.0.1:{listener.getsockname()[1]}"
            with httpx.Client(base_url=url, timeout=120, trust_env=False, verify=False) as client:
                yield client
        finally:
            server.should_exit = True
            thread.join()
