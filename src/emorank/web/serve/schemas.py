"""What openapi.json says of bodies and answers. The keys of an answer depend on the model's attributes."""

from collections.abc import Sequence
from typing import Any

from fastapi import Response

Schema = dict[str, Any]

_BINARY = {"type": "string", "format": "binary"}


def _value(kind: str, meaning: str, optional: bool = False) -> Schema:
    return {"type": [kind, "null"] if optional else kind, "description": meaning}


def _list(items: Schema, meaning: str = "") -> Schema:
    return {"type": "array", "items": items, "description": meaning}


def _record(always: dict[str, Schema], **sometimes: Schema) -> Schema:
    return {"type": "object", "properties": always | sometimes, "required": list(always)}


class Schemas:
    def __init__(self, attributes: Sequence[str], emotions: Sequence[str], low: float, high: float) -> None:
        def each(meaning: str, optional: bool = False) -> dict[str, Schema]:
            return {attribute: _value("number", meaning, optional) for attribute in attributes}

        scale, name = f"From {low:g} to {high:g}", _value("string", "The name sent; null for a raw body.", True)
        start = {"file": name, "duration_s": _value("number", "As decoded.")}
        end = {
            "status": _value("string", "Whether speech was found.") | {"enum": ["ok", "no_speech", "too_short"]},
            "reason": _value("string", "Empty, unless the file is cut short."),
        }
        turn = {"file": name, "start_s": {"type": "number"}, "end_s": {"type": "number"}, **each(f"{scale}.")}
        channel = _value("integer", "Counted from 1, where channels are scored apart.")
        emotion = (
            {"emotion": _value("string", "The most probable, if emotions were requested.", True)} if emotions else {}
        )
        emotion |= {f"p_{name}": _value("number", "A probability. They sum to 1.", True) for name in emotions}
        found = {
            "file": _value("string", "As it was indexed."),
            "audio_url": _value("string", "The hit as WAV, relative to the app's address."),
        }
        hit = _record(
            turn | found,
            channel=channel,
            distance=_value("number", "From the point or the example, in the scale's units."),
            relative=_value("number", "From the group's mean, in its deviations."),
            **emotion,
        )
        self.score = _record(start | each(f"{scale}; null unless the status is `ok`.", True) | end, **emotion)
        self.timeline = _record(
            start | {"segments": _list(_record(turn, channel=channel, **emotion), "The turns, in order.")} | end,
            peaks=_list({"type": "number"}, "The highest magnitude in equal stretches, if asked for."),
            **each(f"{scale}, for the whole recording, unless channels are apart.", True),
            **emotion,
        )
        self.comparison = _record({"a": name, "b": name, "p_a_higher": _record(each("From 0 to 1."))})
        self.hits = _record({"hits": _list(hit, "In order. Each also has its file's metadata.")})
        self.grid = _record(
            {
                "segments": _value("integer", "All that meet the conditions."),
                "counts": _list(_list({"type": "integer"}), "`counts[y][x]`, from the low end of the scale."),
            }
        )
        counts = {key: {"type": "integer"} for key in ("files", "segments")}
        columns = _list({"type": "string"}, "The columns that manifests gave it.")
        self.archive = _record(counts | {"duration_s": {"type": "number"}, "metadata": columns})
        limits = {
            "bytes": _value("integer", "Of a request's body."),
            "duration_s": _value("number", "Of a recording."),
            "hits": _value("integer", "Of a search."),
            "clips": _value("integer", "Of an export."),
        }
        self.model = _record(
            {
                "name": {"type": "string"},
                "fingerprint": _value("string", "It changes whenever the scores would."),
                "attributes": _list({"type": "string"}),
                "emotions": _list({"type": "string"}, "The named emotions; empty if the model has no emotion head."),
                "scale": _list({"type": "number"}, "The lowest and the highest score."),
                "percentiles": _value("boolean", "Whether scores are percentiles, for want of a rating scale."),
                "archive": _value("boolean", "Whether there is an archive to search."),
                "limits": _record(limits),
            }
        )
        self.health = _record(
            {
                "status": {"type": "string", "enum": ["ok"]},
                "requests": _value("integer", "Uploads that are arriving, waiting or being scored."),
                "capacity": _value("integer", "Beyond this many, the answer is 503."),
            }
        )


def described(
    summary: str, curl: str, answer: Schema | None, others: Sequence[str] = (), files: Sequence[str] = ()
) -> dict[str, Any]:
    """A route's keywords. `curl` is the options of an example, and `others` the media types besides JSON."""
    content: Schema = {"application/json": {"schema": answer}} if answer else {}
    content |= {kind: {} for kind in others}
    refusal = {"application/json": {"schema": _record({"detail": _value("string", "The cause and the remedy.")})}}
    responses = {
        200: {"description": "Done.", "content": content},
        "4XX": {"description": "Refused.", "content": refusal},
        503: {"description": "Busy. Try again after `Retry-After` seconds.", "content": refusal},
    }
    bodies = {"multipart/form-data": {"schema": _record(dict.fromkeys(files, _BINARY))}}
    bodies |= {"application/octet-stream": {"schema": _BINARY}} if len(files) == 1 else {}
    body = {"requestBody": {"required": True, "content": bodies}} if files else {}
    extra = {"x-curl": curl, **body}
    return {"summary": summary, "responses": responses, "response_class": Response, "openapi_extra": extra}
