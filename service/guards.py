"""What every request must pass before a byte of its body is read: host, origin, key, size and room."""

import asyncio
import hmac
import ipaddress
from collections.abc import Awaitable, Callable

from fastapi import Request
from starlette.datastructures import Headers, MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from keyplan.core.errors import InputError
from keyplan.service.problems import problem
from keyplan.service.refusals import Refusal
from keyplan.service.settings import MAX_JSON_BYTES, MAX_UPLOAD_BYTES, MIB, Settings

PLAN_ROUTES = ("/v1/plans", "/v1/grasps", "/v1/hand-grasps")
_POLICY = "default-src 'self'; base-uri 'none'; object-src 'none'; form-action 'none'; frame-ancestors 'none'"
CONSOLE_POLICY = f"{_POLICY}; img-src 'self' blob:; require-trusted-types-for 'script'"
_INLINE = "'self' 'unsafe-inline'"
DOCS_POLICY = f"{_POLICY}; img-src 'self' blob: data:; script-src {_INLINE}; style-src {_INLINE}"


def is_loopback(name: str) -> bool:
    try:
        return ipaddress.ip_address(name.strip("[]")).is_loopback
    except ValueError:
        return name.lower() == "localhost"


def is_upload(headers: Headers) -> bool:
    return headers.get("content-type", "").lower().startswith("multipart/form-data")


def _check_source(headers: Headers, keyed: bool) -> None:
    """Keeps web pages elsewhere from driving the server through a user's browser, by DNS rebinding too."""
    host = headers.get("host", "").lower()
    name, colon, port = host.rpartition(":")
    if not keyed and not is_loopback(name if colon and port.isdigit() else host):
        detail = "With no key, this server answers only as localhost. Set KEYPLAN_API_KEY to use another name."
        raise InputError("foreign_host", detail, 403)
    origin = headers.get("origin")
    if origin is not None and origin.lower() not in (f"http://{host}", f"https://{host}"):
        raise InputError("foreign_origin", "Pages from elsewhere may not call this server; use its console at /.", 403)


def _check_key(headers: Headers, key: str) -> None:
    scheme, _, given = headers.get("authorization", "").partition(" ")
    if scheme.lower() != "bearer" or not hmac.compare_digest(given.strip().encode("latin-1"), key.encode()):
        detail = "The key is missing or wrong. Send the server's KEYPLAN_API_KEY as `Authorization: Bearer KEY`."
        raise Refusal("unauthorized", detail, 401, headers={"WWW-Authenticate": "Bearer"})


def _bounded(headers: Headers, receive: Receive) -> Receive:
    """Refuses a body that is declared too long now, and one that proves too long as it arrives."""
    limit = MAX_UPLOAD_BYTES if is_upload(headers) else MAX_JSON_BYTES
    detail = f"The request is over {limit // MIB} MiB. Send less; files go as multipart/form-data, up to 64 MiB."
    too_large = InputError("too_large", detail, 413)
    if int(headers.get("content-length", "0")) > limit:
        raise too_large
    received = 0

    async def counted() -> Message:
        nonlocal received
        message = await receive()
        received += len(message.get("body", b""))
        if received > limit:
            raise too_large
        return message

    return counted


def _hardened(path: str, send: Send) -> Send:
    async def sent(message: Message) -> None:
        if message["type"] == "http.response.start":
            headers = MutableHeaders(scope=message)
            headers["Content-Security-Policy"] = DOCS_POLICY if path == "/docs" else CONSOLE_POLICY
            headers["Cross-Origin-Resource-Policy"] = "same-origin"
            headers["X-Content-Type-Options"] = "nosniff"
            headers["Cache-Control"] = "no-store" if path.startswith("/v1") else "no-cache"
        await send(message)

    return sent


class Guards:
    """ASGI middleware. `admit` refuses a request for which the service has no room."""

    def __init__(self, app: ASGIApp, settings: Settings, admit: Callable[[Request], Awaitable[None]]) -> None:
        self._app = app
        self._key = settings.api_key
        self._admit = admit
        self._turn = asyncio.Lock()

    async def _wait_turn(self) -> None:
        """Requests about plans advance one at a time, so that no burst keeps the loop from robots and probes."""
        async with self._turn:
            await asyncio.sleep(0)

    def _paced(self, receive: Receive) -> Receive:
        async def in_turn() -> Message:
            message = await receive()
            await self._wait_turn()
            return message

        return in_turn

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        request = Request(scope)
        send = _hardened(scope["path"], send)
        try:
            _check_source(request.headers, keyed=self._key is not None)
            if self._key is not None and scope["path"].startswith("/v1"):
                _check_key(request.headers, self._key.get_secret_value())
            receive = _bounded(request.headers, receive)
            if scope["path"].startswith(PLAN_ROUTES):
                await self._wait_turn()
                receive = self._paced(receive)
            await self._admit(request)
        except InputError as error:
            return await problem(error)(scope, receive, send)
        await self._app(scope, receive, send)
