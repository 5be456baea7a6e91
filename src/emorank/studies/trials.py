"""A rater's trials: what they are to hear now, whether they have listened, and storing their answer."""

import json
import sqlite3
from collections.abc import Mapping
from dataclasses import dataclass

from emorank.ratings.study_file import AUDIO_FOLDER, PRACTICE, PRACTICE_FOLDER, rater_name
from emorank.studies.options import StudyOptions
from emorank.studies.raters import Refused
from emorank.studies.turns import Schedule

Answer = Mapping[str, int | str]

_LEAST_HEARD_SHARE = 0.95  # a browser may end a clip slightly early
_TRIALS = """SELECT trials.*, sequence, a.name AS first, b.name AS second,
    a.duration_s + coalesce(b.duration_s, 0) AS duration_s
FROM trials JOIN items ON items.id = item JOIN clips a ON a.id = first LEFT JOIN clips b ON b.id = second
WHERE rater = ?"""


@dataclass(frozen=True)
class Step:
    """Where a rater stands. It is all that they are told: a repeat looks like any other trial.

    Attributes:
        stage: `practice`, `test`, `finished`, or `closed` for an excluded rater.
        trial: The number by which to ask for the audio and to answer.
        done: The trials that they have ended in this stage, of `total`.
        completion_code: Given once they have finished, unless they skipped more than half.
    """

    rater: str
    stage: str
    trial: int | None = None
    done: int = 0
    total: int = 0
    completion_code: str | None = None


def step_of(database: sqlite3.Connection, rater: sqlite3.Row, schedule: Schedule) -> Step:
    name, trial = rater_name(rater["id"]), _current(database, rater["id"])
    if rater["excluded"]:
        return Step(name, "closed")
    practice = schedule.lengths.get(PRACTICE, 0)
    if trial is None:
        query = "SELECT count(*), count(answer) FROM trials WHERE rater = ? AND number > ?"
        ended, answered = database.execute(query, (rater["id"], practice)).fetchone()
        code = database.execute("SELECT completion_code FROM study").fetchone()[0]
        return Step(name, "finished", None, ended, ended, code if 2 * answered >= ended else None)
    if trial["sequence"] == PRACTICE:
        return Step(name, "practice", trial["number"], trial["number"] - 1, practice)
    return Step(name, "test", trial["number"], trial["number"] - 1 - practice, schedule.total(database, rater["id"]))


def start_listening(database: sqlite3.Connection, rater: sqlite3.Row, number: int, side: int, now: float) -> str:
    """Note that one side of the current trial is being sent, and give its file's path within the study."""
    trial = _open_trial(database, rater, number)
    names = [name for name in (trial["first"], trial["second"]) if name][:: -1 if trial["swapped"] else 1]
    if not 0 <= side < len(names):
        raise Refused("This trial has no such clip.")
    if not trial["sent"] & 1 << side:
        database.execute(
            "UPDATE trials SET sent = sent | ?, sent_at = coalesce(sent_at, ?) WHERE rater = ? AND number = ?",
            (1 << side, now, rater["id"], number),
        )
    return f"{PRACTICE_FOLDER if trial['sequence'] == PRACTICE else AUDIO_FOLDER}/{names[side]}"


def end_trial(
    database: sqlite3.Connection, rater: sqlite3.Row, number: int, answer: Answer | None, schedule: Schedule, now: float
) -> None:
    """Store an answer, or with None a skip. The same one sent again changes nothing."""
    text = None if answer is None else _checked(answer, schedule.options)
    if any(t["ended_at"] is not None and t["answer"] == text for t in _numbered(database, rater["id"], number)):
        return
    trial = _open_trial(database, rater, number)
    if answer is not None and not _was_heard(trial, now):
        raise Refused("Listen to the end before you answer.")
    session = _session(database, trial, schedule.options.break_s, now)
    database.execute(
        "UPDATE trials SET answer = ?, ended_at = ?, session = ? WHERE rater = ? AND number = ?",
        (text, now, session, rater["id"], number),
    )
    database.execute("UPDATE raters SET seen_at = ? WHERE id = ?", (now, rater["id"]))
    if not _numbered(database, rater["id"], number + 1):
        _finish_turn(database, rater["id"], trial["sequence"])
        schedule.give_next(database, rater["id"], now)


def _numbered(database: sqlite3.Connection, rater: int, number: int) -> list[sqlite3.Row]:
    return database.execute(f"{_TRIALS} AND number = ?", (rater, number)).fetchall() if 0 < number < 2**31 else []


def _current(database: sqlite3.Connection, rater: int) -> sqlite3.Row | None:
    query = f"{_TRIALS} AND ended_at IS NULL ORDER BY number LIMIT 1"
    trial: sqlite3.Row | None = database.execute(query, [rater]).fetchone()
    return trial


def _open_trial(database: sqlite3.Connection, rater: sqlite3.Row, number: int) -> sqlite3.Row:
    if rater["excluded"]:
        raise Refused("The organiser has closed this study to you.")
    trial = _current(database, rater["id"])
    if trial is None or trial["number"] != number:
        raise Refused("That is not your current clip. The study may be open in another window.")
    return trial


def _checked(answer: Answer, options: StudyOptions) -> str:
    wrong = (type(value) not in (int, str) or value not in options.choices for value in answer.values())
    if answer.keys() != set(options.attributes) or any(wrong):
        raise Refused(f"Answer each question with one of: {', '.join(map(str, options.choices))}.")
    return json.dumps({name: answer[name] for name in options.attributes})


def _was_heard(trial: sqlite3.Row, now: float) -> bool:
    """All that a server can know: that it sent the audio, and long enough ago for it to have been played."""
    every_side = 0b11 if trial["second"] else 0b01
    return bool(trial["sent"] == every_side and now - trial["sent_at"] >= _LEAST_HEARD_SHARE * trial["duration_s"])


def _session(database: sqlite3.Connection, trial: sqlite3.Row, break_s: float, now: float) -> int:
    """A session is an unbroken run of answers: a skip, a long break and a new sequence each end it."""
    for before in _numbered(database, trial["rater"], trial["number"] - 1):
        rested = now - before["ended_at"] - trial["duration_s"] > break_s
        return int(before["session"] + (before["answer"] is None or rested or before["sequence"] != trial["sequence"]))
    return 1


def _finish_turn(database: sqlite3.Connection, rater: int, sequence: int) -> None:
    """A turn that was mostly skipped is left unfinished, so that in time its place goes to someone else."""
    turn = "rater = :rater AND sequence = :sequence"
    mostly_answered = f"SELECT 2 * count(answer) >= count(*) FROM trials JOIN items ON id = item WHERE {turn}"
    update = f"UPDATE turns SET finished = ({mostly_answered}) WHERE {turn}"
    database.execute(update, {"rater": rater, "sequence": sequence})
