"""The application that every server starts from: guarded, with the static files and plain error messages."""

import mimetypes
from collections.abc import Mapping
from pathlib import Path

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse, JSONResponse
from fastapi.staticfiles import StaticFiles

from emorank.web.address import Address
from emorank.web.guard import Guard

STATIC = Path(__file__).with_name("static")


def new_app(
    title: str, address: Address, pages: Mapping[str, str], most_body_bytes: int, openapi_url: str | None = None
) -> FastAPI:
    """`pages` maps paths to files in the static folder. Every refusal is JSON with one sentence in `detail`."""
    # FastAPI's own documentation pages load scripts from other sites.
    app = FastAPI(title=title, docs_url=None, redoc_url=None, openapi_url=openapi_url, redirect_slashes=False)
    app.add_middleware(Guard, address=address, most_body_bytes=most_body_bytes)
    mimetypes.add_type("text/javascript", ".js")  # Windows' registry may say text/plain, which browsers will not run
    app.mount("/static", StaticFiles(directory=STATIC))
    for path, name in pages.items():
        _add_page(app, path, STATIC / name)

    @app.exception_handler(RequestValidationError)
    async def explain(_: Request, error: RequestValidationError) -> JSONResponse:
        first = error.errors()[0]
        return refusal(422, f"Wrong {ascii('.'.join(map(str, first['loc'])))[1:-1]}: {first['msg']}.")

    return app


def refusal(status: int, message: str) -> JSONResponse:
    return JSONResponse({"detail": message}, status)


def _add_page(app: FastAPI, path: str, file: Path) -> None:
    @app.get(path, include_in_schema=False)
    async def page() -> FileResponse:
        return FileResponse(file)
