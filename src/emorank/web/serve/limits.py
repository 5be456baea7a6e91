"""How much one request may ask for."""

from dataclasses import dataclass

MOST_HITS = 10_000
MOST_CLIPS = 500
MOST_CLIP_S = 60
MOST_CONDITIONS = 32
MOST_PEAKS = 20_000


@dataclass(frozen=True)
class Limits:
    """The limits that can be chosen.

    Attributes:
        max_mb: Of a request's body.
        max_minutes: Of a recording, once it is decoded.
        queue: Requests that may be uploading or waiting, beyond those at work.
        stall_s: An upload that sends nothing for this long loses its place.
    """

    max_mb: float = 100
    max_minutes: float = 30
    queue: int = 32
    stall_s: float = 30

    @property
    def most_bytes(self) -> int:
        return round(self.max_mb * 1e6)

    @property
    def most_s(self) -> float:
        return self.max_minutes * 60
