"""Who may answer. Only a hash of each rater's token is stored, so the file cannot be used to answer as them."""

import hashlib
import secrets
import sqlite3

from emorank.errors import EmorankError, UsageError, some_of
from emorank.ratings.study_file import rater_name
from emorank.tables import printable

MOST_RATERS = 10_000  # so that a leaked invitation cannot fill the disk
MOST_LABEL_LENGTH = 100


class Refused(EmorankError):
    """A rater's request that cannot be met. The message is for the rater, and gives nothing of the study away."""


class UnknownToken(Refused):
    """The token is not an invitation or a rater's."""


def new_secret() -> str:
    return secrets.token_urlsafe(18)


def check_invitation(database: sqlite3.Connection, token: str) -> None:
    if not secrets.compare_digest(_hash(token), _hash(database.execute("SELECT invitation FROM study").fetchone()[0])):
        raise UnknownToken("This invitation is not valid. Ask the organiser for the current link.")


def add_rater(database: sqlite3.Connection, label: str, now: float) -> str:
    """Returns the new rater's token."""
    if database.execute("SELECT count(*) FROM raters").fetchone()[0] >= MOST_RATERS:
        raise Refused("This study has all the raters that it can take.")
    token = new_secret()
    database.execute(
        "INSERT INTO raters (token_hash, label, consented_at, seen_at) VALUES (?, ?, ?, ?)",
        (_hash(token), printable(label.strip())[:MOST_LABEL_LENGTH], now, now),
    )
    return token


def rater_with(database: sqlite3.Connection, token: str) -> sqlite3.Row:
    rater: sqlite3.Row | None = database.execute("SELECT * FROM raters WHERE token_hash = ?", [_hash(token)]).fetchone()
    if rater is None:
        raise UnknownToken("This link is not valid, or its answers were erased. Ask the organiser for a new one.")
    return rater


def rater_named(database: sqlite3.Connection, name: str) -> int:
    numbers = {rater_name(number): int(number) for (number,) in database.execute("SELECT id FROM raters ORDER BY id")}
    if name not in numbers:
        raise UsageError(f"The study has no rater {printable(name)}. It has: {some_of(numbers) or 'none'}.")
    return numbers[name]


def _hash(token: str) -> str:
    return hashlib.sha256(token.encode(errors="replace")).hexdigest()
