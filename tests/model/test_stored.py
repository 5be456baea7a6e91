import shutil

import huggingface_hub
import pytest

import emorank
from emorank import InputError
from tests.support import EXAMPLES, ROOT, edit_json, voice


@pytest.fixture
def folder(trained, tmp_path):
    return shutil.copytree(trained.model.name, tmp_path / "copy")


def test_a_model_folder_works_elsewhere_with_an_empty_cache(trained, folder, tmp_path, monkeypatch):
    expected = trained.model.score(voice(), 16_000)
    monkeypatch.setenv("EMORANK_CACHE", str(tmp_path / "empty"))
    assert emorank.load(folder).score(voice(), 16_000) == expected
    assert "/" not in (folder / "emorank.json").read_text()


def test_a_model_loads_by_its_hub_name(trained, folder, monkeypatch):
    asked = []
    monkeypatch.setattr(
        huggingface_hub,
        "snapshot_download",
        lambda name, revision, allow_patterns: asked.extend(allow_patterns) or folder,
    )
    assert emorank.load("someone/planted").stored.fingerprint == trained.model.stored.fingerprint
    assert "encoder/model.safetensors" in asked


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda config: config.update(format_version=99), "newer emorank"),
        (lambda config: config["encoder"].update(pipeline=99), "newer emorank"),
        (lambda config: config["attributes"].reverse(), "damaged .*fingerprint"),
        (lambda config: config.pop("scale"), "damaged"),
    ],
)
def test_a_changed_or_newer_model_is_refused(folder, change, message):
    edit_json(folder / "emorank.json", change)
    with pytest.raises(InputError, match=message):
        emorank.load(folder)


def test_a_flipped_weight_is_noticed(folder):
    content = bytearray((folder / "head.safetensors").read_bytes())
    content[-9] ^= 1
    (folder / "head.safetensors").write_bytes(content)
    with pytest.raises(InputError, match="damaged"):
        emorank.load(folder)


def test_a_wrong_name_lists_the_built_in_models():
    with pytest.raises(InputError, match="acted-v1"):
        emorank.load("nonesuch")


def test_a_model_of_format_2_opens_and_keeps_its_scores():
    """examples/make_model.py made it. The built-in acted-v1 is of format 1."""
    model = emorank.load(ROOT / "examples" / "model")
    score = model.score(EXAMPLES / "synthetic-plain.opus")
    assert score.arousal == pytest.approx(4.24, abs=0.1) and model.intervals(score)["arousal_low"] < score.arousal
