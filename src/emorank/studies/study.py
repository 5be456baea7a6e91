"""An open study: all that its raters and its organiser can do."""

import csv
import io
import json
import time
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from typing import Self

from emorank.audio.decode import UnreadableAudio
from emorank.files import PathLike
from emorank.progress import log
from emorank.ratings.formats.study import read_answers
from emorank.ratings.study_file import AUDIO_FOLDER, PRACTICE, StudyFile
from emorank.studies import raters, trials
from emorank.studies.options import StudyOptions
from emorank.studies.report import StudyReport, make_report
from emorank.studies.sound import bare_wav
from emorank.studies.trials import Answer, Step
from emorank.studies.turns import Schedule
from emorank.tables import printable, spreadsheet_path, spreadsheet_text


class Study:
    """The study in a folder; `create_study` makes one. Threads may share it, and each change is on disk on return.

    A rater's methods take their token, and raise `Refused` with a message that is fit for them to see.

    Attributes:
        audio: The folder of the clips, for `train` and the like.
        left_out: The clips that could not be used, each with the reason.
        clock: Gives the time, in seconds since 1970.
    """

    def __init__(self, folder: PathLike, clock: Callable[[], float] = time.time) -> None:
        self.folder, self.audio, self.clock = Path(folder), Path(folder, AUDIO_FOLDER), clock
        self._file = StudyFile(self.folder)
        with self._file.transaction() as database:
            stored = database.execute("SELECT * FROM study").fetchone()
            self.options = StudyOptions.from_dict(json.loads(stored["options"]))
            self.recipe: dict[str, str] = json.loads(stored["recipe"])
            self.left_out: dict[str, str] = json.loads(stored["left_out"])
            self.completion_code: str = stored["completion_code"]
            lengths = database.execute("SELECT sequence, count(*) FROM items GROUP BY sequence")
            self._schedule = Schedule(self.options, dict(lengths.fetchall()))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._file.close()

    @property
    def most_trials(self) -> int:
        """What it takes a rater to finish, with repeats and without practice."""
        with self._file.transaction() as database:
            return self._schedule.total(database, rater=0)  # no one has that number

    def check_writable(self) -> None:
        """Raise the error that every answer would meet, if the file cannot be written."""
        with self._file.transaction(writes=True):
            pass

    def check_invitation(self, token: str) -> None:
        with self._file.transaction() as database:
            raters.check_invitation(database, token)

    def join(self, invitation: str, label: str = "") -> str:
        """Record a new rater's consent, and give their own token. `label` is their reply to `options.ask_id`."""
        with self._file.transaction(writes=True) as database:
            raters.check_invitation(database, invitation)
            if self.options.ask_id and not label.strip():
                raise raters.Refused(f"Please fill in: {self.options.ask_id}")
            token = raters.add_rater(database, label if self.options.ask_id else "", self.clock())
            rater = raters.rater_with(database, token)["id"]
            if PRACTICE in self._schedule.lengths:
                self._schedule.give(database, rater, PRACTICE)
            else:
                self._schedule.give_next(database, rater, self.clock())
            return token

    def step(self, token: str) -> Step:
        with self._file.transaction() as database:
            return trials.step_of(database, raters.rater_with(database, token), self._schedule)

    def listen(self, token: str, trial: int, side: int = 0) -> bytes:
        """The rater's current clip as a WAV file; of a pair, side 0 is A and side 1 is B. No other can be had."""
        with self._file.transaction(writes=True) as database:
            name = trials.start_listening(database, raters.rater_with(database, token), trial, side, self.clock())
        path = (self.folder / name).resolve()
        try:
            if not path.is_relative_to(self.folder.resolve()):
                raise UnreadableAudio("it lies outside the study")
            return bare_wav(path)
        except UnreadableAudio as error:
            log.error("Cannot play %s: %s.", printable(str(self.folder / name)), error)
            raise raters.Refused("This clip cannot be played. Skip it, and tell the organiser.") from error

    def answer(self, token: str, trial: int, answer: Answer | None) -> Step:
        """Store one of `options.choices` for each attribute, or skip the trial with None. It is safe to repeat."""
        with self._file.transaction(writes=True) as database:
            rater = raters.rater_with(database, token)
            trials.end_trial(database, rater, trial, answer, self._schedule, self.clock())
            return trials.step_of(database, rater, self._schedule)

    @property
    def invitation(self) -> str:
        """The token with which anyone can join."""
        with self._file.transaction() as database:
            return str(database.execute("SELECT invitation FROM study").fetchone()[0])

    def renew_invitation(self) -> None:
        """Make the present invitation useless. Raters who have joined keep their own tokens."""
        with self._file.transaction(writes=True) as database:
            database.execute("UPDATE study SET invitation = ?", [raters.new_secret()])

    def exclude(self, rater: str, excluded: bool = True) -> None:
        """Stop a rater, and keep their answers out of every result; or undo that."""
        with self._file.transaction(writes=True) as database:
            number = raters.rater_named(database, rater)
            database.execute("UPDATE raters SET excluded = ? WHERE id = ?", (excluded, number))

    def erase(self, rater: str) -> None:
        """Remove a rater and all their answers from the file, for good."""
        with self._file.transaction(writes=True) as database:
            database.execute("DELETE FROM raters WHERE id = ?", [raters.rater_named(database, rater)])
        self._file.scrub()

    def report(self) -> StudyReport:
        with self._reader() as file:
            return make_report(file, self._schedule)

    def export(self) -> str:
        """The answers that count, as a ratings table in CSV. Raters appear by number alone."""
        with self._reader() as file:
            answers, text = read_answers(file), io.StringIO()
        as_text: dict[str, Callable[[str], str]] = dict.fromkeys(("file", "file_a", "file_b"), spreadsheet_path)
        as_text |= dict.fromkeys(("speaker", "speaker_a", "speaker_b"), spreadsheet_text)
        writers = [as_text.get(name, str) for name in answers.header]
        rows = ([write(cell) for write, cell in zip(writers, row, strict=True)] for row in answers.rows)
        csv.writer(text, lineterminator="\n").writerows([answers.header, *rows])
        return text.getvalue()

    def _reader(self) -> closing[StudyFile]:
        """A connection of its own, so that reading every answer holds up no rater."""
        return closing(StudyFile(self.folder))
