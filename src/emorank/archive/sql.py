"""From a query to SQL. Users' text reaches it only as parameters and quoted names."""

import math
from collections.abc import Mapping, Sequence

from emorank.archive.conditions import Conditions
from emorank.archive.database import name, names
from emorank.archive.layout import Settings
from emorank.archive.query import MOST_HITS, Query
from emorank.errors import check_choice
from emorank.model.emotions import EMOTION_COLUMN

_TIES = "_entry, start_s, channel"  # the catalogue is in the order of the names
_MOST_LISTED = 1000


class Statement:
    """Writes one statement over the segments in `parts`, which is SQL. `parameters` fills up as it does."""

    def __init__(self, parts: str, settings: Settings, metadata: Sequence[str]) -> None:
        self.parts, self.attributes, self.metadata = parts, settings.attributes, metadata
        self._score_columns = settings.score_columns
        has_own_emotion = EMOTION_COLUMN in map(str.casefold, [*metadata, *self.attributes])
        self._emotions = [] if has_own_emotion else settings.emotions
        self._conditions = Conditions(self._score_columns, metadata, self._emotions)
        self.parameters = self._conditions.parameters

    def count(self, query: Query, target: Mapping[str, float] | None, roughly: bool) -> str | None:
        """How many hits there are, where they may be many. The catalogue alone gives it `roughly`, never too low."""
        group = self._group(query.within)
        if group == name("channel") or not (group or query.top is None):
            return None
        files = f"SELECT {group or 0} AS _group, segments FROM files"
        if not roughly:
            rows = self._ranked(query, target)[0]
            files = f"SELECT {group or 0} AS _group, count(*) AS segments FROM ({rows}) GROUP BY _entry, _group"
        hits = f"least(sum(least(segments, {query.per_file or MOST_HITS + 1})), {query.top or MOST_HITS + 1})"
        return f"SELECT coalesce(sum(hits), 0) FROM (SELECT {hits} AS hits FROM ({files}) GROUP BY _group)"

    def misfits(self, query: Query) -> str | None:
        """For metadata under < or >: the column, how many of its values fit and do not, and one that does not."""
        return " UNION ".join(filter(None, map(self._conditions.misfits, self._conditions.parse(query.where)))) or None

    def shortlist(self, query: Query, target: Mapping[str, float] | None) -> str | None:
        """The recordings that hold all the hits, where finding them first saves work.

        The top N segments lie in the N files whose own best segments are best. Where the catalogue's highest and
        lowest scores can tell those, no part is read.
        """
        if (
            query.spread
            or query.top is None
            or self._group(query.within) == name("channel")
            or not (query.by or target)
        ):
            return None
        group, conditions = self._group(query.within), self._conditions.parse(query.where)
        if query.by and not query.relative_to and not any(map(self._conditions.is_on_segments, conditions)):
            at = self._score_columns.index(check_choice("attribute", query.by, self._score_columns)) + 1
            best = f"lowest_scores[{at}]" if query.lowest else f"-highest_scores[{at}]"
            files = f"""
                SELECT rowid AS _entry, recording, {group or 0} AS _group, {best} AS _measure FROM files
                WHERE segments > 0 AND ({query.missing} OR NOT missing) AND {self._conditions.sql(conditions, "")}"""
        elif group or query.per_file:
            rows, key, descending = self._ranked(query, target)
            best = f"min({'-' * descending}{key})"
            files = f"SELECT _entry, recording, {group or 0} AS _group, {best} AS _measure FROM ({rows}) GROUP BY ALL"
        else:
            return None
        return f"SELECT DISTINCT recording FROM ({_firsts(files, '_group', '_measure, _entry', query.top)})"

    def search(self, query: Query, target: Mapping[str, float] | None, shortlist: Sequence[int] | None) -> str:
        """The hits, with what they are ordered by."""
        group, (rows, key, descending) = self._group(query.within), self._ranked(query, target)
        order = f"_measure {'DESC' if descending else 'ASC'}, {_TIES}" if key != "NULL" else _TIES
        # Only numbers are carried through the sort, and the files' text is joined on afterwards.
        scores = names(self._score_columns if query.emotions else self.attributes)
        kept = f"_entry, start_s, end_s, channel, {scores}, {key} AS _measure"
        rows = f"SELECT {kept} {f', {group} AS _group' if group else ''} FROM ({rows}) WHERE {_among(shortlist)}"
        if query.per_file:
            rows = _firsts(rows, "_entry", order, query.per_file)
        final = order
        if query.spread:
            axes = [self._attribute(query.by)] if query.by else list(map(name, self.attributes))
            (rows, order), final = self._spread(rows, axes, query, bool(group)), ", ".join([*axes, _TIES])
        if group:
            rows, final = _firsts(rows, "_group", order, query.top or MOST_HITS), f"_group, {final}"
            order = final
        most = query.limit + 1 if group or query.top is None else min(query.top, query.limit + 1)
        shown = "".join(f", files.{name(column)}" for column in self.metadata)
        return f"""
            WITH hits AS MATERIALIZED (
                SELECT *, row_number() OVER (ORDER BY {final}) AS rowid
                FROM (FROM ({rows}) ORDER BY {order} LIMIT {most})
            )
            SELECT file, start_s, end_s, channel, hits._measure, {scores} {shown}
            FROM hits JOIN files ON files.rowid = hits._entry ORDER BY hits.rowid"""

    def density(self, query: Query, axes: Sequence[str], steps: int, low: float, high: float) -> str:
        """The step along each axis and the count, for each cell that has segments."""
        per_unit = f"{steps / (high - low)!r}::DOUBLE"
        cells = (f"floor(({self._attribute(axis)} - {float(low)!r}::DOUBLE) * {per_unit})" for axis in axes)
        kept = ", ".join(f"least(greatest({cell}, 0), {steps - 1})::INTEGER" for cell in cells)
        return f"SELECT {kept}, count(*) FROM ({self.rows(query)}) GROUP BY ALL"

    def rows(self, query: Query) -> str:
        """The segments that meet the conditions. `_entry` is their file's row in the catalogue."""
        conditions, described = self._conditions.parse(query.where), names(["file", *self.metadata])
        rows = f"""
            SELECT files.rowid AS _entry, recording, start_s, end_s, round(end_s - start_s, 6) AS duration_s, channel,
                {names(self._score_columns)}, {described}
            FROM {self.parts} JOIN files USING (recording) WHERE {query.missing} OR NOT missing"""
        # Percentiles are of the segments that pass the conditions on everything but the scores.
        for on_scores in (False, True):
            chosen = [each for each in conditions if (each.column in self._score_columns) == on_scores]
            rows = f"FROM ({rows}) WHERE {self._conditions.sql(chosen, rows)}"
        return rows

    def _ranked(self, query: Query, target: Mapping[str, float] | None) -> tuple[str, str, bool]:
        """The rows, what to order them by, and whether its highest comes first."""
        rows = self.rows(query)
        if target:
            offsets = (f"({name(attribute)} - {float(value)!r}::DOUBLE)" for attribute, value in target.items())
            return rows, f"sqrt({' + '.join(f'{offset} * {offset}' for offset in offsets)})", False
        if query.spread:
            return rows, f"hash(recording, start_s, channel, _entry, {int(query.seed)})", False
        if not query.by:
            return rows, "NULL", False
        by = self._attribute(query.by)
        if peers := self._group(query.relative_to):
            everyone = self.rows(Query(missing=query.missing))
            usual = f"SELECT {peers} AS peers, avg({by}) AS mean, stddev_samp({by}) AS deviation FROM ({everyone})"
            rows = f"""
                SELECT hit.*, (hit.{by} - usual.mean) / usual.deviation AS relative
                FROM (SELECT *, {peers} AS _cell FROM ({rows})) hit
                JOIN ({usual} GROUP BY ALL) usual ON hit._cell = usual.peers WHERE usual.deviation > 0"""
        return rows, "relative" if peers else by, not query.lowest

    def _attribute(self, given: str) -> str:
        return name(check_choice("attribute", given, self._score_columns))

    def _group(self, column: str | None) -> str | None:
        """Like conditions, groups ignore the letter case of metadata."""
        known = column and check_choice("column", column, ["file", "channel", *self.metadata])
        return known and (f"lower({name(known)})" if known in self.metadata else name(known))

    def _spread(self, rows: str, axes: Sequence[str], query: Query, grouped: bool) -> tuple[str, str]:
        """Lay a grid over the scores, and take one segment from each cell in turn."""
        top = query.top or MOST_HITS
        steps = math.ceil(min(top, 1000) ** (1 / len(axes)) - 1e-9)
        ends = ", ".join(f"min({axis}) AS low{at}, max({axis}) + 1e-4 AS high{at}" for at, axis in enumerate(axes))
        cell = " + ".join(
            f"floor(({axis} - low{at}) / (high{at} - low{at}) * {steps})::INTEGER * {steps**at}"
            for at, axis in enumerate(axes)
        )
        ranges = f"SELECT {'_group, ' * grouped} {ends} FROM ({rows}) GROUP BY ALL"
        joined = "hit._group IS NOT DISTINCT FROM ends._group" if grouped else "true"
        rows = f"SELECT hit.*, {cell} AS _cell FROM ({rows}) hit JOIN ({ranges}) ends ON {joined}"
        cells = "_group, _cell" if grouped else "_cell"
        rows = _firsts(rows, cells, "_measure", top)
        rows = f"SELECT *, row_number() OVER (PARTITION BY {cells} ORDER BY _measure) AS _turn FROM ({rows})"
        return rows, f"_turn, hash(_cell, {int(query.seed)})"


def _among(recordings: Sequence[int] | None) -> str:
    """A short list lets DuckDB pass over whole row groups, and a long one is quicker as a join."""
    if recordings is None:
        return "true"
    listed = ", ".join(map(str, [0, *recordings]))
    return (
        f"recording IN ({listed})" if len(recordings) <= _MOST_LISTED else f"recording IN (SELECT unnest([{listed}]))"
    )


def _firsts(rows: str, groups: str, order: str, count: int) -> str:
    return f"FROM ({rows}) QUALIFY row_number() OVER (PARTITION BY {groups} ORDER BY {order}) <= {int(count)}"
