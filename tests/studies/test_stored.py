import json
import shutil
import sqlite3
from contextlib import closing

import pytest

import emorank
from tests.studies.support import Clock
from tests.support import ROOT

EXAMPLE = ROOT / "examples" / "study"


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(EXAMPLE, tmp_path / "study")


def test_the_stored_example_opens_and_is_left_as_it_was(cli, folder):
    code, out, err = cli(
        "pairs", folder, "--attribute", "arousal", "--rule", "consecutive", "--min-votes", 2, "--count"
    )
    assert (code, json.loads(out)) == (0, {"pairs": 2, "clips": 4, "coverage": 0.75})
    assert "12 ratings of 4 clips by 3 raters" in err and "on 1:7. SIMULATED" in err
    with emorank.Study(folder) as study:
        assert (study.report().progress, study.options.attributes) == (1, ["arousal", "valence"])
    assert (folder / "study.sqlite").read_bytes() == (EXAMPLE / "study.sqlite").read_bytes()
    assert sorted(path.name for path in folder.iterdir()) == ["audio", "study.sqlite"]


def test_the_stored_example_takes_another_rater(folder):
    with emorank.Study(folder, Clock()) as study:
        token = study.join(study.invitation)
        assert study.listen(token, 1).startswith(b"RIFF")
        assert study.answer(token, 1, {"arousal": 1, "valence": 2}) == emorank.Step("rater-004", "test", 2, 1, 5)
        assert len(emorank.read_ratings(folder).raters) == 4  # while it is being written
    assert (folder / "study.sqlite").read_bytes()[18] == 1  # at rest it needs no log, so no right to write


def edit(statement):
    def change(path):
        with closing(sqlite3.connect(path)) as database:
            database.executescript(statement)

    return change


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (edit("PRAGMA user_version = 2"), "has format 2, and this emorank reads 1. Upgrade"),
        (edit("PRAGMA application_id = 0"), "another program's"),
        (edit("DROP TABLE items"), "damaged"),
        (edit("UPDATE study SET options = '{}'"), "damaged"),
        (edit("DELETE FROM study"), "damaged"),
        (lambda path: path.write_bytes(b""), "empty"),
        (lambda path: path.write_bytes(b"file,rater\n" * 999), "damaged"),
        (lambda path: path.write_bytes(path.read_bytes()[:-5000]), "damaged"),
        (lambda path: path.write_bytes(path.read_bytes()[:-4096] + b"\xff" * 4096), "damaged"),
    ],
)
def test_a_damaged_or_newer_file_is_refused_and_not_touched(cli, folder, change, message):
    change(file := folder / "study.sqlite")
    before = file.read_bytes()
    for words in (["audit", folder], ["collect", "--study", folder, "--erase", "rater-001"]):
        code, _, err = cli(*words)
        assert code == 1 and message in err and str(file) in err
    assert file.read_bytes() == before
