"""The application of `emorank serve`: its pages, its token, and its calls."""

import re
from importlib.metadata import version
from pathlib import PurePath

from fastapi import APIRouter, Depends, FastAPI, Request, Response
from fastapi.responses import JSONResponse
from starlette.requests import ClientDisconnect

import emorank
from emorank.progress import log
from emorank.web.address import Address
from emorank.web.app import new_app, refusal
from emorank.web.serve.limits import MOST_CLIPS, MOST_HITS, Limits
from emorank.web.serve.listener import Listener
from emorank.web.serve.schemas import Schemas, described
from emorank.web.serve.scoring import scoring_routes
from emorank.web.serve.searching import searching_routes
from emorank.web.tokens import requires

_PAGES = {"/": "serve/app.html", "/docs": "serve/docs.html"}
_NO_TOKEN = "This server needs its token. Send the header Authorization: Bearer TOKEN."
_NO_ARCHIVE = "This server has no archive. Start it with --archive DIR."
_ABOUT = """Send audio or video as a form's file or as the whole body, of up to {0.max_mb:g} MB and \
{0.max_minutes:g} minutes. Uploads are not kept.

A refusal is JSON with the cause in `detail`: 401 without the token, 413 beyond a limit, 422 for a wrong option or \
unreadable audio, and 503 with `Retry-After` when the queue is full."""


def serve_app(
    model: emorank.Model,
    address: Address,
    archive: emorank.Archive | None = None,
    token: str | None = None,
    limits: Limits | None = None,
) -> FastAPI:
    """With a token, every call under /api needs it. The pages and the health check hold no data, and do not."""
    if not (token or address.is_private):
        raise emorank.UsageError("A server that other computers can reach needs a token.")
    if archive:
        archive.check_model(model)
    limits = limits or Limits()
    listener, schemas = Listener(model, limits), Schemas(model.attributes, model.emotions, *_ends(model))
    app = new_app("emorank", address, _PAGES, limits.most_bytes, "/openapi.json")
    app.description, app.version, app.servers = _ABOUT.format(limits), version("emorank"), [{"url": "."}]
    app.router.generate_unique_id_function = lambda route: route.name
    searching = searching_routes(archive, listener, schemas) if archive else _routes_without_archive()
    for routes in (scoring_routes(listener, schemas), searching, _model_route(listener, schemas, bool(archive))):
        app.include_router(routes, prefix="/api", dependencies=[Depends(requires(token, _NO_TOKEN))] if token else [])

    @app.get("/health", tags=["Server"], **described("Check health", "", schemas.health))
    async def health() -> Response:
        """It answers once the model is loaded, and never waits for the queue."""
        return JSONResponse({"status": "ok", "requests": listener.lane.held, "capacity": listener.lane.places})

    for kind in (emorank.EmorankError, OSError, ClientDisconnect):
        app.add_exception_handler(kind, _explain)
    return app


def _ends(model: emorank.Model) -> tuple[float, float]:
    return (model.scale.low, model.scale.high) if model.scale else (0, 100)


def _model_route(listener: Listener, schemas: Schemas, has_archive: bool) -> APIRouter:
    routes, model, limits = APIRouter(tags=["Server"]), listener.model, listener.limits
    facts = {
        "name": PurePath(model.name).name,
        "fingerprint": model.stored.fingerprint,
        "attributes": model.attributes,
        "emotions": model.emotions,
        "scale": _ends(model),
        "percentiles": model.scale is None,
        "archive": has_archive,
        "limits": {"bytes": limits.most_bytes, "duration_s": limits.most_s, "hits": MOST_HITS, "clips": MOST_CLIPS},
    }

    @routes.get("/model", **described("Describe the model", "", schemas.model))
    async def describe_model() -> Response:
        """Its attributes and scale, and this server's limits."""
        return JSONResponse(facts)

    return routes


def _routes_without_archive() -> APIRouter:
    routes = APIRouter(include_in_schema=False)

    async def refuse() -> Response:
        return refusal(404, _NO_ARCHIVE)

    for path in ("/archive", "/search", "/map", "/clips", "/audio/{recording}"):
        routes.add_api_route(path, refuse, methods=["GET", "POST"])
    return routes


async def _explain(_: Request, error: Exception) -> Response:
    if isinstance(error, ClientDisconnect):
        return refusal(400, "The request was abandoned.")
    if isinstance(error, emorank.UsageError):
        return refusal(422, _as_parameters(str(error)))
    log.error("Error: %s", error)  # it may name the server's files, and so is not for callers
    return refusal(500, "The server cannot read or write its own files. Its log says why.")


def _as_parameters(message: str) -> str:
    """The library names a search's options as the command spells them."""
    options = r"--(by|lowest|near|spread|top|per-file|relative-to)\b"
    return re.sub(options, lambda found: found[1].replace("-", "_"), message.replace(", or --like", ", or an upload"))
