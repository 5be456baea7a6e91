"""Cutting a stream at its pauses into turns of speech, as it arrives. Lengths here are in frames of 20 ms."""

import numpy as np

from emorank.arrays import Floats, Mask
from emorank.audio.bands import HOP
from emorank.audio.gate import LATEST_VAD_VERSION, Gate
from emorank.audio.windows import SHORTEST, Window

LONG_PAUSE = 25  # always ends a turn
SHORT_PAUSE, SHORT_TURN = 15, 75  # ends one if there is a short turn's worth on either side
LONGEST_TURN = 400
MARGIN = 5  # kept on either side, for soft onsets and endings

_SPEECH_ODDS, _SURE_ODDS = 0.0, 2.5
_SURE_SHARES = {2: 0.0, 3: 0.15}  # by detector version: a turn needs more than this share of sure frames
_FORCED_CUTS = (150, LONGEST_TURN - SHORT_TURN)
_LIVE_STEP, _STORED_STEP = 10, 1000


class TurnCutter:
    """Gives each turn once it is settled. The cuts do not depend on how the stream is divided into blocks."""

    def __init__(self, live: bool = False, vad_version: int = LATEST_VAD_VERSION) -> None:
        self._gate = Gate(_LIVE_STEP if live else _STORED_STEP, vad_version)
        self._sure_share = _SURE_SHARES[vad_version]
        self._first = 0  # the frame that the held samples, odds and levels begin at
        self._blocks: list[Floats] = []
        self._odds: Floats = np.empty(0, np.float32)
        self._levels: Floats = self._odds

    def push(self, block: Floats, last: bool) -> list[Window]:
        odds, levels = self._gate.push(block, last)
        self._blocks.append(block)
        if not (len(odds) or last):
            return []
        odds, levels = np.concatenate([self._odds, odds]), np.concatenate([self._levels, levels])
        samples, speech, turns, done = np.concatenate(self._blocks), odds > _SPEECH_ODDS, [], 0
        while found := first_turn(speech[done:], levels[done:], last):
            start, end = done + max(found[0] - MARGIN, 0), done + found[1]
            if (odds[start:end] > _SURE_ODDS).mean() > self._sure_share:
                turns.append(_without_zeros((self._first + start) * HOP, samples[start * HOP : end * HOP]))
            done = end
        waiting = np.flatnonzero(speech[done:])
        done += max(int(waiting[0] if len(waiting) else len(speech) - done) - MARGIN, 0)
        self._first += done
        self._blocks, self._odds, self._levels = [samples[done * HOP :]], odds[done:], levels[done:]
        return [turn for turn in turns if len(turn.samples) >= SHORTEST]


def first_turn(speech: Mask, levels: Floats, ended: bool) -> tuple[int, int] | None:
    """Its first frame of speech and the frame that it ends before; None until the frames so far settle one."""
    edges = np.flatnonzero(np.diff(speech, prepend=False, append=False)).tolist()
    pause = None  # where a short pause began and ended
    for at in range(0, len(edges), 2):
        start, end, closing = edges[0], edges[at + 1], at + 2 == len(edges)
        resumed = len(speech) if closing else edges[at + 2]
        if pause and (end - pause[1] >= SHORT_TURN or end - start > LONGEST_TURN):
            return start, pause[0] + MARGIN
        if end - start > LONGEST_TURN:  # no pause came, so cut where it is quietest
            first, last = (start + limit for limit in _FORCED_CUTS)
            return start, first + 2 + int(np.convolve(levels[first:last], np.ones(5), "valid").argmin())
        if resumed - end >= LONG_PAUSE or (closing and ended):
            return start, end + MARGIN
        if not pause and resumed - end >= SHORT_PAUSE and end - start >= SHORT_TURN:
            pause = end, resumed
    return None


def _without_zeros(start: int, samples: Floats) -> Window:
    """A margin may reach into digital silence, which a clip's score must not depend on."""
    sounding = samples != 0
    first, end = int(sounding.argmax()), len(samples) - int(sounding[::-1].argmax())
    return Window(start + first, samples[first:end].copy())  # a view would keep all of the held samples alive
