import csv
import io
import json
import shutil
import subprocess
import sys

import pytest

import emorank
from emorank.cli import COMMANDS
from tests.support import EXAMPLES

CLIP = sorted(EXAMPLES.iterdir())[0]
COLUMNS = ["file", "duration_s", "arousal", "valence", "dominance", "status"]


def test_score_in_each_format(cli, builtin, tmp_path):
    (tmp_path / "empty.wav").touch()
    code, out, err = cli("score", CLIP, "--format", "csv", tmp_path / "empty.wav")
    header, good, bad = csv.reader(io.StringIO(out))
    assert (code, header, bad[1:]) == (
        1,
        COLUMNS,
        ["", "", "", "", "unreadable"],
    ) and "empty.wav: the file is empty" in err
    assert float(good[2]) == pytest.approx(builtin.score(CLIP).arousal, abs=1e-4)
    assert cli("score", CLIP, "-o", tmp_path / "out.jsonl")[:2] == (0, "")
    assert list(json.loads((tmp_path / "out.jsonl").read_text())) == COLUMNS
    assert cli("score", CLIP)[1].split()[:6] == COLUMNS


def test_rank_and_compare(cli, builtin):
    _, out, _ = cli("rank", EXAMPLES, "--by", "valence", "--lowest", "--top", 2, "--format", "jsonl")
    files = [json.loads(line)["file"] for line in out.splitlines()]
    assert files == [score.file for score in builtin.rank(EXAMPLES, "valence", 2, lowest=True)]
    rows = dict(csv.reader(io.StringIO(cli("compare", *files, "--format", "csv")[1])))
    assert float(rows["valence"]) < 0.5


def test_names_stay_text_and_stay_paths(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copy(CLIP, '=1+1,"é".opus')
    assert list(csv.reader(io.StringIO(cli("score", '=1+1,"é".opus', "--format", "csv")[1])))[1][0] == './=1+1,"é".opus'


def test_pairs_lists_samples_and_counts(cli, planted):
    words = ["pairs", planted.table, "--scale", "-3:9", "--attribute", "arousal", "--rule", "agreement", "--margin", 1]
    everything, sample = (cli(*words, *extra)[1].splitlines() for extra in ([], ["--limit", 10]))
    assert everything[0] == "winner,loser,strength" and len(sample) == 11 and set(sample) < set(everything)
    assert json.loads(cli(*words, "--count")[1]) == {"pairs": len(everything) - 1, "clips": 160, "coverage": 1}


@pytest.mark.parametrize(
    ("words", "code", "message"),
    [
        (["fly"], 2, "invalid choice"),
        (["rank", CLIP, "--by", "joy"], 2, "arousal, valence, dominance"),
        (["score", CLIP, "--jobs", "0"], 2, "1 or more"),
        (["score", CLIP, "--model", EXAMPLES], 1, "not an emorank model"),
        (["evaluate", "r.csv", "--report", "x.html", "-o", "./x.html"], 2, "also the output of -o"),
        (["score", "gone.wav"], 1, "no such file"),
        (["audit", "gone.csv"], 1, "Cannot read gone.csv"),
    ],
)
def test_mistakes_get_a_message_and_an_exit_code(cli, words, code, message):
    result = cli(*words)
    assert result[0] == code and message in result[2]


def test_the_output_never_replaces_a_recording_or_the_ratings(cli, planted, tmp_path):
    clip, table = shutil.copy(CLIP, tmp_path), shutil.copy(planted.table, tmp_path)
    assert cli("score", "-o", clip, EXAMPLES)[0] == cli("audit", table, "--scale", "1:7", "-o", table)[0] == 2
    assert [file.read_bytes() for file in sorted(tmp_path.iterdir())] == [planted.table.read_bytes(), CLIP.read_bytes()]


@pytest.mark.parametrize("command", COMMANDS)
def test_help(cli, command):
    code, out, _ = cli(command, "--help")
    assert code == 0 and out.startswith(f"usage: emorank {command}") and command in cli("--help")[1]


def test_every_public_name_loads():
    assert all(getattr(emorank, name).__name__ == name for name in emorank.__all__)


def test_scoring_loads_no_pytorch_or_hub_client_and_turns_telemetry_off(builtin):
    builtin.score(CLIP)
    program = (
        "import os, sys, emorank; emorank.load().score(sys.argv[1]);"
        "print({'torch', 'onnx', 'huggingface_hub', 'scipy'} & set(sys.modules), os.environ['ORT_DISABLE_TELEMETRY'])"
    )
    assert subprocess.check_output([sys.executable, "-c", program, CLIP], text=True) == "set() 1\n"


@pytest.mark.parametrize(
    ("words", "refused"),
    [("--test-share 0", True), ("", False), ("--test-share 0 --folds 2", False), ("--test-speakers s1", False)],
)
def test_a_report_with_no_test_clips_is_refused_before_training(cli, planted, tmp_path, monkeypatch, words, refused):
    def reached(*_):
        raise emorank.InputError("Training began.")

    monkeypatch.setattr(emorank, "train", reached)
    said = cli("train", *planted.words(), "-o", tmp_path / "m", "--report", tmp_path / "r.html", *words.split())[2]
    assert ("Add --folds 5" if refused else "Training began") in said
