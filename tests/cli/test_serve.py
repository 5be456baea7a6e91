import os
import re
import subprocess
import sys

import httpx
import pytest

from benchmarks.made_up_archive import made_up_archive
from emorank.web.server import Server
from tests.browser import PATIENCE_S
from tests.support import EXAMPLES, edit_json

PUBLIC = ("--public-url", "https://lab.example/emorank")


@pytest.fixture
def serve(cli, monkeypatch):
    """Runs the command up to the point of serving."""
    monkeypatch.setattr(Server, "run", lambda *_: None)
    monkeypatch.delenv("EMORANK_TOKEN", raising=False)
    return lambda *words: cli("serve", "--port", 0, *words)


def test_it_scores_on_loopback_with_the_token_set_and_stops_cleanly():
    words, token = [sys.executable, "-m", "emorank", "serve", "--port", "0", "--max-mb", "2"], "sixteen-letters!"
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(words, env=os.environ | {"EMORANK_TOKEN": token}, **pipes) as process:
        try:
            url = re.fullmatch(r"App: (http://127\.0\.0\.1:\d+/)\n", process.stdout.readline())[1]
            with httpx.Client(base_url=url, timeout=PATIENCE_S, trust_env=False) as client:
                assert client.get("/api/model").status_code == 401
                client.headers["Authorization"] = f"Bearer {token}"
                assert client.get("/api/model").json()["limits"]["bytes"] == 2_000_000
                assert client.post("/api/score", content=min(EXAMPLES.iterdir()).read_bytes()).json()["status"] == "ok"
        finally:
            process.terminate()
        said = "".join(process.communicate(timeout=PATIENCE_S))
    assert process.returncode == 0 and token not in said and "Traceback" not in said


def test_a_token_is_made_only_beyond_loopback(serve):
    assert re.match(r"App: http://127\.0\.0\.1:\d+/\n", serve()[1])
    assert re.match(r"App: https://lab\.example/emorank/#token=[\w-]{32}\n", serve(*PUBLIC)[1])


@pytest.mark.parametrize("token", ["", "short", "with spaces in it, and long"])
def test_a_weak_token_is_refused(serve, monkeypatch, token):
    monkeypatch.setenv("EMORANK_TOKEN", token)
    code, out, error = serve(*PUBLIC)
    assert (code, out) == (2, "") and "EMORANK_TOKEN must have" in error


def test_an_archive_must_be_one_and_keeps_to_its_model(serve, builtin, tmp_path):
    assert "is not an archive" in serve("--archive", tmp_path)[2]
    made_up_archive(tmp_path / "archive", 3, 2, commits=1)
    assert serve("--archive", tmp_path / "archive")[0] == 0
    edit_json(tmp_path / "archive" / "archive.json", lambda settings: settings.update(fingerprint="another"))
    code, _, error = serve("--archive", tmp_path / "archive", "--model", builtin.name)
    assert code == 1 and "would not be comparable" in error
