"""The pages and the API of a listening test."""

from dataclasses import asdict
from typing import Any

from fastapi import APIRouter, Depends, FastAPI, Request, Response
from pydantic import BaseModel, StrictBool, StrictInt, StrictStr

import emorank
from emorank.progress import log
from emorank.web.address import Address
from emorank.web.app import new_app, refusal
from emorank.web.tokens import Bearer, requires

_MOST_BODY_BYTES = 16_384
_PAGES = {"/": "collect/rater.html", "/organiser": "collect/organiser.html"}


class _Joining(BaseModel):
    label: str = ""


class _Answering(BaseModel):
    answer: dict[str, StrictInt | StrictStr] | None


class _Excluding(BaseModel):
    excluded: StrictBool


def collect_app(study: emorank.Study, address: Address, organiser_token: str) -> FastAPI:
    """The pages hold nothing of the study, and every call for it needs a token."""
    study.check_writable()
    app = new_app("emorank collect", address, _PAGES, _MOST_BODY_BYTES)
    app.include_router(_rater_routes(study), prefix="/api")
    message = "This page needs the organiser's link, which emorank collect prints anew each time that it starts."
    only_organiser = [Depends(requires(organiser_token, message))]
    app.include_router(_organiser_routes(study, address), prefix="/api/organiser", dependencies=only_organiser)
    app.add_exception_handler(emorank.EmorankError, _explain)
    return app


def invitation_link(study: emorank.Study, address: Address) -> str:
    return f"{address.url}#join={study.invitation}"


def organiser_link(token: str, address: Address) -> str:
    return f"{address.url}organiser#token={token}"


def _rater_routes(study: emorank.Study) -> APIRouter:
    routes, options = APIRouter(), study.options
    shown = {
        "title": options.title,
        "consent": options.consent,
        "ask_id": options.ask_id,
        "task": options.task,
        "choices": options.choices,
        "questions": [{**asdict(question), "labels": list(question.labels)} for question in options.questions],
    }

    @routes.get("/invitation")
    def invitation(token: Bearer) -> dict[str, Any]:
        study.check_invitation(token)
        return {"study": shown}

    @routes.post("/raters")
    def join(token: Bearer, joining: _Joining) -> dict[str, Any]:
        return {"token": study.join(token, joining.label)}

    @routes.get("/me")
    def me(token: Bearer) -> dict[str, Any]:
        return {"study": shown, "step": asdict(study.step(token))}

    @routes.delete("/me", status_code=204)
    def withdraw(token: Bearer) -> None:
        study.erase(study.step(token).rater)

    @routes.get("/trials/{trial}/audio/{side}")
    def listen(token: Bearer, trial: int, side: int) -> Response:
        return Response(study.listen(token, trial, side), media_type="audio/wav")

    @routes.put("/trials/{trial}")
    def answer(token: Bearer, trial: int, answering: _Answering) -> dict[str, Any]:
        return asdict(study.answer(token, trial, answering.answer))

    return routes


def _organiser_routes(study: emorank.Study, address: Address) -> APIRouter:
    routes, options = APIRouter(), study.options

    @routes.get("/report")
    def report() -> dict[str, Any]:
        return study.report().to_dict() | {
            "title": options.title,
            "task": options.task,
            "ask_id": options.ask_id,
            "raters_per_clip": options.raters_per_clip,
            "simulated": options.simulated,
            "invitation": invitation_link(study, address),
            "only_here": address.is_private,
            "completion_code": study.completion_code,
            "left_out": study.left_out,
        }

    @routes.get("/export")
    def export() -> Response:
        return Response(study.export(), media_type="text/csv")

    @routes.post("/invitation", status_code=204)
    def renew_invitation() -> None:
        study.renew_invitation()

    @routes.patch("/raters/{name}", status_code=204)
    def exclude(name: str, excluding: _Excluding) -> None:
        study.exclude(name, excluding.excluded)

    @routes.delete("/raters/{name}", status_code=204)
    def erase(name: str) -> None:
        study.erase(name)

    return routes


async def _explain(request: Request, error: Exception) -> Response:
    if isinstance(error, emorank.Refused):
        return refusal(401 if isinstance(error, emorank.UnknownToken) else 409, str(error))
    if isinstance(error, emorank.UsageError) and request.url.path.startswith("/api/organiser/"):
        return refusal(404, str(error))
    log.error("Error: %s", error)  # it may name files, and so is not for raters
    return refusal(503, "The study cannot be read or saved at the moment. The server's log says why.")
