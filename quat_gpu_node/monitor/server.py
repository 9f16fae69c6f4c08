"""The live page's server. A page asks for each update, so nothing piles up for a slow or vanished one."""

from __future__ import annotations

import asyncio
import errno
import ipaddress
import logging
import socket
import threading
from collections.abc import Callable, Collection
from contextlib import suppress

from aiohttp import web
from aiohttp.typedefs import Handler

from quat_gpu_node.errors import OutputError
from quat_gpu_node.monitor.board import Board, Wanted
from quat_gpu_node.monitor.document import document
from quat_gpu_node.monitor.evidence import ROW_TYPES

MOST_STREAMS_SHOWN = 6
"""As in page/view.js."""
_HEADERS = {
    "Cache-Control": "no-store",
    # The rest of the policy is in the document, so that a report has it too.
    "Content-Security-Policy": "frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


def serve(
    board: Board,
    stop: threading.Event,
    *,
    host: str,
    port: int,
    names: Collection[str] = (),
    announce: Callable[[str], None],
) -> None:
    """Serve until `stop` is set. `announce` gets the URL; `names` are further host names to answer to."""
    with _listener(host, port) as listener:
        address, port = listener.getsockname()[:2]
        own_name = socket.gethostname()
        known = {"localhost", host, *names}
        if not ipaddress.ip_address(address).is_loopback:
            known |= {own_name, f"{own_name}.local"}
        shown = (
            own_name if ipaddress.ip_address(address).is_unspecified else f"[{host}]" if ":" in host else host
        )
        application = _application(board, {name.lower() for name in known})
        asyncio.run(_run(application, listener, stop, lambda: announce(f"http://{shown}:{port}/")))


def _listener(host: str, port: int) -> socket.socket:
    try:
        # To the socket library an empty host means every address, which nobody should get by a slip.
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        return socket.create_server((host or "127.0.0.1", port), family=family)
    except (OSError, OverflowError) as error:
        taken = getattr(error, "errno", None) == errno.EADDRINUSE
        reason = "it is in use; choose another with --port" if taken else str(error).partition(" (while")[0]
        raise OutputError(f"cannot listen on {host} port {port}: {reason}") from None


async def _run(
    application: web.Application, listener: socket.socket, stop: threading.Event, started: Callable[[], None]
) -> None:
    # A browser that leaves in mid-answer is not an error.
    logging.getLogger("aiohttp.server").addFilter(
        lambda record: not (record.exc_info and isinstance(record.exc_info[1], ConnectionError))
    )
    runner = web.AppRunner(application, access_log=None, keepalive_timeout=30)
    await runner.setup()
    try:
        await web.SockSite(runner, listener).start()
        started()
        while not stop.is_set():
            await asyncio.sleep(0.1)
    finally:
        # aiohttp's own limit on this wait is set in different places before and after 3.9.
        with suppress(asyncio.TimeoutError):
            await asyncio.wait_for(runner.cleanup(), 0.5)


def _application(board: Board, names: Collection[str]) -> web.Application:
    html = document()

    @web.middleware
    async def guard(request: web.Request, handler: Handler) -> web.StreamResponse:
        if not _is_ours(request, names):
            raise web.HTTPForbidden(
                text="Refused: the request came from another site, or used an unknown host name. "
                "To allow a name, start the monitor with --allow-host.\n"
            )
        response = await handler(request)
        response.headers.update(_HEADERS)
        return response

    async def page(_: web.Request) -> web.Response:
        return web.Response(text=html, content_type="text/html")

    async def scene(request: web.Request) -> web.Response:
        """The query is a `Wanted`, as `run=…&0=1200&3=0&chosen=0&vectors=900&events=1`."""
        try:
            numbers = {key: int(value) for key, value in request.query.items() if key != "run"}
        except ValueError:
            raise web.HTTPBadRequest(text="Streams and rows are numbers.\n") from None
        rows = [(int(key), first) for key, first in numbers.items() if key.isdecimal()][:MOST_STREAMS_SHOWN]
        evidence = {name: numbers[name] for name in ROW_TYPES if name in numbers}
        wanted = Wanted(dict(rows), numbers.get("chosen"), evidence, "events" in numbers)
        found = board.scene(wanted if request.query.get("run") == board.run else None)
        return web.Response(text=found.to_json(), content_type="application/json")

    application = web.Application(middlewares=[guard])
    application.add_routes([web.get("/", page), web.get("/scene", scene)])
    return application


def _is_ours(request: web.Request, names: Collection[str]) -> bool:
    """Another site can point a name of its own at this machine, but cannot make an address its origin."""
    authority = request.headers.get("Host", "").lower()
    if request.headers.get("Origin", f"//{authority}").lower().partition("//")[2] != authority:
        return False
    if request.path != "/" and request.headers.get("Sec-Fetch-Site", "none") not in ("none", "same-origin"):
        return False
    name = authority[1:].partition("]")[0] if authority.startswith("[") else authority.partition(":")[0]
    try:
        ipaddress.ip_address(name)
    except ValueError:
        return name in names
    return True
