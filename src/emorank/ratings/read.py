"""Choosing the reader for a ratings file."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from emorank.errors import UsageError, some_of
from emorank.files import PathLike
from emorank.progress import log
from emorank.ratings import facts
from emorank.ratings.assemble import assemble
from emorank.ratings.clip_names import append_time_ranges, strip_directories
from emorank.ratings.formats import iemocap, judgements, msp, mturk, numeric, study, votes
from emorank.ratings.formats.anchors import WHISER_ANCHORS, WHISER_SCALE, Anchors, category_name, read_anchors
from emorank.ratings.header import EMOTIONAL, Header, attribute_name
from emorank.ratings.options import ReadOptions
from emorank.ratings.rows import Rows, refuse_summary_row
from emorank.ratings.selection import match_conditions, select_rows
from emorank.ratings.sheet import Sheet, read_sheet
from emorank.ratings.table import Ratings


def read_ratings(path: PathLike, options: ReadOptions | None = None) -> Ratings:
    """Read and check ratings in any of the layouts that docs/ratings.md lists."""
    options = options or ReadOptions()
    rows, beside = _read_rows(Path(path), options)
    if options.info is not None:
        beside.append(facts.read_info(Path(options.info)))
    ratings = assemble(rows, beside, options)
    log.info(_summary(ratings))
    if ratings.set_aside:
        log.warning(ratings.describe_set_aside())
    return ratings


def as_ratings(ratings: Ratings | PathLike) -> Ratings:
    """Let a function take a path in place of ratings whose format needs no options."""
    return ratings if isinstance(ratings, Ratings) else read_ratings(ratings)


def _read_rows(path: Path, options: ReadOptions) -> tuple[Rows, list[Sheet]]:
    """The rows, and the tables of facts that belong with them."""
    attributes = list(dict.fromkeys(map(attribute_name, options.attributes)))
    renamed = {attribute_name(role): column for role, column in options.columns.items()}
    if len(renamed) < len(options.columns):
        raise UsageError(f"--column maps one role twice: {', '.join(options.columns)}. Keep one mapping for each.")
    is_table = not (study.matches(path) or iemocap.matches(path))
    if not is_table and (options.where or options.raters or options.ignore_directories):
        raise UsageError(f"--where, --raters and --ignore-directories are for tables. Leave them out for {path}.")
    if study.matches(path):
        return study.read(path, attributes, options.scale), []
    if iemocap.matches(path):
        return iemocap.read(path, attributes), []

    anchors = None if options.anchors is None else read_anchors(Path(options.anchors), attributes, options.scale)

    def make_header(cells: Sequence[str]) -> Header:
        return (mturk.make_header if mturk.matches(cells) else Header)(str(path), cells, renamed)

    def is_header(cells: Sequence[str]) -> bool:
        header = make_header(cells)
        if header.find("file") is None:
            return judgements.sides(header) is not None
        # A title such as "Audio, rated in May" has a word for the files too, but nothing to hold the ratings.
        rated = (header.attribute_column(a) is not None or header.qualified_columns(a) for a in attributes or EMOTIONAL)
        voted = anchors is not None and any(category_name(cell) in anchors.categories for cell in cells)
        return (
            any(rated) or voted or header.find("category") is not None or msp.matches(header) or votes.is_crema(header)
        )

    wanted = (
        f"a file column and ratings of {' or '.join(attributes or EMOTIONAL)}. Map other names with --column file=NAME "
        "or --column arousal=NAME, name your own with --attributes, or give --anchors for category votes"
    )
    sheet = read_sheet(path, is_header, wanted)
    header = make_header(sheet.header)
    header.check_renamed(list(dict.fromkeys([*attributes, *EMOTIONAL])))
    exclusions = {"rows that --where excludes": ~match_conditions(sheet, options.where)}
    if mturk.matches(sheet.header):
        exclusions["rejected assignments"] = mturk.find_rejected(sheet)
    selection = select_rows(replace(sheet, header=list(header.names)), header, exclusions, options.rows_in_order)
    if (file_index := header.find("file")) is not None:  # before its cells fail any other check
        refuse_summary_row(selection.sheet, selection.sheet.columns[file_index])
    sheet = strip_directories(selection.sheet, header) if options.ignore_directories else selection.sheet
    sheet = sheet if options.whole_files else append_time_ranges(sheet, header)
    rows, beside = _read_layout(path, sheet, header, attributes, anchors, options)
    set_aside = {**selection.set_aside, **rows.set_aside}
    return replace(rows, set_aside=set_aside, rows_after_gap=selection.rows_after_gap), beside


def _read_layout(
    path: Path, sheet: Sheet, header: Header, attributes: Sequence[str], anchors: Anchors | None, options: ReadOptions
) -> tuple[Rows, list[Sheet]]:
    if sides := judgements.sides(header):
        return judgements.read(sheet, header, sides, attributes), []
    if anchors is not None:
        return (votes.read_crema if votes.is_crema(header) else votes.read)(sheet, header, anchors), []
    if votes.is_crema(header):
        if options.scale not in (None, WHISER_SCALE):
            raise UsageError(f"CREMA-D's default anchors are on {WHISER_SCALE}. Leave out --scale, or give --anchors.")
        return votes.read_crema(sheet, header, read_anchors(WHISER_ANCHORS, attributes, WHISER_SCALE)), []
    if msp.matches(header):
        consensus = msp.consensus_beside(path)
        beside = [consensus and facts.read_info(consensus), msp.partitions_beside(path)]
        return msp.read(sheet, header, attributes), [table for table in beside if isinstance(table, Sheet)]
    return numeric.read(sheet, header, attributes, options.raters, options.rows_in_order), []


def _summary(ratings: Ratings) -> str:
    if ratings.judgements is not None:
        kind = f"{sum(len(votes.winner) for votes in ratings.judgements.values()):,} A/B judgements"
    else:
        kind = "means" if ratings.means_only else f"{ratings.counts.max(axis=1).sum():,} ratings"
    raters = f" by {len(ratings.raters):,} raters ({some_of(ratings.raters, 3)})" if len(ratings.raters) else ""
    scale = f" on {ratings.scale}" if ratings.scale else ""
    has_segments = any("#t=" in name for name in ratings.clips)
    segments = f" (segments of {len(set(ratings.files)):,} files)" if has_segments else ""
    what = f"{kind} of {len(ratings.clips):,} clips{segments}{raters}: {', '.join(ratings.attributes)}{scale}"
    return f"Read {what}. {ratings.note}".strip()
