import os
import re
import shutil
import subprocess
import sys
from collections import defaultdict
from pathlib import Path

import openpyxl

from tests.support import EXAMPLES, ROOT


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text(encoding="utf-8"), re.DOTALL)


def test_the_tutorials_commands_lead_from_a_spreadsheet_to_a_report(planted, tmp_path):
    """On synthetic clips, in a spreadsheet laid out as the tutorial shows."""
    by_clip = defaultdict(list)
    for line in planted.table.read_text().splitlines()[1:]:
        name, _, arousal, valence, speaker, sex = line.split(",")
        by_clip[name, speaker, sex] += [float(arousal), float(valence)]
    book = openpyxl.Workbook()
    book.active.append(
        ["File", "Speaker", "Sex", *(f"r{n}_{name}" for n in (1, 2, 3) for name in ("arousal", "valence"))]
    )
    for facts, values in by_clip.items():
        book.active.append([*facts, *values])
    book.save(tmp_path / "ratings.xlsx")
    shutil.copytree(planted.audio, tmp_path / "audio")
    shutil.copytree(EXAMPLES, tmp_path / "new-recordings")

    script = "\n".join(blocks("docs/tutorial.md", "sh"))
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    subprocess.run(["bash", "-ec", script], cwd=tmp_path, env=os.environ | {"PATH": path}, check=True, timeout=1500)
    assert "By sex" in (tmp_path / "report.html").read_text(encoding="utf-8")
    assert (tmp_path / "scores.csv").read_text().count(",ok\n") == 4


def test_the_readmes_python_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(EXAMPLES, "calls")
    for name, clip in zip(("call.mp3", "other.wav"), sorted(EXAMPLES.iterdir()), strict=False):
        shutil.copy(clip, name)
    names = {}
    exec("\n".join(blocks("README.md", "python")), names)
    assert names["model"].attributes == ("arousal", "valence", "dominance")
