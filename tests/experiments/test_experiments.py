import json
import re
from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import kendalltau

import emorank
from emorank.experiments.multitask import _verdict
from emorank.experiments.protocol import Protocol
from emorank.training.fit import Fitter
from tests.support import SEVEN


@pytest.fixture
def arousal(planted):
    return emorank.read_ratings(planted.table, replace(SEVEN, attributes=["arousal"]))


def test_multitask_chooses_on_development_data_writes_its_files_and_resumes(
    arousal, planted, quick, tmp_path, monkeypatch
):
    first = emorank.multitask_experiment(arousal, planted.audio, tmp_path, quick, seeds=2)
    assert {file.name for file in tmp_path.glob("*.*")} == {
        f"multitask.{e}" for e in ("json", "md", "tex", "png", "pdf")
    }
    found = json.loads((tmp_path / "multitask.json").read_text())["attributes"]["arousal"]
    alphas, systems = found["dev"]["alpha"], found["systems"]
    assert systems["case 2"]["alpha"] == alphas[1 + np.mean(found["dev"]["tau"], axis=0)[1:-1].argmax()]
    assert systems["case 3"]["alpha"] == alphas[1 + np.mean(found["dev"]["ccc"], axis=0)[1:].argmax()]
    assert "ccc" not in systems["ranknet"] and systems["ranknet"]["tau"]["value"] > 0.6
    gain = systems["case 1"]["ccc"]["value"] - systems["regression"]["ccc"]["value"]
    assert systems["case 1"]["ccc"]["gain"] == pytest.approx(gain)

    trainings, real = [], Fitter.sweep
    monkeypatch.setattr(Fitter, "sweep", lambda self, *arguments: trainings.append(self.seed) or real(self, *arguments))
    next((tmp_path / "runs").glob("*-1.safetensors")).unlink()
    assert emorank.multitask_experiment(arousal, planted.audio, tmp_path, quick, seeds=2).data == first.data
    assert trainings == [1]
    emorank.multitask_experiment(replace(arousal, values=8 - arousal.values), planted.audio, tmp_path, quick, seeds=1)
    assert trainings == [1, 0]  # other ratings never reuse a run


def test_labels_without_order_runs_two_rules_and_says_why(arousal, planted, quick, tmp_path):
    outcome = emorank.labels_experiment(arousal, planted.audio, tmp_path, quick, seeds=1)
    grid = outcome.data["attributes"]["arousal"]["tau"]
    assert list(grid) == list(grid["agreement"]) == ["consensus", "agreement"] and grid["agreement"]["agreement"] > 0.8
    assert any("does not record the order of listening" in remark for remark in outcome.remarks)


def test_labels_on_simulated_raters_gives_five_by_five_and_is_marked(cli, planted, tiny_whisper, tmp_path):
    simulated, out = tmp_path / "simulated.csv", tmp_path / "out"
    assert cli("simulate", planted.table, "--scale", "1:7", "--attributes", "arousal", "-o", simulated)[0] == 0
    simulated.write_text(re.sub(r"\.(?=\d)", ",", simulated.read_text().replace(",", ";")))  # as a spreadsheet may
    code, shown, _ = cli(
        "experiment", "labels", simulated, *planted.words()[1:], "--encoder", tiny_whisper, "--seeds", 1, "-o", out
    )
    found = json.loads((out / "labels.json").read_text())["attributes"]["arousal"]
    assert (
        code == 0 and [len(row) for row in found["tau"].values()] == [5] * 5 and found["judged_by"] == "planted truth"
    )
    assert found["rules"]["CL1"]["pairs"] > found["rules"]["CL3"]["pairs"] > 0
    assert all(
        "SIMULATED" in text for text in (shown, *((out / f"labels.{e}").read_text() for e in ("json", "md", "tex")))
    )


def test_the_protocol_shares_its_subsets_and_takes_the_papers_tails():
    truth, noise = np.random.default_rng(0).normal(4, 1, (2, 5000))
    protocol, good, poor = (
        Protocol(truth, np.ones(5000, bool), 0),
        (truth + (noise - 4) / 2)[None],
        (truth + noise - 4)[None],
    )
    assert protocol.results("tau", good).shape == protocol.results("ccc", good).shape == (20,)
    assert protocol.results("tau", good).mean() == pytest.approx(kendalltau(good[0], truth).statistic, abs=0.02)
    assert protocol.p("tau", good, poor) < 0.001 and protocol.p("tau", poor, good) > 0.999
    assert protocol.p("ccc", good, poor) == protocol.p("ccc", poor, good) < 0.001
    assert protocol.p("tau", good, good) is None


def test_below_4000_clips_the_verdict_is_the_bootstraps():
    entry = {"p_bootstrap": 0.3, "gain": 0.01, "p_t_test": 0.001, "protocol": 0.51}
    assert [_verdict("tau", entry, {"protocol": 0.5}, clips) for clips in (3999, 4000)] == [
        "no clear difference",
        "better",
    ]
    assert _verdict("tau", entry | {"p_t_test": 0.999}, {"protocol": 0.6}, 4000) == "worse"
