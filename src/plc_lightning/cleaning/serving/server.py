"""Serve a sitting on loopback. Any web page can send requests there, so each must prove itself."""

import asyncio
import logging
import secrets
import socket
from pathlib import Path
from typing import Annotated, Literal

import numpy as np
from aiohttp import web
from aiohttp.typedefs import Handler
from pydantic import AfterValidator, TypeAdapter

from plc_lightning.cleaning.folder.files import claimed
from plc_lightning.cleaning.folder.findings_file import decision_of
from plc_lightning.cleaning.review.page import MAX_ROWS, review_page
from plc_lightning.cleaning.review.page_data import round_data
from plc_lightning.cleaning.rows.classes import Classes
from plc_lightning.cleaning.rows.summary import summarise
from plc_lightning.cleaning.serving.sitting import Sitting
from plc_lightning.cleaning.terminal import tell_outcome
from plc_lightning.data.files.evidence.decisions import read_time
from plc_lightning.data.files.formulas import escape
from plc_lightning.errors import InputError, require

log = logging.getLogger(__name__)

#: Enough for one decision on every row of the page.
MAX_REQUEST_BYTES = 400 * MAX_ROWS
_Time = Annotated[str, AfterValidator(read_time)]
_Names = Annotated[list[str], AfterValidator(lambda names: sorted(map(escape, names)))]
_SENT = TypeAdapter(
    list[
        tuple[int, Literal["drop", "clear"] | _Names, Literal["yes", "shown", "no"], str, _Time, list[_Time]]
    ]
)
_HEADERS = {"Cache-Control": "no-store", "Referrer-Policy": "same-origin", "X-Frame-Options": "DENY"}


def serve(folder: Path) -> None:
    """Until Ctrl-C. The folder then has all that was decided, and what the model made of it."""
    with claimed(folder), socket.create_server(("127.0.0.1", 0)) as listener:
        sitting, port, secret = Sitting(folder), listener.getsockname()[1], secrets.token_urlsafe(24)
        require(
            len(sitting.latest[1].changed) <= MAX_ROWS,
            f"--review serves at most {MAX_ROWS:,} rows. Open review.html, which holds the most needed ones.",
        )
        log.info(f"\nOpen http://127.0.0.1:{port}/{secret}/\nEach decision is saved at once. Ctrl-C stops.")
        web.run_app(
            _application(sitting, port, secret),
            sock=listener,
            print=None,
            access_log=None,
            shutdown_timeout=5,
        )
        log.info("\nLearning from the last decisions.")
        sitting.close()
    tell_outcome(sitting.latest[1], summarise(sitting.latest[1]), folder)


def _application(sitting: Sitting, port: int, secret: str) -> web.Application:
    hosts = [f"127.0.0.1:{port}", f"localhost:{port}"]

    @web.middleware
    async def guard(request: web.Request, handler: Handler) -> web.StreamResponse:
        origin, shown = (
            f"http://{request.host}",
            request.match_info.get("secret", "").encode(errors="replace"),
        )
        is_own = request.host in hosts and request.headers.get("Origin", origin) == origin
        if not (is_own and secrets.compare_digest(shown, secret.encode())):
            raise web.HTTPForbidden(text="Open the address that plc-clean --review printed.")
        response = await handler(request)
        response.headers.update(_HEADERS)
        return response

    async def page(_: web.Request) -> web.Response:
        number, outcome = sitting.latest
        text = await asyncio.to_thread(lambda: "".join(review_page(outcome, number)))
        return web.Response(
            body=text.encode(errors="backslashreplace"), content_type="text/html", charset="utf-8"
        )

    async def later_round(request: web.Request) -> web.Response:
        number, outcome = sitting.latest
        if str(number) == request.match_info["known"]:
            return web.Response(status=204)
        found = await asyncio.to_thread(round_data, outcome, np.arange(len(outcome.changed)))
        return web.json_response(found | {"round": number})

    async def decisions(request: web.Request) -> web.Response:
        try:
            sent = [decision_of(*each) for each in _SENT.validate_json(await request.read())]
            if isinstance(sitting.latest[1].findings.labels, Classes):
                require(
                    all(len(each.check) == 1 for each in sent if isinstance(each.check, tuple)),
                    "A row has one class.",
                )
            sitting.take(sent)
        except (InputError, ValueError, OSError) as error:
            return web.Response(status=500 if isinstance(error, OSError) else 400, text=str(error))
        return web.Response(status=204)

    application = web.Application(middlewares=[guard], client_max_size=MAX_REQUEST_BYTES)
    application.add_routes(
        [
            web.get("/{secret}/", page),
            web.get("/{secret}/round/{known}", later_round),
            web.post("/{secret}/decisions", decisions),
        ]
    )
    return application
