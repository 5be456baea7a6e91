"""An evaluation as one HTML page that needs no other file."""

from base64 import b64encode
from html import escape
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from emorank.evaluation.plots import ACCENT, INK, MUTED, panels, rendered
from emorank.evaluation.result import Evaluation
from emorank.files import PathLike, write_text
from emorank.outputs import check_replaceable
from emorank.tables import Table, figure

_MOST_PLOTTED_GROUPS = 40
_STYLE = """
body { font: 16px/1.5 system-ui, sans-serif; color: #1c2330; max-width: 62rem; margin: 2rem auto; padding: 0 1rem }
h1 { margin-bottom: 0; overflow-wrap: anywhere } h2 { font-size: 1.15rem; margin: 2.2rem 0 .5rem }
img { max-width: 100%; margin-top: 1rem } .scroll { overflow-x: auto } .caption, dd { color: #555e6d }
table { border-collapse: collapse; font-variant-numeric: tabular-nums; white-space: nowrap }
th, td { padding: .3rem .9rem; text-align: left; border-bottom: 1px solid #dde1e7 } .figure { text-align: right }
.warning { background: #fff4e5; border-left: 4px solid #d9730d; padding: .5rem 1rem }
dt { font-weight: 600 } dd { margin: 0 0 .5rem } .caption { overflow-wrap: anywhere }
@media (max-width: 40rem) { h1 { font-size: 1.5rem } table { font-size: .85rem } th, td { padding: .3rem .45rem } }
"""
_TERMS = {
    "CCC": "Lin's concordance of scores with the mean rating: 1 only if they are equal, 0 if unrelated.",
    "tau": "Kendall's tau-b: the share of pairs of clips put in the listeners' order, less the share reversed.",
    "top and bottom 10%": "How much of the model's extreme tenth is in the listeners'. Chance gives 0.10.",
    "One rater": "Each rater against the mean of the others, beside the model against those same means.",
}
_JUDGED_TERMS = {"tau": "The share of judged pairs put in the listeners' order, less the share reversed."}


def write_report(result: Evaluation, path: PathLike) -> None:
    """Write tables, plots and the caveats that go with them."""
    overall, *others = result.tables()
    grouped = len(others) - len(result.groups)  # the tables by group come last
    terms = _TERMS if result.scale else _JUDGED_TERMS
    body = [
        f"<h1>Evaluation of {escape(Path(result.model).name)}</h1>",
        f'<p class="caption">On {result.clips:,} clips of {escape(Path(result.ratings).name)}</p>',
        *(f'<p class="warning">Warning: {escape(warning)}</p>' for warning in result.warnings),
        overall.html(),
        f"<ul>{''.join(f'<li>{escape(note)}</li>' for note in result.footnotes())}</ul>",
        _image(_scatter(result), "Scores against mean ratings") if result.scale else "",
        *(table.html() for table in others[:grouped]),
        *(_group(result, column, table) for column, table in zip(result.groups, others[grouped:], strict=True)),
        "<h2>Terms</h2><dl>"
        + "".join(f"<dt>{term}</dt><dd>{meaning}</dd>" for term, meaning in terms.items())
        + "</dl>",
    ]
    head = (
        '<meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">'
        f"<title>emorank: {escape(Path(result.model).name)}</title><style>{_STYLE}</style>"
    )
    page = "\n".join(["<!doctype html>", f'<html lang="en"><head>{head}</head><body>', *body, "</body></html>\n"])
    check_replaceable(Path(path), "report")
    write_text(Path(path), page)


def _group(result: Evaluation, column: str, table: Table) -> str:
    plotted = len(result.groups[column]) <= _MOST_PLOTTED_GROUPS
    return table.html() + (_image(_by_group(result, column), f"Tau by {column}") if plotted else "")


def _image(plot: Figure, description: str) -> str:
    return f'<img alt="{escape(description)}" src="data:image/png;base64,{b64encode(rendered(plot)).decode()}">'


def _scatter(result: Evaluation) -> Figure:
    with panels(1, len(result.points)) as (plot, axes):
        for axis, (name, points) in zip(axes[0], result.points.items(), strict=True):
            found = result.attributes[name]
            opacity = float(np.clip(12 / np.sqrt(len(points) + 1), 0.05, 0.7))
            axis.scatter(*points.T, s=10, color=INK, alpha=opacity, linewidths=0)
            if found["ccc"] is not None:  # the diagonal also stretches every panel to the whole scale
                axis.plot(result.scale, result.scale, color=MUTED, linewidth=1, linestyle="--")
                axis.locator_params(nbins=7, steps=[1, 2, 5, 10])
            title = f"{name}: CCC {figure(found['ccc'])}, tau {figure(found['tau'])}"
            axis.set(title=title, xlabel="mean rating", ylabel="score")
    return plot


def _by_group(result: Evaluation, column: str) -> Figure:
    groups = result.groups[column]
    with panels(1, len(result.attributes), height=1.1 + 0.25 * len(groups)) as (plot, axes):
        for axis, (name, overall) in zip(axes[0], result.attributes.items(), strict=True):
            axis.sharex(axes[0, 0])
            for row, found in enumerate(group[name] for group in groups.values()):
                axis.plot(found.get("tau_interval") or [np.nan] * 2, [row, row], color=INK)
                axis.plot(np.array(found["tau"], float), row, "o", color=INK)
            axis.axvline(np.array(overall["tau"], float).item(), color=ACCENT, linewidth=1, linestyle="--")
            axis.set_yticks(range(len(groups)), list(groups))
            axis.set(title=f"{name} by {column}", xlabel="tau (dashed: all clips)", ylim=(len(groups) - 0.5, -0.5))
    return plot
