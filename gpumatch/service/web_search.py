"""Asking a SearXNG server, as https://docs.searxng.org/dev/search_api.html describes.

Requests are POSTs, as far apart as its limiter asks, and after a 429 none is sent for ten minutes.
"""

import re
import time
from typing import Any
from urllib.parse import urlsplit

import httpx
from rapidfuzz import fuzz

from gpumatch.errors import InputError
from gpumatch.service.providers import SHORTEST_NAME, Finding, UnavailableError
from gpumatch.service.signatures import Known
from gpumatch.service.signing import letters, tokens

SECONDS_APART = 4.0
"""Its limiter allows 15 requests in 20 seconds and 150 in 10 minutes, and then answers 429."""
LIMITED_SECONDS = 600
HEADERS = {"accept-language": "en"}
"""Its limiter refuses a request that names no language."""
_TITLE_PARTS = re.compile(r" [-–—] |[|·•:]")
_JUNK = re.compile(
    r"\b(jobs?|hiring|careers?|vacanc(y|ies)|salar(y|ies)|(full|part).time|obituary|scam|unknown charge|"
    r"what is (this|the) charge|top \d+|\d+ best|access denied|not found)\b",
    re.IGNORECASE,
)


class WebSearch:
    """A provider that asks a SearXNG server. It sends a cleaned name and a town, never a descriptor's numbers."""

    def __init__(self, server: str, seconds_apart: float = SECONDS_APART) -> None:
        if not _is_web_address(server):
            raise InputError("a SearXNG server is an address such as http://localhost:8888")
        self._url, self._seconds_apart = f"{server.rstrip('/')}/search", seconds_apart
        self._next_at = self._limited_until = 0.0

    def __call__(self, row: Known) -> Finding | None:
        if row.entity_id or len(letters(row.name)) < SHORTEST_NAME:
            return None
        words = tokens(f"{row.name} {row.city or ''}")  # without the ! and : that choose engines
        results = self._search(" ".join(word for word in words if sum(map(str.isdigit, word)) < 4))
        return next(filter(None, (_finding(row.name, result) for result in results)), None)

    def _search(self, query: str) -> list[Any]:
        if not query:
            return []
        if time.monotonic() < self._limited_until:
            raise UnavailableError("SearXNG's limiter refused a request within the last ten minutes")
        time.sleep(max(0, self._next_at - time.monotonic()))
        self._next_at = time.monotonic() + self._seconds_apart
        try:  # a POST keeps the query out of access logs
            response = httpx.post(
                self._url, data={"q": query, "format": "json"}, headers=HEADERS, timeout=20, trust_env=False
            )
            if response.status_code == 403:
                raise UnavailableError("SearXNG refuses JSON; add json to search.formats in its settings.yml")
            if response.status_code == 429:
                self._limited_until = time.monotonic() + LIMITED_SECONDS
                raise UnavailableError("SearXNG's limiter refuses more requests; add this address to its pass_ip")
            reply = response.raise_for_status().json()
            results = list(reply["results"])
        except (httpx.HTTPError, ValueError, KeyError, TypeError) as error:
            raise UnavailableError(f"SearXNG gave no list of results ({type(error).__name__})") from None
        if not results and reply.get("unresponsive_engines"):
            raise UnavailableError("SearXNG found nothing, but some of its engines did not answer")
        return results


def _finding(name: str, result: Any) -> Finding | None:
    """Return a result as a finding if part of its title is the name, and it is no job advert or the like."""
    title, url = (str(result.get(key) or "") if isinstance(result, dict) else "" for key in ("title", "url"))
    if not (_is_web_address(url) and (title + url).isprintable() and len(title + url) < 1000):
        return None
    if any(letters(junk[0]) not in letters(name) for junk in _JUNK.finditer(f"{title} {url}")):
        return None
    for part in _TITLE_PARTS.split(title):
        if fuzz.ratio(letters(name), letters(part)) >= 85:
            address = urlsplit(url)
            is_own_site = letters(name)[:SHORTEST_NAME] in letters(address.hostname or "")
            details = {"website": f"{address.scheme}://{address.hostname}"} if is_own_site else {}
            return Finding("web search", part.strip(), 0.5, details)
    return None


def _is_web_address(url: str) -> bool:
    try:
        address = urlsplit(url)
    except ValueError:
        return False
    return address.scheme in ("http", "https") and bool(address.hostname)
