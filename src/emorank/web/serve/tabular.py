"""Segments as JSON and as CSV, with the columns that the commands write."""

import csv
import io
from collections.abc import Mapping, Sequence
from typing import Any

from fastapi import Response

import emorank
from emorank.tables import spreadsheet_text


def as_records(
    segments: Sequence[emorank.Segment], attributes: Sequence[str], extra: Sequence[str]
) -> list[dict[str, Any]]:
    header, rows = emorank.segment_rows(segments, attributes, extra)
    return [dict(zip(header, row, strict=True)) for row in rows]


def as_csv(segments: Sequence[emorank.Segment], attributes: Sequence[str], extra: Sequence[str]) -> Response:
    header, rows = emorank.segment_rows(segments, attributes, extra, spreadsheet=True)
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows([map(spreadsheet_text, header), *rows])
    return Response(text.getvalue(), media_type="text/csv")


def round_cells(cells: Mapping[str, str | float | None]) -> dict[str, str | float | None]:
    return {name: cell if isinstance(cell, str) else rounded(cell) for name, cell in cells.items()}


def rounded(value: float | None) -> float | None:
    return None if value is None else round(value, 4)
