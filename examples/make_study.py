"""Make a small study of the example clips, answered by three SIMULATED raters: python examples/make_study.py DIR"""

import io
import sys
import time
import wave
from pathlib import Path

import numpy as np

import emorank

CLIPS = Path(__file__).with_name("clips")


def answer_all(study, random):
    """A script that takes a shorter clip for higher arousal, and guesses at valence."""
    token = study.join(study.invitation)
    step = study.step(token)
    while step.trial:
        with wave.open(io.BytesIO(study.listen(token, step.trial))) as clip:
            seconds = clip.getnframes() / clip.getframerate()
        time.sleep(seconds)
        felt = np.array([100 / seconds - 26, 4]) + random.normal(0, 0.6, 2)
        ratings = np.rint(felt).clip(1, 7).astype(int).tolist()
        step = study.answer(token, step.trial, dict(zip(study.options.attributes, ratings, strict=True)))


if __name__ == "__main__":
    questions = [emorank.Question("arousal"), emorank.Question("valence")]
    options = emorank.StudyOptions(title="An example study", questions=questions, raters_per_clip=3, simulated=True)
    with emorank.create_study(CLIPS, sys.argv[1], options) as study:
        for seed in range(3):
            answer_all(study, np.random.default_rng(seed))
