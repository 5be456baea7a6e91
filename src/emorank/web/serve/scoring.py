"""The calls that take audio: score, timeline and compare."""

from dataclasses import replace
from functools import partial
from typing import Annotated, Any

from fastapi import APIRouter, Query, Request, Response
from fastapi.responses import JSONResponse, PlainTextResponse

import emorank
from emorank.web.serve.asking import AskedScore, AskedTimeline
from emorank.web.serve.listener import Listener, score_of, sure_score_of
from emorank.web.serve.schemas import Schemas, described
from emorank.web.serve.tabular import as_csv, as_records, round_cells, rounded
from emorank.web.serve.uploads import Upload

_PEAKS_PER_S, _FEW_PEAKS = 20, 800  # any finer would draw the waves themselves, and not their outline


def scoring_routes(listener: Listener, schemas: Schemas) -> APIRouter:
    routes = APIRouter(tags=["Scoring"])

    @routes.post("/score", **described("Score a recording", "-F file=@call.mp3", schemas.score, files=["file"]))
    async def score(request: Request, asked: Annotated[AskedScore, Query()]) -> Response:
        """One score for each attribute, from all the speech in an audio or video file."""
        return await listener.hear(request, partial(_score, asked=asked))

    about = described(
        "Score each turn", "-F file=@call.mp3", schemas.timeline, ["text/csv", "text/vtt", "text/plain"], ["file"]
    )

    @routes.post("/timeline", **about)
    async def timeline(request: Request, asked: Annotated[AskedTimeline, Query()]) -> Response:
        """The recording is cut at its pauses into turns of speech."""
        return await listener.hear(request, partial(_timeline, asked=asked), channels=asked.channels)

    about = described(
        "Compare two recordings", "-F a=@first.mp3 -F b=@second.mp3", schemas.comparison, files=["a", "b"]
    )

    @routes.post("/compare", **about)
    async def compare(request: Request) -> Response:
        """For each attribute, the probability that listeners would rate `a` above `b`."""
        return await listener.hear(request, _compare, count=2)

    return routes


def _score(model: emorank.Model, upload: Upload, asked: AskedScore) -> Response:
    if asked.emotions:
        model.get_emotion_columns()  # refuse a model without an emotion head by its name, before any scoring
    score = score_of(model, upload)
    intervals = round_cells(model.intervals(score)) if asked.intervals else {}
    return JSONResponse(_outcome(upload, score, _get_cells(score, asked.emotions) | intervals))


def _get_cells(score: emorank.Score, emotions: bool) -> dict[str, str | float | None]:
    return round_cells({**score.values, **(score.get_emotion_cells() if emotions else {})})


def _timeline(model: emorank.Model, upload: Upload, asked: AskedTimeline) -> Response:
    recording, extra = upload.recording, ["channel"] * asked.channels
    extra += model.get_emotion_columns() if asked.emotions else []
    timeline = model.timeline(recording.samples, recording.sample_rate, channels=asked.channels, channel_axis=-1)
    segments = [replace(segment, file=upload.name) for segment in timeline]
    if asked.emotions:
        segments = [segment.add_emotion_labels(probabilities=asked.format in ("json", "csv")) for segment in segments]
    if asked.format == "csv":
        return as_csv(segments, model.attributes, extra)
    if asked.format == "vtt":
        return Response("".join(emorank.webvtt(segments)), media_type="text/vtt")
    if asked.format == "audacity":
        return PlainTextResponse("".join(emorank.audacity_labels(segments)))
    found: dict[str, Any] = {"segments": as_records(segments, model.attributes, extra)}
    if asked.peaks:
        count = min(asked.peaks, max(round(_PEAKS_PER_S * (timeline.duration_s or 0)), _FEW_PEAKS))
        found["peaks"] = list(map(rounded, recording.peaks(count).tolist()))
    if asked.channels:
        return JSONResponse(_outcome(upload, timeline, found))
    if timeline.overall is None:
        overall = score_of(model, upload)
    else:
        overall = emorank.Score(None, None, timeline.overall, timeline.status, "", timeline.overall_emotions or {})
    return JSONResponse(_outcome(upload, timeline, _get_cells(overall, asked.emotions) | found))


def _compare(model: emorank.Model, first: Upload, second: Upload) -> Response:
    try:
        found = model.compare(first.recording.samples, second.recording.samples, first.recording.sample_rate)
    except emorank.InputError:
        for upload in (first, second):  # the library cannot name the one that has no speech
            sure_score_of(model, upload)
        raise
    higher = {attribute: rounded(probability) for attribute, probability in found.items()}
    return JSONResponse({"a": first.name, "b": second.name, "p_a_higher": higher})


def _outcome(upload: Upload, result: emorank.Score | emorank.Timeline, found: dict[str, Any]) -> dict[str, Any]:
    ending = {"status": result.status.value, "reason": upload.recording.reason}
    return {"file": upload.name, "duration_s": rounded(result.duration_s), **found, **ending}
