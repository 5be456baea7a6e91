"""Which column is which."""

import re
import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from emorank.errors import InputError, UsageError, some_of
from emorank.ratings.names import composed

EMOTIONAL = ("arousal", "valence", "dominance")
_SUMMARIES = {"total", "totals", "grandtotal", "sum", "mean", "means", "average", "avg", "median", "sd", "std", "stdev"}

# For each role, its spellings from the surest to the least sure.
_SPELLINGS = {
    "file": "file filename filepath path audio audiofile audiopath wav wavfile clip utterance recording "
    "audiofilepath audiourl",
    "rater": "rater raterid annotator annotatorid worker workerid listener listenerid evaluator judge",
    "speaker": "speaker speakerid spkrid spk actor actorid",
    "split": "split splitset partition",
    "session": "session sessionid",
    "order": "order",
    "time": "time timestamp",
    "repeat": "repeat isrepeat",
    "category": "category emotion vote",
    "level": "level",
    "attribute": "attribute",
    "winner": "winner",
    "loser": "loser",
    "file_a": "filea clipa audioa",
    "file_b": "fileb clipb audiob",
    "arousal": "arousal activation emoact aro",
    "valence": "valence emoval val",
    "dominance": "dominance emodom dom",
}
_ROLES = (*(role for role in _SPELLINGS if role not in EMOTIONAL), "start", "end", "duration")
_MEANS = ("mean", "avg", "average", "consensus", "score", "rating")


def plain(name: str) -> str:
    """A name without its letter case, spaces, punctuation, or a closing note in brackets: `Arousal (1-7)`."""
    return re.sub(r"(?<=\w)\s*[(\[][^(\[]*[)\]]\s*$|[\W_]", "", unicodedata.normalize("NFKC", name)).casefold()


def is_summary(cell: str) -> bool:
    """Whether a cell reads like the name of a spreadsheet's closing row of sums or means."""
    return plain(cell) in _SUMMARIES


def attribute_name(name: str) -> str:
    """The name under which an attribute is stored and shown."""
    usual = (role for role in EMOTIONAL if plain(name) in _SPELLINGS[role].split())
    return next(usual, composed(name).strip().casefold())


@dataclass(frozen=True)
class Header:
    """A header row. `renamed` maps a role or an attribute to the column that the user says holds it."""

    source: str
    names: Sequence[str]
    renamed: Mapping[str, str] = field(default_factory=dict)

    @cached_property
    def _keys(self) -> list[str]:
        return [plain(name) for name in self.names]

    def spellings(self, role: str) -> list[str]:
        if role in self.renamed:
            return [plain(self.renamed[role])]
        taken = {plain(name) for name in self.renamed.values()}
        return [name for name in _SPELLINGS.get(role, plain(role)).split() if name not in taken]

    def find(self, role: str) -> int | None:
        return self.find_any(self.spellings(role))

    def find_any(self, spellings: Sequence[str]) -> int | None:
        keys = self._keys
        spelling = next((name for name in spellings if name in keys), None)
        if spelling is not None and keys.count(spelling) > 1:
            twins = [name for name in self.names if plain(name) == spelling]
            raise InputError(f"{self.source} has several columns named {some_of(twins)}. Rename all but one.")
        return None if spelling is None else keys.index(spelling)

    def check_renamed(self, attributes: Sequence[str]) -> None:
        for role, name in self.renamed.items():
            if role not in (*_ROLES, *attributes):
                choices = ", ".join((*_ROLES, *attributes))
                raise UsageError(f"--column {role}=... names no role or attribute. Choose from: {choices}.")
            if self.find(role) is None:
                raise UsageError(f"{self.source} has no column {name!r}. It has: {some_of(self.names, 30)}.")

    def attribute_column(self, attribute: str) -> int | None:
        """The one column for an attribute: `arousal`, or failing that `arousal_mean` and the like."""
        own = self._attribute_spellings(attribute)
        return self.find_any(own + [name for s in own for word in (*_MEANS, "m") for name in (s + word, word + s)])

    def qualified_columns(self, attribute: str) -> dict[int, str]:
        """The rest of each name that joins an attribute to something: `r1` in `r1_arousal`, `sd` in `V_sd`."""
        if attribute in self.renamed:
            return {}
        own = self._attribute_spellings(attribute)
        rests = (next((rest for part, rest in _divisions(name) if part in own), "") for name in self.names)
        return {index: rest for index, rest in enumerate(rests) if rest}

    def _attribute_spellings(self, attribute: str) -> list[str]:
        # A and D also stand for anger and disgust, and `act` for a play's: they count only beside V or `val`.
        parts = {part for name in self.names for part in (plain(name), *(p for p, _ in _divisions(name)))}
        short = [attribute[0]] * ("v" in parts) + ["act"] * (attribute == "arousal" and "val" in parts)
        return self.spellings(attribute) + (short if attribute in EMOTIONAL and attribute not in self.renamed else [])


def _divisions(name: str) -> list[tuple[str, str]]:
    """The ways to read a column's name as an attribute, and the other words joined by underscores."""
    words = [word for word in re.split(r"[\W_]+", re.sub(r"\([^(]*\)", "", name).casefold()) if word]
    if len(words) == 1:
        words = re.findall(r"\d+|\D+", words[0])
    halves = [(words[:cut], words[cut:]) for cut in range(1, min(len(words), 8))]
    return [("".join(part), "_".join(rest)) for part, rest in halves + [(second, first) for first, second in halves]]
