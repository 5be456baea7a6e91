"""A repeated option adds its values or is refused; none is dropped."""

import json

import pytest

from emorank.cli import COMMANDS


@pytest.fixture
def audit_command(tmp_path):
    (tmp_path / "r.csv").write_text("file,arousal,valence,dominance\na,1,2,3\nb,4,5,6\n")
    return ["audit", tmp_path / "r.csv", "--scale", "1:7", "--format", "json"]


def test_list_options_accumulate(cli, audit_command):
    _, output, _ = cli(*audit_command, "--attributes", "arousal", "--attributes", "dominance,arousal")
    assert list(json.loads(output)["attributes"]) == ["arousal", "dominance"]


def test_the_same_value_may_be_repeated(cli, audit_command):
    assert cli(*audit_command, "--scale", "1:7")[0] == 0


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--scale", "0:9"], "--scale: takes one value, and was given both 1:7 and 0:9"),
        (["--column", "file=a", "--column", "File=b"], "both 'file=a' and 'File=b'"),
        (["--column", "arousal=a", "--column", "activation=b"], "maps one role twice"),
    ],
)
def test_conflicting_values_are_refused(cli, audit_command, words, message):
    code, _, error = cli(*audit_command, *words)
    assert code == 2 and message in error


@pytest.mark.parametrize("command", COMMANDS)
def test_every_command_refuses_two_values(cli, command):
    option = "--seed" if command in ("collect", "pairs", "simulate") else "--jobs"
    code, _, error = cli(command, option, "1", option, "2")
    assert code == 2 and f"{option}: takes one value" in error
