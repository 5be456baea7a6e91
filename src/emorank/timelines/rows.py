"""Segments as the rows of a table."""

from collections.abc import Iterable, Iterator, Sequence

from emorank.model.scores import Segment
from emorank.tables import Cell, spreadsheet_path, spreadsheet_text


def segment_rows(
    segments: Iterable[Segment], attributes: Sequence[str], extra: Sequence[str] = (), spreadsheet: bool = False
) -> tuple[list[str], Iterator[list[Cell]]]:
    """The header and rows: file, start_s, end_s, the attributes, then `extra`: channel, status or labels.

    For a `spreadsheet`, text that it would run as a formula is kept as text.
    """

    def cell(value: Cell) -> Cell:
        if isinstance(value, str):
            return spreadsheet_text(value) if spreadsheet else value
        return None if value is None else round(value, 4)

    def row(segment: Segment) -> list[Cell]:
        file = segment.file and (spreadsheet_path(segment.file) if spreadsheet else segment.file)
        others = {**segment.labels, "channel": segment.channel, "status": segment.status.value}
        numbers = (segment.start_s, segment.end_s, *map(segment.values.get, attributes))
        return [file, *map(cell, numbers), *(cell(others.get(name)) for name in extra)]

    return ["file", "start_s", "end_s", *attributes, *extra], map(row, segments)
