"""A picture of one recording's scores over time."""

from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from emorank.errors import check_choice
from emorank.files import PathLike, replacing
from emorank.model.scorer import Model
from emorank.model.scores import Segment
from emorank.model.timeline import Timeline
from emorank.outputs import check_replaceable
from emorank.tables import printable

_CROWDED = 150  # segments, beyond which a trend line is drawn through them


def plot_timeline(timeline: Timeline, model: Model, path: PathLike) -> None:
    """Draw a panel for each attribute, and save it as PNG, SVG or PDF, by the ending of `path`."""
    form = check_choice("ending for a plot", Path(path).suffix[1:], ("png", "svg", "pdf"))
    check_replaceable(Path(path), "plot")
    duration_s = timeline.duration_s or 1
    unit, unit_s = ("seconds", 1) if duration_s < 300 else ("minutes", 60) if duration_s < 3 * 3600 else ("hours", 3600)
    scored = [segment for segment in timeline if segment.status == "ok"]
    channels = sorted({segment.channel or 0 for segment in scored})

    figure = Figure((11, 0.8 + 1.7 * len(model.attributes)), layout="constrained")
    panels = figure.subplots(len(model.attributes), sharex=True, squeeze=False)[:, 0]
    for attribute, axes in zip(model.attributes, panels, strict=True):
        for number, channel in enumerate(channels):
            own = [segment for segment in scored if (segment.channel or 0) == channel]
            _draw(axes, own, attribute, unit_s, f"C{number}", f"channel {channel}")
        low, high = (model.scale.low, model.scale.high) if model.scale else (0, 100)
        axes.set(xlim=(0, duration_s / unit_s), ylim=(low, high))
        axes.set_ylabel(attribute, parse_math=False)
        axes.axhline((low + high) / 2, color="0.8", linewidth=0.8, zorder=0)
        axes.spines[["top", "right"]].set_visible(False)
    panels[0].set_title(printable(Path(timeline.file or "").name), loc="left", parse_math=False)
    panels[-1].set_xlabel(unit)
    if len(channels) > 1:
        figure.legend(*panels[0].get_legend_handles_labels(), loc="upper right", ncols=len(channels), frameon=False)
    with replacing(Path(path)) as scratch:
        figure.savefig(scratch, format=form, dpi=130)


def _draw(axes: Axes, segments: list[Segment], attribute: str, unit_s: int, colour: str, label: str) -> None:
    starts, ends, scores = np.array([(s.start_s / unit_s, s.end_s / unit_s, s[attribute]) for s in segments]).T
    crowded = len(segments) > _CROWDED
    axes.hlines(scores, starts, ends, colour, linewidth=3, label=label, alpha=0.35 if crowded else 1, capstyle="round")
    if crowded:
        parts = np.array_split(np.c_[(starts + ends) / 2, scores], min(_CROWDED, len(segments) // 10))
        axes.plot(*np.array([np.median(part, axis=0) for part in parts]).T, colour, linewidth=1.5)
