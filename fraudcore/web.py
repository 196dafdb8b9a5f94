"""Serves a few pages with aiohttp, on a thread of its own.

The thread matters: a worker's probes have to answer while its own event loop is stuck.
"""

import asyncio
import logging
import socket
import threading
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import partial
from urllib.parse import urlsplit

from aiohttp import web

from fraudcore.errors import SetupError
from fraudcore.loopback import is_loopback

log = logging.getLogger(__name__)

_HEADERS = {
    "Cache-Control": "no-store",
    "X-Content-Type-Options": "nosniff",
    "Content-Security-Policy": "default-src 'self'; img-src data:",
}


@dataclass(frozen=True)
class Reply:
    body: bytes
    content_type: str = "text/plain; charset=utf-8"
    status: int = 200
    headers: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Request:
    query: Mapping[str, str]
    headers: Sequence[tuple[str, str]]
    body: bytes

    def header_values(self, name: str) -> list[str]:
        return [value for key, value in self.headers if key.lower() == name.lower()]


@dataclass(frozen=True)
class Route:
    path: str
    answer: Callable[[Request], Reply]
    method: str = "GET"
    may_block: bool = False
    """If so, it is answered on another thread, and holds up no other request."""


Routes = Collection[Route]


@contextmanager
def serve(
    routes: Routes, address: str | None, default: str, names: Collection[str] | None = None
) -> Iterator[str]:
    """Yields its URL. A busy `default` gives way to a free port; a busy `address` is an error.

    A web site can point its own name at this host, and so read pages through a visitor's browser.
    So a server on loopback, or one with `names`, answers to no domain name but those.
    """
    host, port = _split(address or default)
    try:
        listener = _listen(host, port)
    except OSError as error:
        if address:
            cause = (error.strerror or "").partition(" (")[0]
            raise SetupError(
                f"Cannot listen on {address}: {cause}. Choose another --http."
            ) from None
        log.info("Port %d is busy; taking a free one.", port)
        listener = _listen(host, 0)
    if names is None and is_loopback(host):
        names = ()
    shown_host = f"[{host}]" if ":" in host else host
    with listener, _running(_application(routes, names), listener):
        yield f"http://{shown_host}:{listener.getsockname()[1]}"


def _split(address: str) -> tuple[str, int]:
    with suppress(ValueError):
        parts = urlsplit(f"//{address}")
        if parts.hostname and parts.port is not None:
            return parts.hostname, parts.port
    raise SetupError(f"--http takes HOST:PORT, such as 127.0.0.1:8080, not {address}.")


def _listen(host: str, port: int) -> socket.socket:
    if ":" not in host:
        return socket.create_server((host, port))
    return socket.create_server((host, port), family=socket.AF_INET6, dualstack_ipv6=host == "::")


def _application(routes: Routes, names: Collection[str] | None) -> web.Application:
    async def respond(route: Route, request: web.Request) -> web.Response:
        if names is not None and _is_other_domain(request.headers.get("Host", ""), names):
            reply = Reply(b"Use its IP address, or name it with --host-name.\n", status=403)
        else:
            asked = Request(
                dict(request.query), list(request.headers.items()), await request.read()
            )
            answer = partial(route.answer, asked)
            reply = await asyncio.to_thread(answer) if route.may_block else answer()
        headers = {**_HEADERS, **reply.headers, "Content-Type": reply.content_type}
        return web.Response(body=reply.body, status=reply.status, headers=headers)

    application = web.Application()
    application.add_routes(
        web.route(route.method, route.path, partial(respond, route)) for route in routes
    )
    return application


def _is_other_domain(host_header: str, names: Collection[str]) -> bool:
    host = host_header.partition(":")[0].lower()
    is_domain = "." in host and not host.replace(".", "").isdigit()
    return is_domain and host not in names


@contextmanager
def _running(application: web.Application, listener: socket.socket) -> Iterator[None]:
    loop = asyncio.new_event_loop()
    runner = web.AppRunner(application, access_log=None, keepalive_timeout=10, shutdown_timeout=1)
    loop.run_until_complete(runner.setup())
    loop.run_until_complete(web.SockSite(runner, listener).start())
    thread = threading.Thread(target=loop.run_forever, name="http", daemon=True)
    thread.start()
    try:
        yield
    finally:
        loop.call_soon_threadsafe(loop.stop)
        thread.join()
        loop.run_until_complete(runner.cleanup())
        loop.run_until_complete(loop.shutdown_default_executor())
        loop.close()
