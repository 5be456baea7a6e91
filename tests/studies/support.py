"""Small studies, and scripted raters for them."""

import csv
import io
import wave
from dataclasses import dataclass

import emorank
from tests.support import voice, write_audio, write_table

AROUSAL = [emorank.Question("arousal")]


@dataclass
class Clock:
    """Moves on by `tick` whenever it is read, so that by default each clip has been heard by the time of its answer."""

    now: float = 1.8e9
    tick: float = 5.0

    def __call__(self):
        self.now += self.tick
        return self.now


def write_clips(folder, count, speakers=6):
    """Clips that their length identifies, and their manifest."""
    rows = [[f"secret{number:02}.wav", f"s{number % speakers}"] for number in range(count)]
    for number, (name, _) in enumerate(rows):
        write_audio(folder / name, voice(0.2 + number / 100))
    return write_table(folder / "manifest.csv", ["file", "speaker"], rows)


def number_of(wav):
    with wave.open(io.BytesIO(wav)) as clip:
        return round(100 * (clip.getnframes() / clip.getframerate() - 0.2))


def new_study(paths, folder, clips=None, **options):
    study = emorank.create_study(paths, folder, emorank.StudyOptions(**{"questions": AROUSAL, **options}), clips)
    study.clock = Clock()
    return study


def by_number(*numbers):
    return numbers[0] % 7 + 1 if len(numbers) == 1 else "A" if numbers[0] > numbers[1] else "B"


def take_part(study, token=None, most=10_000, judge=by_number):
    """Answer up to `most` trials; gives the token and what was heard in each."""
    token, heard = token or study.join(study.invitation), []
    step = study.step(token)
    while step.trial and len(heard) < most:
        sides = range(1 if study.options.task == "rate" else 2)
        heard.append(tuple(number_of(study.listen(token, step.trial, side)) for side in sides))
        step = study.answer(token, step.trial, dict.fromkeys(study.options.attributes, judge(*heard[-1])))
    return token, heard


def exported(study):
    return list(csv.DictReader(io.StringIO(study.export())))
