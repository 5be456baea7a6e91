"""The look that all plots share, and saving them without a display or any global state."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import matplotlib
from matplotlib.figure import Figure

INK, ACCENT, MUTED = "#1f5fa8", "#d9730d", "#6b7280"


@contextmanager
def panels(rows: int, columns: int, height: float = 3.1, width: float = 3.3) -> Iterator[tuple[Figure, Any]]:
    """A figure and its axes [rows, columns]. A `$` in a user's label stays text."""
    style: Any = {"text.parse_math": False, "font.size": 9, "axes.spines.top": False, "axes.spines.right": False}
    with matplotlib.rc_context(style):
        figure = Figure(figsize=(width * columns, height * rows), layout="constrained")
        yield figure, figure.subplots(rows, columns, squeeze=False)


def rendered(figure: Figure, form: str = "png") -> bytes:
    buffer = io.BytesIO()
    with matplotlib.rc_context({"pdf.fonttype": 42}):  # publishers refuse the default, Type 3
        figure.savefig(buffer, format=form, dpi=170)
    return buffer.getvalue()
