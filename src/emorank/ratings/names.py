"""Names of files and people, as tables spell them."""

import math
import re
import unicodedata
from urllib.parse import unquote

from emorank.files import is_audio

_TIME_FRAGMENT = re.compile(r"#t=(\d+(?:\.\d+)?)(?:,(\d+(?:\.\d+)?))?$")  # as in W3C Media Fragments
_INVISIBLE = re.compile(r"[\u00ad\u200b\u200e\u200f\u202a-\u202e\u2060\ufeff]")


def composed(name: str) -> str:
    """A name with each accented letter as one character; macOS often writes two, which look the same."""
    return unicodedata.normalize("NFC", name)


def tidy_name(name: str) -> str:
    """A name with forward slashes and composed accents, whatever system typed it."""
    return composed(name).replace("\\", "/").removeprefix("./")


def without_suffix(name: str) -> str:
    """A name without its audio extension. Other dots belong to the name."""
    return name.rpartition(".")[0] if is_audio(name) else name


def name_key(name: str) -> str:
    """What is left of a name when spelling, spacing, letter case and extension are set aside."""
    return normalize_label(without_suffix(tidy_name(name))).casefold()


def endings(key: str) -> list[str]:
    """A path, then the same without its first folder, and so on to the bare name."""
    parts = key.split("/")
    return ["/".join(parts[first:]) for first in range(len(parts))]


def is_web_url(name: str) -> bool:
    return name.startswith(("http://", "https://"))


def strip_url_query(name: str) -> str:
    """An audio file's URL, percent-decoded and without its query, which differs between signed links to one file."""
    if not is_web_url(name):
        return name
    path = name.partition("?")[0]
    return composed(unquote(path)) if is_audio(path) else name


def format_clip_name(file: str, start_s: float, end_s: float) -> str:
    """`talk.wav#t=2.88,4.62`. An infinite `end_s` is the end of the file."""
    if not file or (start_s == 0 and end_s == math.inf):
        return file
    times = (f"{time_s:.6f}".rstrip("0").rstrip(".") for time_s in (start_s, end_s) if time_s < math.inf)
    return f"{file}#t={','.join(times)}"


def split_clip_name(name: str) -> tuple[str, float, float]:
    """The inverse of `format_clip_name`."""
    if "#t=" in name and (match := _TIME_FRAGMENT.search(name)):
        return name[: match.start()], float(match[1]), float(match[2] or math.inf)
    return name, 0.0, math.inf


def normalize_clip_name(name: str) -> str:
    if "#" not in name and ":" not in name:  # neither a time range nor a URL
        return tidy_name(name)
    file, start_s, end_s = split_clip_name(name)
    return format_clip_name(strip_url_query(tidy_name(file)), start_s, end_s)


def normalize_label(name: str) -> str:
    """A speaker's or other name without the differences that cannot be seen: in spaces, and in Unicode encoding."""
    return " ".join((name if name.isascii() else composed(_INVISIBLE.sub("", name))).split())


def make_similarity_key(name: str) -> str:
    """Equal for names that may be one person's: they differ in case, accents, punctuation or leading zeros."""
    bare = re.sub(r"[\u0300-\u036f]|(?<=\d)\.0+$", "", unicodedata.normalize("NFKD", name)).casefold()
    bare = re.sub(r"(?<!\d)0+(?=\d)", "", bare)
    return re.sub(r"(?<!\d)[\s._,'’-]+|[\s._,'’-]+(?!\d)", "", bare) or name
