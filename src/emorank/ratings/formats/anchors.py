"""Anchors: where each emotion category lies on the attributes."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from emorank.arrays import Floats, Ints
from emorank.errors import InputError, UsageError
from emorank.ratings.formats import numeric
from emorank.ratings.header import Header, plain
from emorank.ratings.sheet import read_sheet
from emorank.scale import Scale

# Mean ratings by chosen category in WHiSER (MSP lab, UT Dallas), on its scale.
WHISER_ANCHORS = Path(__file__).with_name("whiser_anchors.csv")
WHISER_SCALE = Scale(1, 7)

_SYNONYMS = {
    "angry": "a anger ang",
    "disgust": "d disgusted dis",
    "fear": "f fearful fea",
    "happy": "h happiness hap",
    "neutral": "n neu",
    "sad": "s sadness",
    "surprise": "surprised",
    "contempt": "contemptuous",
    "bored": "boredom",
    "calm": "calmness",
    "excited": "excitement",
    "frustrated": "frustration",
}
USUAL_CATEGORIES = tuple(_SYNONYMS)


def category_name(name: str) -> str:
    """One spelling for each of the usual categories: `A`, `Anger` and `angry` are the same."""
    return next((usual for usual, others in _SYNONYMS.items() if plain(name) in others.split()), plain(name))


@dataclass(frozen=True)
class Anchors:
    """`points` [categories, attributes] on `scale`."""

    source: str
    categories: list[str]
    attributes: tuple[str, ...]
    points: Floats
    scale: Scale

    def place(self, category: Ints, level: Floats) -> Floats:
        """[votes, attributes]: neutral + (anchor − neutral) × (0.5 + level / 100); with no level, the anchor."""
        points: Floats = self.points[category]
        if np.isnan(level).all():
            return points
        if "neutral" not in self.categories:
            raise InputError(f"{self.source} needs a neutral row, from which votes with a level are measured.")
        neutral = self.points[self.categories.index("neutral")]
        reach = 0.5 + np.nan_to_num(level, nan=50)[:, None] / 100
        return np.asarray(np.clip(neutral + (points - neutral) * reach, self.scale.low, self.scale.high))


def read_anchors(path: Path, attributes: Sequence[str], scale: Scale | None) -> Anchors:
    sheet = read_sheet(path, lambda cells: Header(str(path), cells).find("category") is not None, "a category")
    header = Header(str(path), sheet.header)
    rows = numeric.read(sheet, header, attributes)
    if scale is None:
        raise UsageError(f"Give the scale of the anchors in {path}, such as --scale 1:7.")
    categories = [category_name(name) for name in sheet.columns[header.find("category") or 0].cells()]
    for row, (name, point) in enumerate(zip(categories, rows.values, strict=True)):
        if not name or name in categories[:row]:
            raise InputError(f"{sheet.where(row)}: the category {name!r} is empty or repeated. Give each one row.")
        if not np.all((scale.low <= point) & (point <= scale.high)):
            raise InputError(f"{sheet.where(row)}: {name} is at {point.tolist()}; give numbers within {scale}.")
    return Anchors(str(path), categories, rows.attributes, rows.values, scale)
