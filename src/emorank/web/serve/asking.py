"""The options that a URL's parameters may give. `Query.like` is a path on the server, and so is not among them."""

from collections.abc import Mapping
from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field

import emorank
from emorank.web.serve.limits import MOST_CLIPS, MOST_CONDITIONS, MOST_HITS, MOST_PEAKS

_FARTHEST = 1e9


class Options(BaseModel):
    model_config = ConfigDict(extra="forbid")  # a misspelt option must not pass for none


class EmotionOptions(Options):
    emotions: bool = Field(False, description="Add `emotion`, and each one's probability as `p_angry` and so on.")


class AskedScore(EmotionOptions):
    intervals: bool = Field(False, description="Add 90% intervals, as `arousal_low` and so on.")


class AskedTimeline(EmotionOptions):
    channels: bool = Field(False, description="Score each channel by itself, as for a call's sides.")
    peaks: int = Field(0, ge=0, le=MOST_PEAKS, description="The most points of the waveform to give in JSON.")
    format: Literal["json", "csv", "vtt", "audacity"] = Field(
        "json", description="Also subtitles, or Audacity's labels."
    )


class Filtered(Options):
    where: Annotated[list[str], Field(max_length=MOST_CONDITIONS)] = Field(
        [], description="A condition, such as `arousal>5`, `valence<p10`, `duration_s=2:8` or `speaker=ann`."
    )


class Mapped(Filtered):
    x: str = Field(description="The attribute along each row.")
    y: str | None = Field(None, description="The attribute from row to row. Without it there is one row.")
    steps: int = Field(60, description="Equal steps of the scale, up to 200.")


class Asked(Filtered, EmotionOptions):
    by: str | None = Field(None, description="The attribute to take the highest of.")
    lowest: bool = Field(False, description="The lowest instead.")
    relative_to: str | None = Field(None, description="High or low for that speaker, file or other group.")
    near: str | None = Field(None, description="The nearest to a point, such as `arousal=6,valence=2`.")
    spread: bool = Field(False, description="A sample spread evenly over the range of `by`, or of all attributes.")
    seed: int = Field(0, ge=0, lt=10**12, description="For that sample.")
    top: int = Field(20, ge=1, le=MOST_HITS, description="How many hits, in all or for each group.")
    within: str | None = Field(None, description="Rank each speaker, file or other group by itself.")
    per_file: int | None = Field(None, ge=1, le=MOST_HITS, description="The most hits from one file.")

    def query(self, limit: int, like: Mapping[str, float] | None = None) -> emorank.Query:
        """`like` is the scores of an example."""
        if like and (self.by or self.near or self.spread):
            raise emorank.UsageError("The recording gives the order. Leave out by, near and spread.")
        options = self.model_dump(include=set(Asked.model_fields) - {"near"})
        return emorank.Query(near=like or (_point(self.near) if self.near else None), limit=limit, **options)


class AskedTable(Asked):
    format: Literal["json", "csv"] = Field("json", description="CSV has the columns of `emorank search`.")


class AskedClips(Asked):
    top: int = Field(20, ge=1, le=MOST_CLIPS, description="How many clips, in all or for each group.")


def _point(text: str) -> dict[str, float]:
    point = emorank.Query.point(text)
    if not all(abs(value) < _FARTHEST for value in point.values()):
        raise emorank.UsageError("near takes numbers on the model's scale.")
    return point
