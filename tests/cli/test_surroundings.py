"""The command without a network, without a place to write, twice at once, and interrupted."""

import errno
import os
import signal
import subprocess
import sys
import time

import huggingface_hub
import pytest

import emorank
from emorank import InputError, hub
from tests.support import EXAMPLES, write_table

CLIP = EXAMPLES / "synthetic-plain.opus"


def start(*words, program=("-m", "emorank"), **variables):
    return subprocess.Popen(
        [sys.executable, *program, *words],
        env=os.environ | variables,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # a background job's tests inherit SIG_IGN
    )


def finish(process):
    out, err = process.communicate(timeout=120)
    return process.returncode, out, err


def test_two_first_runs_at_once_need_only_the_hubs_cache_and_later_ones_not_even_that(builtin, tmp_path):
    builtin.encoder  # noqa: B018 (fills the hub's cache)
    offline = {"HF_HUB_OFFLINE": "1", "EMORANK_CACHE": tmp_path / "cache"}
    first, second = map(finish, [start("score", CLIP, **offline) for _ in range(2)])
    assert first == second == finish(start("score", CLIP, HF_HUB_CACHE=tmp_path / "empty", **offline))
    assert first[0] == 0 and first[1].endswith("ok\n")


def test_offline_with_empty_caches_says_what_to_do(tmp_path):
    code, out, err = finish(start("score", CLIP, HF_HUB_OFFLINE="1", HF_HUB_CACHE=tmp_path, EMORANK_CACHE=tmp_path))
    assert (code, out, err.count("\n")) == (1, "", 1) and "copy the Hugging Face cache" in err


def test_places_that_cannot_be_written_are_named(cli, tmp_path, monkeypatch):
    def refuse(*_, **__):
        raise PermissionError(errno.EACCES, "Permission denied")

    (tmp_path / "file").touch()  # unlike a read-only folder, this stops root too
    monkeypatch.setenv("EMORANK_CACHE", str(tmp_path / "file"))
    code, out, err = cli("score", CLIP)
    assert (code, out) == (1, "") and "EMORANK_CACHE moves it" in err
    monkeypatch.setattr(huggingface_hub, "snapshot_download", refuse)
    with pytest.raises(InputError, match=r"Permission denied\. HF_HOME"):
        hub.fetch("someone/model", None, ["config.json"])


def test_ctrl_c_keeps_the_earlier_output_and_leaves_nothing_else(tmp_path):
    table = write_table(tmp_path / "r.csv", ["file", "arousal"], [[clip, clip % 7 + 1] for clip in range(20_000)])
    (output := tmp_path / "pairs.csv").write_text("old")
    process = start("pairs", table, "--scale", "1:7", "--attribute", "arousal", "-o", output)
    while process.poll() is None and not any(file.stat().st_size for file in tmp_path.glob(".*")):
        time.sleep(0.01)
    process.send_signal(signal.SIGINT)
    code, _, err = finish(process)
    assert (code, output.read_text(), sorted(tmp_path.iterdir())) == (130, "old", [output, table])
    assert err.endswith("Interrupted.\n") and "Traceback" not in err


def test_ctrl_c_is_quiet_though_a_library_makes_another_error_of_it():
    program = """
import signal, emorank.cli
def load(_):
    try:
        signal.raise_signal(signal.SIGINT)
    except KeyboardInterrupt:
        raise ImportError("initialization failed") from None
emorank.cli.import_module = load
emorank.cli.main()
"""
    assert finish(start("score", program=("-c", program))) == (130, "", "Interrupted.\n")


def test_help_loads_nothing_heavy():
    code, _, err = finish(start("--help", program=("-X", "importtime", "-m", "emorank")))
    loaded = {line.rpartition("|")[2].strip() for line in err.splitlines()}
    assert code == 0 and "emorank.cli" in loaded and not loaded & {"numpy", "duckdb", "av", "onnxruntime"}


def test_hasattr_is_false_for_a_name_whose_extra_is_missing(monkeypatch):
    monkeypatch.delitem(sys.modules, "emorank.training.train", raising=False)
    monkeypatch.setitem(sys.modules, "emorank.training.emotions", None)
    assert not hasattr(emorank, "train")
    with pytest.raises(emorank.UsageError, match="from the train extra"):
        emorank.train  # noqa: B018
