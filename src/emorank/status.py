"""Whether a recording has scores, and why not."""

from enum import StrEnum


class Status(StrEnum):
    OK = "ok"
    NO_SPEECH = "no_speech"
    TOO_SHORT = "too_short"
    UNREADABLE = "unreadable"


TRUNCATED = "truncated"  # in tables, the status of a file that was scored but ends before its header says
