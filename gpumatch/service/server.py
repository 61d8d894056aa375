"""Running the application, and the scheduled job beside it."""

import gc
import logging
import os
import socket
import threading
import time
from collections.abc import Sequence

import uvicorn

from gpumatch.errors import InputError
from gpumatch.service.access import Tokens, is_loopback
from gpumatch.service.app import create_app
from gpumatch.service.enricher import Enrichment
from gpumatch.service.lookup import look_up
from gpumatch.service.providers import Provider

TOKEN_VARIABLES = ("GPUMATCH_ENRICH_TOKEN", "GPUMATCH_REVIEW_TOKEN")
logger = logging.getLogger("gpumatch")


def tokens_for(host: str) -> Tokens | None:
    """Return the tokens in the environment. They are no options, because anyone can read a command line."""
    given = [os.environ.get(variable, "") for variable in TOKEN_VARIABLES]
    if all(given):
        return Tokens(*given)
    if any(given) or not is_loopback(host):
        raise InputError(f"set both {' and '.join(TOKEN_VARIABLES)}; only a loopback address can do without")
    return None


def listen(host: str, port: int) -> socket.socket:
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        raise InputError(f"cannot listen on {host}, port {port}: {error.strerror}") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def warm_up(enrichment: Enrichment) -> None:
    """Load all that a new name needs, and take it out of the garbage collector's passes, which requests wait for."""
    enrichment.enrich([{"descriptor": name} for name in ("WARMING UP", "WARMING UPP LTD")], record=False)
    gc.freeze()


def server_for(enrichment: Enrichment, tokens: Tokens | None) -> uvicorn.Server:
    """Return a server that is ready to run. It keeps no access log, since paths name accounts."""
    app = create_app(enrichment, tokens)
    config = uvicorn.Config(
        app, log_level="warning", access_log=False, proxy_headers=False, ws="none", timeout_keep_alive=75
    )
    return uvicorn.Server(config)


def schedule(enrichment: Enrichment, providers: Sequence[Provider], seconds: float) -> None:
    """Take in new batch runs and run the lookup, until the process ends. Both are safe to cut short."""

    def work() -> None:
        while True:
            time.sleep(seconds)
            try:
                enrichment.adopt_runs()
                look_up(enrichment.catalog, providers)
            except Exception:
                logger.exception("the scheduled job failed, and will run again")

    threading.Thread(target=work, daemon=True).start()
