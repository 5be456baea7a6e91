"""An output never destroys anything but an earlier output of its kind."""

import os
import shutil
import stat
import subprocess
import sys

import numpy as np
import pytest

from emorank.errors import InputError
from emorank.files import STAGING_NAME, filling, is_in_use, replacing
from tests.support import EXAMPLES, ROOT, write_table

CLIP = sorted(EXAMPLES.iterdir())[0]
posix_only = pytest.mark.skipif(os.name != "posix", reason="needs POSIX permissions and /dev/stdout")


@pytest.fixture
def audit_command(tmp_path):
    table = write_table(tmp_path / "ratings.csv", ["file", "arousal"], [["a.wav", 1], ["b.wav", 7]])
    return ["audit", table, "--scale", "1:7", "--format", "table"]


def assert_refused_and_unchanged(cli, command, target, message):
    content = target.read_bytes()
    exit_code, _, error = cli(*command, target)
    assert exit_code == 2 and message in error and target.read_bytes() == content


@pytest.mark.parametrize(
    "member",
    [
        "study/study.sqlite",
        "archive/archive.json",
        "archive/files.parquet",
        "archive/segments/empty.parquet",
        "model/emorank.json",
        "model/README.md",
        "model/head.safetensors",
    ],
)
@pytest.mark.parametrize("through_link", [False, True])
def test_no_part_of_a_store_is_replaced(cli, audit_command, tmp_path, member, through_link):
    kind, target = member.partition("/")[0], tmp_path / member
    shutil.copytree(ROOT / "examples" / kind, tmp_path / kind)
    if through_link:
        (target := tmp_path / "out.txt").symlink_to(tmp_path / member)
    assert_refused_and_unchanged(cli, [*audit_command, "-o"], target, f"part of the {kind}")


def test_an_earlier_output_inside_a_store_is_replaced(cli, audit_command, tmp_path):
    output = shutil.copytree(ROOT / "examples" / "study", tmp_path / "study") / "audit.txt"
    output.write_bytes("Zoë, saved in another encoding".encode("cp1252"))
    assert cli(*audit_command, "-o", output)[0] == 0 and "arousal" in output.read_text()


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("call.rec", CLIP.read_bytes(), "binary data"),
        ("call", np.random.default_rng(0).integers(128, 256, 8000, np.uint8).tobytes(), "binary data"),  # raw µ-law
        ("manifest.csv", "file,source_file,start_s\n".encode("utf-8-sig"), "manifest of exported clips"),
    ],
    ids=["container", "headerless", "manifest"],
)
def test_recordings_and_export_manifests_are_recognised_by_content(
    cli, audit_command, tmp_path, name, content, message
):
    (tmp_path / name).write_bytes(content)
    assert_refused_and_unchanged(cli, [*audit_command, "-o"], tmp_path / name, message)


def test_a_report_replaces_only_a_report(cli, audit_command, tmp_path):
    (notes := tmp_path / "notes.csv").write_text("file,note\n")
    assert_refused_and_unchanged(cli, ["evaluate", audit_command[1], "--report"], notes, "not an earlier report")


def test_a_table_that_is_read_beside_the_named_one_is_not_replaced(cli, tmp_path):
    detail = "WORKER1; Angry; Angry; A:5.000000; V:3.000000; D:4.000000;"
    detailed = write_table(tmp_path / "labels_detailed.csv", ["FileName", "EmoDetail"], [["a.wav", detail]])
    consensus = write_table(tmp_path / "labels_consensus.csv", ["FileName", "SpkrID"], [["a.wav", "30"]])
    assert_refused_and_unchanged(cli, ["audit", detailed, "-o"], consensus, "one of the inputs")


@pytest.mark.parametrize("command", [["score"], ["rank", "--by", "arousal"], ["score", "--timeline"]])
def test_a_run_that_reads_nothing_keeps_the_earlier_results(cli, tmp_path, command):
    (output := tmp_path / "out.csv").write_text("earlier")
    exit_code, _, error = cli(*command, tmp_path / "a.wav", tmp_path / "b.wav", "-o", output)
    assert exit_code == 1 and "left as it was" in error and output.read_text() == "earlier"
    assert cli(*command, tmp_path / "a.wav", CLIP, "-o", output)[0] == 1 and CLIP.name in output.read_text()


@posix_only
def test_a_private_file_stays_private_during_and_after_the_write(tmp_path):
    (target := tmp_path / "out.csv").touch(0o600)
    with replacing(target) as temporary_path:
        temporary_path.write_text("new")
        assert stat.S_IMODE(temporary_path.stat().st_mode) == 0o600
    assert stat.S_IMODE(target.stat().st_mode) == 0o600 and target.read_text() == "new"


@posix_only
@pytest.mark.parametrize("name", ["/dev/stdout", "/dev/fd/1"])
def test_output_to_a_descriptor_appends_to_a_redirected_file(audit_command, tmp_path, name):
    (log := tmp_path / "log").write_text("earlier\n")
    with log.open("a") as file:
        subprocess.run([sys.executable, "-m", "emorank", *audit_command, "-o", name], stdout=file, check=True)
    assert log.read_text().startswith("earlier\n") and "arousal" in log.read_text()


def test_a_killed_export_hides_nothing_and_the_next_one_clears_it(tmp_path):
    script = (
        "import os, pathlib, sys; from emorank.files import filling\n"
        "with filling(pathlib.Path(sys.argv[1]), 'last') as staged:\n"
        "    staged.mkdir(); (staged / 'old.wav').touch(); os._exit(9)"
    )
    directory = tmp_path / "clips"
    assert subprocess.run([sys.executable, "-c", script, directory], check=False).returncode == 9
    assert not list(tmp_path.rglob(".*")) and list((directory / STAGING_NAME).rglob("old.wav"))
    assert not is_in_use(directory)
    with filling(directory, "last") as staged:
        staged.mkdir()
        (staged / "last").touch()
        with pytest.raises(InputError, match="Another run"), filling(directory, "last"):
            pass
    assert [path.name for path in directory.rglob("*")] == ["last"]
