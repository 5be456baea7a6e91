"""Train a small model on SYNTHETIC clips with made-up ratings: python examples/make_model.py DIR

The clips are the example ones, played faster and slower, and their speed is their arousal.
"""

import sys
import wave
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

import emorank

CLIPS = Path(__file__).with_name("clips")


def write_corpus(folder):
    rows = ["file,speaker,arousal"]
    for clip in sorted(CLIPS.iterdir()):
        samples = np.rint(emorank.read_recording(clip).samples * 20_000).astype("<i2")
        for arousal in np.arange(1, 7.1, 0.25):
            with wave.open(str(folder / (name := f"{clip.stem}-{arousal:.2f}.wav")), "wb") as file:
                file.setparams((1, 2, round(12_000 + 1_000 * arousal), 0, "NONE", ""))
                file.writeframes(samples.tobytes())
            rows.append(f"{name},{clip.stem},{arousal}")
    (table := folder / "ratings.csv").write_text("\n".join(rows))
    return emorank.read_ratings(table, emorank.ReadOptions(emorank.Scale(1, 7)))


if __name__ == "__main__":
    usual = emorank.TrainOptions().resolve()
    recipe = replace(usual, head=replace(usual.head, hidden=(4, 4)))
    card = "An example of the model format. Its speech is synthetic and its ratings are made up, so it is of no use."
    options = emorank.TrainOptions(recipe, encoder="openai/whisper-tiny", layers=1, card=card)
    with TemporaryDirectory() as scratch:
        emorank.train(write_corpus(Path(scratch)), scratch, sys.argv[1], options)
