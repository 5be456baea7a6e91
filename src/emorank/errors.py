"""The errors that a user can cause. Each message names the cause and the remedy."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import islice

_EXTRAS = {
    "matplotlib": "plot",
    "ray": "ray",
    "pyarrow": "ray",
    "fastapi": "web",
    "starlette": "web",
    "uvicorn": "web",
    "httptools": "web",
    "uvloop": "web",
    "pydantic": "web",
}


class EmorankError(Exception):
    """Base of every error that emorank raises on purpose."""


class InputError(EmorankError):
    """A file, table or model could not be used. The command exits with 1."""


class UsageError(EmorankError):
    """An option is wrong or missing. The command exits with 2."""


class MissingExtraError(UsageError, AttributeError):
    """An optional dependency is not installed. As an `AttributeError`, it makes `hasattr(emorank, name)` false."""


def check_choice(option: str, value: str, choices: Iterable[str]) -> str:
    """Return the choice that `value` spells in any letter case, or raise an error that lists them all."""
    by_spelling = {choice.casefold(): choice for choice in choices}
    if value.casefold() not in by_spelling:
        raise UsageError(f"Unknown {option} {value!r}. Choose from: {', '.join(by_spelling.values())}.")
    return by_spelling[value.casefold()]


def some_of(items: Iterable[object], most: int = 5) -> str:
    """List the first few items for a message, and count the others."""
    remaining = iter(items)
    shown = ", ".join(map(str, islice(remaining, most)))
    others = sum(1 for _ in remaining)
    return f"{shown} and {others} more" if others else shown


@contextmanager
def needs_extra(purpose: str, extra: str | None = None) -> Iterator[None]:
    """Turn a failed import from an extra into the command that installs it. The package tells which, if need be."""
    try:
        yield
    except ModuleNotFoundError as error:
        package = str(error.name).partition(".")[0]
        extra = extra or _EXTRAS.get(package, "train")
        raise MissingExtraError(
            f"{purpose} needs {package}, from the {extra} extra. In a clone of emorank, run: pip install '.[{extra}]'"
        ) from error
