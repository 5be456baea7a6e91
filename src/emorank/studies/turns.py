"""Giving sequences to raters."""

import sqlite3
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from emorank.ratings.study_file import PRACTICE
from emorank.studies.options import StudyOptions
from emorank.studies.plan import repeat_count

_ABANDONED_AFTER_S = 30 * 60


@dataclass(frozen=True)
class Schedule:
    """`lengths` holds the number of items in each sequence, and has `PRACTICE` only if there is any."""

    options: StudyOptions
    lengths: Mapping[int, int]

    def trials_in(self, sequence: int) -> int:
        length = self.lengths[sequence]
        return length + (0 if sequence == PRACTICE else repeat_count(length, self.options.repeat_share))

    def total(self, database: sqlite3.Connection, rater: int) -> int:
        """A rater's trials, without practice. Sequences not yet given count as the longest, so it never grows."""
        given, others, wanted = self._standing(database, rater)
        return sum(map(self.trials_in, given)) + sum(sorted(map(self.trials_in, others), reverse=True)[:wanted])

    def give_next(self, database: sqlite3.Connection, rater: int, now: float) -> None:
        """Queue the trials of a rater's next sequence, if they have one to come."""
        _, others, wanted = self._standing(database, rater)
        if not wanted:
            return
        taken = Counter[tuple[int, int]]()  # by sequence and direction
        query = """SELECT sequence, backwards, count(*) FROM turns JOIN raters ON id = rater
            WHERE NOT excluded AND (finished OR seen_at > ?) GROUP BY 1, 2"""
        for sequence, direction, count in database.execute(query, [now - _ABANDONED_AFTER_S]):
            taken[sequence, direction] = count

        def urgency(sequence: int) -> tuple[int, int]:
            # Fill one sequence before the next is begun, since CL2 and CL3 need raters in common.
            raters = taken[sequence, 0] + taken[sequence, 1]
            return (0 if raters < self.options.raters_per_clip else raters), sequence

        sequence = min(others, key=urgency)
        # Heard backwards, a sequence has the same neighbours, and what a clip owes to the one before it averages out.
        self.give(database, rater, sequence, backwards=taken[sequence, 1] < taken[sequence, 0])

    def give(self, database: sqlite3.Connection, rater: int, sequence: int, backwards: bool = False) -> None:
        found = database.execute("SELECT id, second IS NOT NULL FROM items WHERE sequence = ? ORDER BY id", [sequence])
        items = found.fetchall()[:: -1 if backwards else 1]
        random = np.random.default_rng([self.options.seed, rater, sequence])
        # Repeats come last, where they part no neighbours.
        again = np.sort(random.permutation(len(items) // 2)[: self.trials_in(sequence) - len(items)])
        trials = [(item, paired and backwards, False) for item, paired in items]
        trials += [(item, paired and not backwards, True) for item, paired in (items[at] for at in again)]
        last = database.execute("SELECT coalesce(max(number), 0) FROM trials WHERE rater = ?", [rater]).fetchone()[0]
        database.execute("INSERT INTO turns VALUES (?, ?, ?, 0)", (rater, sequence, backwards))
        database.executemany(
            "INSERT INTO trials (rater, number, item, swapped, repeat) VALUES (?, ?, ?, ?, ?)",
            [(rater, number, *trial) for number, trial in enumerate(trials, last + 1)],
        )

    def _standing(self, database: sqlite3.Connection, rater: int) -> tuple[set[int], set[int], int]:
        """The sequences that a rater was given, the others, and how many of those they are still to get."""
        given = {row[0] for row in database.execute("SELECT sequence FROM turns WHERE rater = ?", [rater])} - {PRACTICE}
        others, most = self.lengths.keys() - given - {PRACTICE}, self.options.sequences_per_rater or len(self.lengths)
        return given, others, min(len(others), most - len(given))
