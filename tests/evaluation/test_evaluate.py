import json
import re
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from scipy.stats import kendalltau

import emorank
from emorank import EvaluateOptions, InputError
from emorank.audio.decode import decode_file
from emorank.evaluation.human import human_reference
from emorank.evaluation.measure import resampling_units
from emorank.evaluation.metrics import ccc
from emorank.ratings.splits import make_split
from tests.support import EXAMPLES, ratings_from, write_audio


def test_evaluate_leaves_out_what_the_model_met_and_measures_what_users_get(planted, trained):
    ratings = planted.ratings()
    result = emorank.evaluate(ratings, planted.audio, trained.model)
    assert result.left_out == {"met_in_training": 160 - result.clips} and result.warnings == []
    assert result.attributes == trained.results["test"].attributes

    tested = make_split(ratings, emorank.SplitOptions(), 0).tested
    paths = [
        planted.audio / s / name
        for s, name in zip(ratings.facts["speaker"][tested], ratings.clips[tested], strict=True)
    ]
    scores, truth = np.array([trained.model.score(path).valence for path in paths]), ratings.consensus[tested, 1]
    assert result.attributes["valence"]["tau"] == pytest.approx(kendalltau(scores, truth).statistic)
    assert result.attributes["valence"]["ccc"] == pytest.approx(ccc(scores, truth))


def test_a_renamed_lossless_copy_is_still_met(planted, trained, tmp_path):
    speaker = planted.ratings().facts["speaker"][make_split(planted.ratings(), emorank.SplitOptions(), 0).train][0]
    original = next((planted.audio / speaker).iterdir())
    write_audio(tmp_path / "new.flac", next(decode_file(original)), codec="flac")
    with pytest.raises(InputError, match="1 met_in_training"):
        emorank.evaluate(ratings_from(tmp_path, "file,arousal\nnew,4\n"), tmp_path, trained.model)


def test_scales_are_mapped_and_the_output_says_so(planted, trained):
    ratings = planted.ratings()
    percent = replace(ratings, scale=emorank.Scale(0, 100), values=(ratings.values - 1) / 6 * 100)
    result = emorank.evaluate(percent, planted.audio, trained.model)
    assert result.attributes["arousal"]["ccc"] == pytest.approx(trained.results["test"].attributes["arousal"]["ccc"])
    assert any("mapped end to end from 1:7 to 0:100" in note for note in result.notes)


def test_groups_and_a_paired_comparison(planted, trained, builtin):
    result = emorank.evaluate(planted.ratings(), planted.audio, trained.model, EvaluateOptions(builtin, ["Speaker"]))
    assert sum(found["arousal"]["clips"] for found in result.groups["Speaker"].values()) == result.clips
    valence = result.attributes["valence"]
    gain = valence["against"]["ccc"]
    assert gain["difference"] == pytest.approx(valence["ccc"] - gain["other"]) and gain["difference"] > 0.2


def test_one_rater_against_the_rest(tmp_path):
    values = np.random.default_rng(0).integers(1, 8, (30, 3))
    ratings = ratings_from(
        tmp_path,
        "file,r1_arousal,r2_arousal,r3_arousal\n"
        + "".join(f"c{n:02},{a},{b},{c}\n" for n, (a, b, c) in enumerate(values)),
    )
    expected = np.mean([kendalltau(values[:, k], np.delete(values, k, 1).mean(1)).statistic for k in range(3)])
    assert human_reference(ratings, 0, np.ones(30, bool), values[:, 0] * 1.0, 0)["tau"] == pytest.approx(expected)


def test_the_command_gives_json_csv_and_a_page_that_stands_alone(cli, planted, trained, tmp_path):
    table = tmp_path / "r.csv"
    table.write_text(planted.table.read_text().replace(",f\n", ",<script>$x^\n").replace(",m\n", ",<script>m\n"))
    words = [
        "evaluate",
        table,
        *planted.words()[1:],
        "--model",
        trained.model.name,
        "--by",
        "sex",
        "--split-by",
        "clip",
    ]
    code, out, _ = cli(*words, "--format", "json", "--report", tmp_path / "report.html")
    low, high = json.loads(out)["attributes"]["arousal"]["tau_interval"]
    assert code == 0 and low <= trained.results["test"].attributes["arousal"]["tau"] <= high
    page = (tmp_path / "report.html").read_text()
    assert "<script>" not in page and "&lt;script&gt;" in page
    assert [link[:14] for link in re.findall(r'(?:src|href)="([^"]*)', page)] == ["data:image/png"] * 2
    assert cli(*words, "--format", "csv")[1].startswith("attribute,group,clips,ccc,tau,")


def test_audit_finds_what_was_planted(cli, planted, tmp_path):
    for name, source in {"a": "s0/clip000", "b": "s1/clip001", "twin": "s0/clip000"}.items():
        shutil.copy(planted.audio / f"{source}.wav", tmp_path / f"{name}.wav")
    write_audio(tmp_path / "quiet.wav", np.zeros(16_000))
    clips = [
        ("a", 1, "x,train"),
        ("b", 2, "y,train"),
        ("quiet", 3, "y,test"),
        ("twin", 4, "z,test"),
        ("gone", 5, "z,test"),
    ]
    rows = [
        f"{name},{rater},{x + lean},{facts},\n"
        for name, x, facts in clips
        for rater, lean in (("p", 0), ("q", 0), ("high", 2))
    ]
    (tmp_path / "r.csv").write_text("file,rater,arousal,speaker,split,repeat\n" + "".join(rows) + "a,p,4,x,train,yes\n")
    code, out, _ = cli("audit", tmp_path / "r.csv", "--scale", "1:7", "--audio", tmp_path, "--format", "json")
    found = json.loads(out)
    assert code == 1 and found["audio"] == {"missing_audio": ["gone"], "no_speech": ["quiet"]}
    assert found["duplicates"] == [["a", "twin"]] and len(found["warnings"]) == 2
    assert found["raters"]["high"]["arousal"] == {"ratings": 5, "bias": 2, "tau": 1}
    assert found["raters"]["p"]["arousal"]["repeat_error"] == 3
    assert found["attributes"]["arousal"]["rules"]["consensus"] == {"pairs": 10, "coverage": 1}
    assert "order of listening" in found["notes"][0]
    assert "Krippendorff" in cli("audit", tmp_path / "r.csv", "--scale", "1:7")[1]


def test_judgements_are_shown_with_their_pairs_and_no_ccc(builtin, tmp_path):
    first, second, third = (Path(score.file).name for score in builtin.rank(EXAMPLES, "arousal", 3))
    text = f"winner,loser\n{first},{second}\n{first},{third}\n{third},{second}\n"
    result = emorank.evaluate(ratings_from(tmp_path, text, attributes=["arousal"]), EXAMPLES, builtin)
    assert result.tables()[0].text().split()[4:12] == [
        "attribute",
        "clips",
        "pairs",
        "tau",
        "arousal",
        "3",
        "3",
        "0.333",
    ]


def test_resampling_by_clip_ignores_a_column_of_that_name(tmp_path):
    ratings = ratings_from(tmp_path, "file,arousal,clip\na,1,first\nb,2,first\n")
    assert resampling_units(ratings, "clip").tolist() == ["a", "b"]
