import json
import shutil
import sqlite3
import sys

import pytest

import emorank
from emorank.web.server import Server
from tests.studies.support import new_study, take_part
from tests.support import EXAMPLES, ROOT


@pytest.fixture
def served(monkeypatch):
    """As if Ctrl-C were pressed at once."""
    monkeypatch.setattr(Server, "run", lambda *_: None)


def test_a_study_is_made_served_and_continued(cli, served, tmp_path):
    (tmp_path / "consent.txt").write_text("\ufeffI agree.\r\nI do.\n", encoding="utf-8")
    words = [
        "--attributes",
        "Warmth",
        "--scale",
        "-2:2",
        "--labels",
        "warmth=Cold, Warm",
        "--question",
        "WARMTH=Is it?",
    ]
    words += ["--consent", tmp_path / "consent.txt", "--study", tmp_path / "study", "--port", 0]
    code, out, err = cli("collect", EXAMPLES, *words)
    assert "A rater finishes after 5 clips." in err
    raters, organiser = (line.split()[1] for line in out.splitlines())
    assert code == 0 and raters.startswith("http://127.0.0.1:") and "/organiser#token=" in organiser
    assert cli("collect", EXAMPLES, *words)[0] == 0

    out = cli("collect", "--study", tmp_path / "study", "--port", 0, "--public-url", "https://lab.example/listen")[1]
    invitation = raters.partition("#join=")[2]
    assert f"https://lab.example/listen/#join={invitation}\n" in out and organiser.partition("=")[2] not in out
    with emorank.Study(tmp_path / "study") as study:
        assert study.options.questions == (emorank.Question("warmth", "Is it?", ["Cold", "Warm"]),)
        assert (study.options.choices, study.options.consent) == ([-2, -1, 0, 1, 2], "I agree.\nI do.")


def test_no_link_is_given_to_a_study_that_cannot_store_answers(cli, served, tmp_path, monkeypatch):
    connect, folder = sqlite3.connect, shutil.copytree(ROOT / "examples" / "study", tmp_path / "study")
    monkeypatch.setattr(sqlite3, "connect", lambda path, **k: connect(f"{path.as_uri()}?mode=ro", uri=True, **k))
    code, out, err = cli("collect", "--study", folder, "--port", 0)
    assert (code, out) == (1, "") and "Check its permissions" in err


@pytest.mark.parametrize(
    ("words", "code", "message"),
    [
        ([], 1, "is not a study"),
        (["--scale", "1:5"], 2, "--scale is for a new study"),
        (["absent"], 1, "Cannot read absent"),
        (["absent.wav", EXAMPLES], 1, "no file or folder absent.wav"),
        ([ROOT / "LICENSE"], 1, "a file column"),
        ([EXAMPLES, "--scale", "0:100"], 2, "up to 11 whole numbers"),
        ([EXAMPLES, "--attributes", "time"], 2, "cannot name an attribute"),
        ([EXAMPLES, "--attributes", "=x"], 2, "cannot name an attribute"),
        ([EXAMPLES, "--labels", "warmth=a,b"], 2, "Add it to --attributes"),
        ([EXAMPLES, "--labels", "arousal=a,b,c,d"], 2, "one for each point"),
        ([EXAMPLES, "--model", "acted-v1"], 2, "needs --task choose"),
        ([EXAMPLES, "--task", "sort"], 2, "rate, choose"),
        ([EXAMPLES, "--test-speakers", "a"], 2, "names no speakers"),
        ([EXAMPLES, "--export", "a.csv"], 2, "take no clips"),
        (["--export", "study.sqlite"], 2, "ends in .csv"),
    ],
)
def test_mistakes(cli, served, tmp_path, words, code, message):
    found, _, err = cli("collect", *words, "--study", tmp_path / "study", "--port", 0)
    assert found == code and message in err and not list(tmp_path.iterdir())


def test_raters_are_managed_and_exported_without_the_web_extra(cli, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "fastapi", None)
    monkeypatch.delitem(sys.modules, "emorank.web.collect", raising=False)
    study = ["--study", shutil.copytree(ROOT / "examples" / "study", tmp_path / "study")]
    code, _, err = cli("collect", *study)
    assert code == 2 and "pip install '.[web]'" in err
    assert (
        cli("collect", *study, "--erase", "rater-001", "--exclude", "rater-002", "--export", tmp_path / "a.csv")[0] == 0
    )
    assert [line.split(",")[1] for line in (tmp_path / "a.csv").read_text().split()] == ["rater"] + ["rater-003"] * 5
    assert cli("collect", *study, "--include", "rater-002")[0] == 0
    assert list(emorank.read_ratings(study[1]).raters) == ["rater-002", "rater-003"]
    assert "It has: rater-002, rater-003" in cli("collect", *study, "--erase", "rater-001")[2]


def test_commands_take_a_study_with_no_scale_and_no_audio(cli, planted, tmp_path, monkeypatch):
    study = new_study(planted.table, tmp_path / "study", emorank.ClipOptions(planted.audio), sequences_per_rater=3)
    take_part(study)
    code, out, _ = cli("audit", study.folder, "--format", "json")
    assert code == 0 and json.loads(out)["audio"] == {} and json.loads(out)["warnings"] == []
    assert "Leave out --scale" in cli("audit", study.folder, "--scale", "1:5")[2]
    assert cli("train", planted.table, "--scale", "1:7", "-o", tmp_path / "model")[0] == 2

    def reached(ratings, audio, *_):
        raise emorank.InputError(f"{ratings.scale} {audio}")

    for function, words in {"train": ["train"], "labels_experiment": ["experiment", "labels"]}.items():
        monkeypatch.setattr(emorank, function, reached)
        assert f"1:7 {study.audio}" in cli(*words, study.folder, "-o", tmp_path / "out")[2]
