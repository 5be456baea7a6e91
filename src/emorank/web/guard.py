"""What every request must pass, and the headers that every response carries."""

from starlette.datastructures import Headers, MutableHeaders
from starlette.exceptions import HTTPException
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from emorank.web.address import Address, origin_of

SECURITY_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
    "connect-src 'self'; media-src 'self' blob:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
    "Cache-Control": "no-store",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


class Guard:
    """Middleware that refuses foreign hosts, foreign origins and large bodies.

    Listening on loopback is not enough: any page that the user visits can send requests there (the Origin shows
    it), or point its own name there and read the answers (the Host shows it).
    """

    def __init__(self, app: ASGIApp, address: Address, most_body_bytes: int) -> None:
        self._app, self._names, self._most_body_bytes = app, address.names, most_body_bytes
        self._public_origin = origin_of(address.url)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":  # there are no WebSockets and no lifespan events
            return

        async def send_secured(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in SECURITY_HEADERS.items():
                    headers.setdefault(name, value)
            await send(message)

        if refusal := self._refusal(scope):
            response = JSONResponse({"detail": refusal.detail}, refusal.status_code, refusal.headers)
            await response(scope, receive, send_secured)
        else:
            await self._app(scope, self._counting(receive), send_secured)

    def _refusal(self, scope: Scope) -> HTTPException | None:
        headers = Headers(scope=scope)
        host, length = headers.get("host", ""), headers.get("content-length", "")
        # The port is not compared, since a tunnel may change it. A server on every interface also goes by the
        # number of the one that was called.
        called, interface = origin_of(f"http://{host}"), (scope.get("server") or [None])[0]
        if called is None or not (called[1] in self._names or called[1] == interface):
            return HTTPException(400, "This server does not go by that name. Start it with --public-url to add one.")
        own = {called, origin_of(f"https://{host}"), self._public_origin}
        # Another site's <img> or <audio> sends no Origin. It could not read the answer, but could set work going.
        embedded = headers.get("sec-fetch-site", "").endswith("-site") and headers.get("sec-fetch-dest") != "document"
        if embedded or ("origin" in headers and origin_of(headers["origin"]) not in own):
            return HTTPException(403, "Other sites may not call this server. Behind a proxy, give it --public-url.")
        return self._too_large() if length.isdecimal() and int(length) > self._most_body_bytes else None

    def _counting(self, receive: Receive) -> Receive:
        """A body that comes in chunks states no length, and is stopped once it passes the limit."""
        received = 0

        async def counted() -> Message:
            nonlocal received
            message = await receive()
            received += len(message.get("body", b""))
            if received > self._most_body_bytes:
                raise self._too_large()
            return message

        return counted

    def _too_large(self) -> HTTPException:
        detail = f"The request is too large. The limit is {self._most_body_bytes:,} bytes."
        return HTTPException(413, detail, {"Connection": "close"})  # or the server would read the rest
