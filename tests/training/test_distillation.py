"""The commands in docs/training.md that distil a large model into a fast one, on real speech without labels."""

import json
import re
import shlex

import numpy as np

from tests.support import DATA, ROOT, needs_data, pause, samples_of, write_audio


@needs_data
def test_a_student_agrees_with_its_teacher_on_unseen_recordings(cli, tmp_path, monkeypatch):
    for actor in range(1, 25):
        clips = sorted((DATA / "ravdess" / "audio").glob(f"*-{actor:02}.*"))[actor % 4 :: 4]
        samples = np.concatenate([np.r_[samples_of(clip), pause(0.5)] for clip in clips])
        write_audio(tmp_path / "recordings" / f"actor{actor}.wav", samples)
    section = (ROOT / "docs" / "training.md").read_text(encoding="utf-8").partition("## Distilling")[2]
    commands = re.search(r"```sh\n(.*?)```", section, re.DOTALL)[1].splitlines()
    monkeypatch.chdir(tmp_path)
    for command in commands:
        exit_code, _, messages = cli(*shlex.split(command)[1:])
        assert exit_code == 0, messages

    config = json.loads((tmp_path / "student" / "emorank.json").read_text())
    agreement = {attribute: result["ccc"] for attribute, result in config["record"]["results"]["test"].items()}
    assert config["encoder"]["layers"] == 1 and not config["record"]["warnings"]
    assert agreement["arousal"] > 0.75 and agreement["dominance"] > 0.7 and agreement["valence"] > 0.4, agreement
