import shutil
import subprocess
import sys

from tests.support import EXAMPLES, ROOT


def test_the_wheel_scores_in_an_empty_environment_without_pytorch(tmp_path, monkeypatch):
    def run(*words):
        return subprocess.run(words, cwd=tmp_path, capture_output=True, text=True, timeout=600)

    monkeypatch.setenv("EMORANK_CACHE", str(tmp_path / "cache"))  # so that it must compile the encoder too
    monkeypatch.delenv("PYTHONPATH", raising=False)
    shutil.copytree(EXAMPLES, tmp_path / "clips")
    assert run(sys.executable, "-m", "pip", "wheel", "--no-deps", ROOT).returncode == 0
    assert run(sys.executable, "-m", "venv", "env").returncode == 0
    assert run("env/bin/pip", "install", "--no-compile", next(tmp_path.glob("emorank-*.whl"))).returncode == 0
    assert "No module named 'torch'" in run("env/bin/python", "-c", "import torch").stderr

    scored = run("env/bin/emorank", "score", "clips", "--format", "csv")
    assert (scored.returncode, scored.stdout.count(",ok\n")) == (0, 4), scored.stderr
    (tmp_path / "r.csv").write_text("file,arousal\nsynthetic-plain,3\nsynthetic-lively,5\n")
    rated = ["r.csv", "--audio", "clips", "--scale", "1:7"]
    assert run("env/bin/emorank", "evaluate", *rated).returncode == 0
    refused = run("env/bin/emorank", "train", *rated, "-o", "m")
    assert refused.returncode == 2 and "pip install '.[train]'" in refused.stderr
