"""Who may call the service. The guard runs before any route, and refuses whatever it has no rule for."""

import hmac
import ipaddress
from dataclasses import dataclass, field

from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from gpumatch.errors import InputError

MOST_BODY_BYTES = 1 << 20
SHORTEST_TOKEN = 16
READS = ("GET", "HEAD")
POLICY = (
    b"default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; img-src 'self' data:; "
    b"base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
)
HEADERS = [
    (b"content-security-policy", POLICY),
    (b"x-content-type-options", b"nosniff"),
    (b"cache-control", b"no-store"),
]
Headers = dict[bytes, bytes]


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return host.lower() == "localhost"


@dataclass(frozen=True)
class Tokens:
    """Either one reads. Only `enrich` enriches, and only `review` reviews or changes anything else."""

    enrich: str = field(repr=False)
    review: str = field(repr=False)

    def __post_init__(self) -> None:
        if min(len(self.enrich), len(self.review)) < SHORTEST_TOKEN or self.enrich == self.review:
            raise InputError(f"the enrich and review tokens must differ, and have {SHORTEST_TOKEN} characters or more")

    def accepted(self, method: str, path: str) -> tuple[str, ...]:
        """Return the tokens that a request may carry. Pages and their assets hold no data, and need none."""
        if path == "/v1/enrich":
            return (self.enrich,)
        if method not in READS or path.startswith("/v1/review"):
            return (self.review,)
        return (self.enrich, self.review) if path.startswith("/v1/") else ()


class RefusalError(Exception):
    def __init__(self, status: int, detail: str) -> None:
        challenge = {"www-authenticate": "Bearer"} if status == 401 else None
        self.response = JSONResponse({"detail": detail}, status, challenge)


@dataclass(frozen=True)
class Guard:
    """Middleware that checks the caller and the body's size, and adds the HEADERS to every reply."""

    app: ASGIApp
    tokens: Tokens | None

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            return await self.app(scope, receive, send)

        async def send_with_policy(message: Message) -> None:
            if "status" in message:
                message["headers"] = [*message["headers"], *HEADERS]
            await send(message)

        headers = dict(scope["headers"])
        try:
            self._check_caller(scope["method"], scope["path"], headers)
            if scope["method"] not in READS:
                receive = await _limited(headers, receive)
        except RefusalError as refusal:
            return await refusal.response(scope, receive, send_with_policy)
        return await self.app(scope, receive, send_with_policy)

    def _check_caller(self, method: str, path: str, headers: Headers) -> None:
        host = headers.get(b"host", b"")
        has_other_origin = b"origin" in headers and headers[b"origin"].partition(b"://")[2] != host
        is_from_other_site = headers.get(b"sec-fetch-site", b"none") not in (b"none", b"same-origin")
        if has_other_origin or (is_from_other_site and path.startswith("/v1/")):
            raise RefusalError(403, "another site may not call this service")
        if self.tokens is None:
            # A site can point its own name at 127.0.0.1, but the browser then sends that name.
            name = host if host.endswith(b"]") else host.rsplit(b":", 1)[0]
            if name != b"127.0.0.1" and not is_loopback(name.decode("latin-1")):
                raise RefusalError(403, "without tokens, the service answers only as localhost")
        elif accepted := self.tokens.accepted(method, path):
            given = headers.get(b"authorization", b"")
            if not any(hmac.compare_digest(given, f"Bearer {token}".encode()) for token in accepted):
                raise RefusalError(401, "this needs another token, sent as: Authorization: Bearer TOKEN")


async def _limited(headers: Headers, receive: Receive) -> Receive:
    """Read the body, unless it is too large, and give a way to read it again."""
    too_large = f"a request may have {MOST_BODY_BYTES:,} bytes"
    if int(headers.get(b"content-length", 0)) > MOST_BODY_BYTES:
        raise RefusalError(413, too_large)
    body = bytearray()
    message: Message = {"more_body": True}
    while message.get("more_body"):
        body += (message := await receive()).get("body", b"")
        if len(body) > MOST_BODY_BYTES:
            raise RefusalError(413, too_large)
    if body and not headers.get(b"content-type", b"").lower().startswith(b"application/json"):  # no form can send it
        raise RefusalError(415, "send the body with Content-Type: application/json")
    unread: list[Message] = [{**message, "body": bytes(body)}]

    async def again() -> Message:
        return unread.pop() if unread else await receive()

    return again
