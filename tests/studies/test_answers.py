import shutil

import av
import numpy as np
import pytest

import emorank
from tests.studies.support import Clock, exported, new_study, number_of, take_part
from tests.support import voice, write_audio, write_table


@pytest.fixture
def study(manifest, tmp_path):
    """One sequence of 8 clips, and a repeat."""
    with new_study(sorted(manifest.parent.glob("*.wav"))[:8], tmp_path / "study") as study:
        yield study


def neighbours(study):
    ratings = emorank.read_ratings(study.folder)
    return int((ratings.previous >= 0).sum())


def test_an_answer_needs_the_audio_and_the_time_to_hear_it(study):
    study.clock = clock = Clock(tick=0)
    token = study.join(study.invitation)
    clock.now += 100
    with pytest.raises(emorank.Refused, match="Listen to the end"):
        study.answer(token, 1, {"arousal": 4})
    study.listen(token, 1)
    clock.now += 0.1
    with pytest.raises(emorank.Refused, match="Listen to the end"):
        study.answer(token, 1, {"arousal": 4})
    clock.now += 0.2
    assert study.answer(token, 1, {"arousal": 4}).trial == 2


@pytest.mark.parametrize("answer", [{}, {"arousal": 8}, {"arousal": "4"}, {"arousal": True}, {"arousal": 4, "x": 1}])
def test_only_the_scales_points_are_answers(study, answer):
    token = study.join(study.invitation)
    study.listen(token, 1)
    with pytest.raises(emorank.Refused, match="one of: 1, 2"):
        study.answer(token, 1, answer)


def test_a_retry_is_stored_once_and_nothing_else_can_be_answered_or_heard(study):
    token = study.join(study.invitation)
    study.listen(token, 1)
    assert study.answer(token, 1, {"arousal": 4}) == study.answer(token, 1, {"arousal": 4})
    for trial in (1, 3, 0, 10**30):
        for answer in ({"arousal": 5}, None):
            with pytest.raises(emorank.Refused, match="not your current clip"):
                study.answer(token, trial, answer)
        with pytest.raises(emorank.Refused, match="not your current clip"):
            study.listen(token, trial)
    assert [row["arousal"] for row in exported(study)] == ["4"]


def test_raters_share_sequences_in_both_directions_until_each_is_full(manifest, tmp_path):
    study = new_study(manifest, tmp_path / "study", raters_per_clip=3, sequences_per_rater=1, repeat_share=0)
    first, second, third, fourth = (take_part(study)[1] for _ in range(4))
    assert first == second[::-1] == third and len(first) == 16 and not set(first) & set(fourth)
    steps = np.count_nonzero(np.diff([number % 7 for (number,) in first]))
    assert emorank.find_pairs(study.folder, "arousal", emorank.Rule("consecutive", min_votes=3)).count == steps > 10


def test_an_abandoned_sequence_goes_to_someone_else(manifest, tmp_path):
    study = new_study(manifest, tmp_path / "study", raters_per_clip=1)
    left = take_part(study, most=1)[1]
    assert take_part(study, most=1)[1] != left
    study.clock.now += 3600
    assert take_part(study, most=1)[1] == left


def test_a_skip_and_a_long_break_end_adjacency_and_a_short_one_does_not(study):
    token, _ = take_part(study, most=2)
    study.answer(token, 3, None)
    take_part(study, token, most=2)
    study.clock.now += 301
    take_part(study, token, most=1)
    study.clock.now += 280
    take_part(study, token, most=1)
    rows = exported(study)
    assert " ".join(f"{row['session']}:{row['order']}" for row in rows) == "1:1 1:2 2:4 2:5 3:6 3:7"
    assert neighbours(study) == 3 and rows[0]["time"] == "2027-01-15T08:00:20.000+00:00"


def test_repeats_measure_consistency_and_stay_out_of_the_consensus(study):
    answers = iter([2] * 8 + [7])
    _, heard = take_part(study, judge=lambda _: next(answers))
    assert heard[8] in heard[:4] and len(heard) == 9
    assert (emorank.read_ratings(study.folder).consensus == 2).all()
    assert emorank.find_pairs(study.folder, "arousal", "consecutive").count == 0
    assert emorank.audit(study.folder).raters["rater-001"]["arousal"]["repeat_error"] == 5
    assert study.report().raters[0].repeat_error == 5 and study.report().answers == 8


def test_practice_comes_first_and_never_counts(manifest, tmp_path):
    practice = emorank.ClipOptions(practice=[manifest.parent / "secret05.wav"])
    study = new_study(manifest, tmp_path / "study", practice, completion_code="C0DE")
    token = study.join(study.invitation)
    assert study.step(token) == emorank.Step("rater-001", "practice", 1, 0, 1)
    assert take_part(study, token, most=1)[1] == [(5,)]
    total = study.step(token).total
    with pytest.raises(emorank.InputError, match="no answers yet"):
        emorank.read_ratings(study.folder)
    heard = take_part(study, token)[1]
    assert len(heard) == total and len(set(heard)) == 23 and (5,) not in heard
    assert study.step(token) == emorank.Step("rater-001", "finished", None, total, total, "C0DE")


def test_skipping_most_clips_earns_no_code(study):
    token, _ = take_part(study, most=4)
    ends = [study.answer(token, trial, None) for trial in range(5, 10)]
    assert (ends[-1].stage, ends[-1].completion_code) == ("finished", None)


def test_choices_become_judgements_whichever_side_a_clip_was_on(manifest, tmp_path):
    study = new_study(manifest, tmp_path / "study", task="choose", pairs_per_clip=1, raters_per_clip=2)
    token = study.join(study.invitation)
    study.listen(token, 1, 0)
    with pytest.raises(emorank.Refused, match="Listen to the end"):
        study.answer(token, 1, {"arousal": "A"})
    first, second = take_part(study, token)[1], take_part(study)[1]
    assert first[0][::-1] in second and first[0] not in second[:15]
    ratings = emorank.read_ratings(study.folder)
    pairs = emorank.find_pairs(ratings, "arousal", "judged").sample(100)
    assert len(pairs.winner) == 21 and (pairs.winner > pairs.loser).all() and (pairs.strength == 2).all()
    assert set(ratings.fact("split")) == {"train", "dev", "test"} and len(set(ratings.fact("speaker"))) == 6
    take_part(study, judge=lambda *_: "A")
    study.exclude("rater-003")
    report = study.report()
    assert [rater.repeat_error for rater in report.raters] == [0, 0, 1]
    assert report.attributes["arousal"] == {"alpha": 1, "rules": {"judged": {"pairs": 21, "coverage": 1}}}


def test_an_excluded_rater_is_stopped_and_can_be_let_back(study):
    take_part(study)
    token, _ = take_part(study, most=3)
    study.exclude("rater-002")
    assert list(emorank.read_ratings(study.folder).raters) == ["rater-001"] and study.report().answers == 8
    assert study.step(token).stage == "closed"
    with pytest.raises(emorank.Refused, match="closed"):
        study.answer(token, 4, None)
    study.exclude("rater-002", False)
    assert study.step(token).trial == 4 and study.report().answers == 11


def test_an_erased_rater_leaves_no_trace_in_the_folder(manifest, tmp_path):
    def stored():
        return b"".join(path.read_bytes() for path in study.folder.iterdir() if path.is_file())

    study = new_study(manifest, tmp_path / "study", ask_id="Your number")
    take_part(study, study.join(study.invitation, "participant-stays"), judge=lambda _: 1)
    token, _ = take_part(study, study.join(study.invitation, "participant-goes"), judge=lambda _: 7)
    traces = (b"participant-goes", b'"arousal": 7')
    assert all(trace in stored() for trace in traces) and token.encode() not in stored()
    assert "participant" not in study.export()
    study.erase("rater-002")
    assert not any(trace in stored() for trace in traces) and b"participant-stays" in stored()
    with pytest.raises(emorank.UnknownToken):
        study.step(token)
    assert study.step(study.join(study.invitation, "next")).rater == "rater-003"


def test_raters_get_the_sound_without_its_tags(tmp_path):
    samples = voice(0.3, rate=48_000)
    for name in ("a", "b"):
        with av.open(str(tmp_path / f"{name}.flac"), "w") as container:
            container.metadata["title"] = "furious"
            stream = container.add_stream("flac", rate=48_000, layout="mono")
            frame = av.AudioFrame.from_ndarray(samples[None], format="flt", layout="mono")
            frame.sample_rate = 48_000
            container.mux([*stream.encode(frame), *stream.encode()])
    study = new_study(tmp_path, tmp_path / "study")
    wav = study.listen(study.join(study.invitation), 1)
    assert b"furious" in (study.audio / "a.flac").read_bytes() and number_of(wav) == 10
    assert np.abs(np.frombuffer(wav[44:], "<i2") / 32_767)[::2].std() == pytest.approx(np.abs(samples).std(), rel=0.02)
    assert len(wav) == 44 + 2 * 9600  # a bare header, and the samples


def test_a_link_out_of_the_study_is_not_followed(study, manifest, caplog):
    shutil.rmtree(study.audio)
    study.audio.symlink_to(manifest.parent)
    with pytest.raises(emorank.Refused, match="cannot be played") as refusal:
        study.listen(study.join(study.invitation), 1)
    assert "secret" not in str(refusal.value) and "outside the study" in caplog.text


def test_the_export_reads_back_the_same_and_holds_no_formula(tmp_path):
    names = ["=1+1.wav", "@a, b.wav", "-é.wav"]
    for number, name in enumerate(names):
        write_audio(tmp_path / "clips" / name, voice(0.2 + number / 100))
    table = write_table(tmp_path / "clips" / "list.csv", ["file", "speaker"], [[name, "=cmd()"] for name in names])
    study = new_study(table, tmp_path / "study", scale=emorank.Scale(-3, 3))
    take_part(study, judge=lambda number: number - 3)
    assert {(row["file"], row["speaker"]) for row in exported(study)} == {(f"./{n}", "'=cmd()") for n in names}
    (tmp_path / "out.csv").write_text(study.export(), encoding="utf-8")
    direct = emorank.read_ratings(study.folder)
    again = emorank.read_ratings(tmp_path / "out.csv", emorank.ReadOptions(direct.scale))
    assert list(again.clips) == list(direct.clips) == sorted(names)
    assert (again.values == direct.values).all() and (again.previous == direct.previous).all()
