"""Checking rows against their scale and one another, and making `Ratings` of them."""

from collections.abc import Iterable
from dataclasses import replace
from itertools import compress

import numpy as np

from emorank.arrays import Ints, Texts
from emorank.errors import InputError, UsageError
from emorank.progress import log
from emorank.ratings.facts import gather_facts
from emorank.ratings.names import (
    make_similarity_key,
    normalize_clip_name,
    normalize_label,
    split_clip_name,
    without_suffix,
)
from emorank.ratings.options import ReadOptions
from emorank.ratings.repeats import YES, drop_duplicates, infer_repeats, read_repeat_marks
from emorank.ratings.rows import Rows, refuse_summary_row
from emorank.ratings.sequence import find_previous
from emorank.ratings.sheet import Column, Sheet
from emorank.ratings.sheet.numbers import ERROR_VALUE
from emorank.ratings.table import Ratings, Votes
from emorank.scale import Scale

_MAX_STRAY_COUNT, _MAX_STRAY_SHARE = 10, 0.01  # more values outside a corpus's scale suggest another scale


def assemble(rows: Rows, info: list[Sheet], options: ReadOptions) -> Ratings:
    refuse_summary_row(rows.sheet, rows.columns["file"])
    if not options.attributes and rows.contests is None:
        rows = _without_empty_attributes(rows)
    rows = _without_stray_values(rows) if rows.is_published and options.scale in (None, rows.scale) else rows
    clips, clip = _numbered(rows, rows.columns["file"].map(normalize_clip_name), "file")
    _refuse_two_spellings(rows, clips, clip)
    raters, rater = np.empty(0, object), np.full(len(clip), -1)
    if "rater" in rows.columns:
        raters, rater = _numbered(rows, rows.columns["rater"].map(normalize_label), "rater")
    is_repeat = read_repeat_marks(rows)[:, None]
    values, set_aside = np.where(is_repeat, np.nan, rows.values), dict(rows.set_aside)
    pairing = clip * max(len(raters), 1) + rater
    if len(raters) and (inferred := infer_repeats(rows, values, pairing, options.rows_in_order)).any():
        is_repeat, values[inferred] = is_repeat | inferred, np.nan
        set_aside["repeats of a rater's earlier rating"] = int(inferred.any(axis=1).sum())
    # With no raters named, a table in which few clips have a second row holds means, and some twice.
    means_only = not (rows.individual or len(raters)) and bool(np.mean(np.bincount(clip) > 1) < 0.5)
    if len(raters) or means_only:
        drop_duplicates(rows, values, pairing)
    contests = None if rows.contests is None else np.where(is_repeat, -1, rows.contests)
    first_rows = np.unique(clip, return_index=True)[1]
    facts = gather_facts(rows, clips, clip, info, options.speaker_pattern)
    _warn_of_similar_names("rater", raters)
    _warn_of_similar_names("speaker", facts.get("speaker", ()))
    return Ratings(
        source=rows.sheet.source,
        attributes=rows.attributes,
        scale=_checked_scale(rows, options.scale or rows.scale) if rows.contests is None else None,
        clips=clips,
        origins=np.array([rows.sheet.where(row) for row in first_rows], object),
        facts=facts,
        raters=raters,
        clip=clip,
        rater=rater,
        values=values,
        repeats=np.where(is_repeat, rows.values, np.nan) if is_repeat.any() else None,
        previous=find_previous(rows, clip, rater, options.rows_in_order),
        means_only=means_only,
        judgements=None if contests is None else _judgements(rows, contests, clip, rater),
        note=_note(rows),
        audio=rows.audio,
        set_aside=set_aside,
    )


def _warn_of_similar_names(role: str, names: Iterable[str]) -> None:
    """Codes may differ in nothing else, so such names are not merged."""
    seen: dict[str, str] = {}
    for name in sorted(set(names)):
        if (other := seen.setdefault(make_similarity_key(name), name)) != name:
            log.warning("The %ss %r and %r count as two. If they are one, spell them alike.", role, other, name)
            return


def _without_stray_values(rows: Rows) -> Rows:
    if rows.scale is None:
        return rows
    is_stray = (rows.values < rows.scale.low) | (rows.values > rows.scale.high)
    if not 0 < (count := int(is_stray.sum())) <= max(_MAX_STRAY_COUNT, _MAX_STRAY_SHARE * is_stray.size):
        return rows
    set_aside = {**rows.set_aside, f"values outside the scale {rows.scale}": count}
    return replace(rows, values=np.where(is_stray, np.nan, rows.values), set_aside=set_aside)


def _without_empty_attributes(rows: Rows) -> Rows:
    """A template's unused column is no attribute, unless it was asked for or all are unused."""
    used = np.asarray(np.isfinite(rows.values).any(axis=0))
    if used.all() or not used.any():
        return rows
    return replace(rows, attributes=tuple(compress(rows.attributes, used)), values=rows.values[:, used])


def _note(rows: Rows) -> str:
    marks = rows.columns.get("simulated")
    simulated = marks is not None and any(text.casefold() in YES for text in marks.texts)
    return f"{'SIMULATED raters: no listener gave these ratings.' * simulated} {rows.note}".strip()


def _numbered(rows: Rows, column: Column, role: str) -> tuple[Texts, Ints]:
    """The distinct names in sorted order, so that results do not depend on the order of rows."""
    order = np.argsort(column.texts)
    codes = np.argsort(order)[column.codes]
    if column.texts[order[0]] == "":
        raise InputError(
            f"{rows.sheet.where(int(np.argmin(codes)))}: the {role} is empty. Fill it in, or delete the row."
        )
    if (row := column.first_row(lambda text: text == "#N/A" or ERROR_VALUE.fullmatch(text))) is not None:
        raise InputError(
            f"{rows.sheet.where(row)}: the {role} is {column[row]!r}, an error value. Correct the formula."
        )
    return column.texts[order], codes


def _refuse_two_spellings(rows: Rows, clips: Texts, clip: Ints) -> None:
    files = [split_clip_name(name)[0] for name in clips]
    names = set(files)
    for number, name in enumerate(files):
        if (spaced := normalize_label(name)) != name and spaced in names:
            log.warning("The files %r and %r count as two. If they are one, spell them alike.", spaced, name)
            names.remove(spaced)
        if (stem := without_suffix(name)) != name and stem in names:
            where = rows.sheet.where(int(np.argmax(clip == number)))
            raise InputError(f"{where}: {name} is also written {stem}. Use one name for it throughout.")


def _checked_scale(rows: Rows, scale: Scale | None) -> Scale:
    for attribute, column in zip(rows.attributes, rows.values.T, strict=True):
        if np.isnan(column).all():
            raise InputError(f"{rows.sheet.source} has no {attribute} values: its cells are all empty.")
    if scale is None:
        low, high = np.nanmin(rows.values), np.nanmax(rows.values)
        raise UsageError(
            f"{rows.sheet.source} does not state its scale. Its values run from {low:g} to {high:g}. Give the "
            f"ends of the scale that listeners used, such as --scale {np.floor(low):g}:{np.ceil(high):g}, "
            "and empty any cells that hold a code for a missing rating."
        )
    outside = np.argwhere((rows.values < scale.low) | (rows.values > scale.high))
    if outside.size:
        row, column = outside[0]
        others = f" In all, {len(outside):,} values are." if len(outside) > 1 else ""
        raise InputError(
            f"{rows.sheet.where(row)}: {rows.attributes[column]} is {rows.values[row, column]:g}, outside "
            f"the scale {scale}.{others} Correct it or --scale; for a missing rating, leave the cell empty."
        )
    return scale


def _judgements(rows: Rows, contests: Ints, clip: Ints, rater: Ints) -> dict[str, Votes]:
    votes = {}
    for attribute, beaten in zip(rows.attributes, contests.T, strict=True):
        won = np.flatnonzero(beaten >= 0)
        if not won.size:
            raise InputError(f"{rows.sheet.source} has no judgement with a winner on {attribute}.")
        if (same := won[clip[won] == clip[beaten[won]]]).size:
            name = rows.columns["file"][same[0]]
            raise InputError(f"{rows.sheet.where(same[0])}: {name} is compared with itself. Correct the row.")
        # With no raters named, each row is someone else's.
        votes[attribute] = Votes(clip[won], clip[beaten[won]], np.where(rater[won] < 0, won, rater[won]))
    return votes
