"""The built-in model, through the library."""

import os
import shutil

import numpy as np
import pytest
import soxr

import emorank
from emorank import InputError, UsageError
from tests.support import DATA, EXAMPLES, needs_data, pause, samples_of, sentence, voice, write_audio

CLIPS = sorted(EXAMPLES.iterdir())


def values(score):
    return np.array(list(score.values.values()))


def test_a_clip_scores_the_same_alone_in_a_folder_and_under_any_jobs(builtin, tmp_path):
    folder = shutil.copytree(EXAMPLES, tmp_path / "clips")
    write_audio(folder / "long.wav", np.concatenate([samples_of(clip) for clip in CLIPS * 3]))
    alone = [builtin.score(path) for path in sorted(folder.iterdir())]
    assert max(score.duration_s for score in alone) > 24
    for jobs in (1, 2, 5):
        assert list(emorank.load(jobs=jobs).score_files(folder)) == alone


def test_an_array_scores_like_its_file(builtin):
    assert builtin.score(samples_of(CLIPS[0]), 16_000).values == builtin.score(CLIPS[0]).values
    with pytest.raises(UsageError, match="sample_rate"):
        builtin.score(voice())


@needs_data
@pytest.mark.parametrize(
    ("name", "rate", "codec", "layout", "gain"),
    [
        ("a.flac", 16_000, "flac", "mono", 1),
        ("a.wav", 44_100, "pcm_s16le", "mono", 1),
        ("a.wav", 48_000, "pcm_s24le", "stereo", 1),
        ("a.wav", 16_000, "pcm_s16le", "mono", 0.1),
        ("a.wav", 16_000, "pcm_f32le", "mono", 10),
    ],
)
def test_container_rate_channels_and_gain_barely_matter(builtin, tmp_path, name, rate, codec, layout, gain):
    moves = []
    for corpus, step in (("ravdess", 13), ("emodb", 10), ("crema-d", 123)):
        for path in sorted((DATA / corpus / "audio").iterdir())[::step]:
            changed = write_audio(
                tmp_path / name, soxr.resample(samples_of(path), 16_000, rate) * gain, rate, codec, layout
            )
            moves.append(np.abs(values(builtin.score(changed)) - values(builtin.score(path))))
    assert np.mean(moves, axis=0).max() < 0.1


@needs_data
def test_the_built_in_model_orders_the_emotions_of_unseen_actors(builtin):
    def mean(emotion):
        return np.mean(
            [values(s) for s in builtin.score_files((DATA / "ravdess" / "audio").glob(f"03-01-{emotion}-02-01-*"))],
            axis=0,
        )

    calm, happy, sad, angry = map(mean, ("02", "03", "04", "05"))
    assert angry[0] > calm[0] + 2 and happy[1] > angry[1] + 1 and angry[2] > sad[2] + 1


def test_bad_audio_gets_a_status_and_the_rest_is_scored(builtin, tmp_path):
    write_audio(tmp_path / "good.wav", voice())
    write_audio(tmp_path / "silent.wav", np.zeros(32_000))
    write_audio(tmp_path / "silent.mp3", np.zeros(32_000), codec="libmp3lame")
    write_audio(tmp_path / "blip.wav", voice(0.01))
    write_audio(tmp_path / "nan.wav", np.r_[voice(20), np.nan], codec="pcm_f32le")
    (tmp_path / "empty.wav").touch()
    (tmp_path / "corrupt.mp3").write_bytes(np.random.default_rng(0).bytes(5000))
    scores = {os.path.basename(score.file): score for score in builtin.score_files([tmp_path, tmp_path / "gone.wav"])}  # noqa: PTH119
    assert {name: score.status for name, score in scores.items()} == {
        **dict.fromkeys(("corrupt.mp3", "empty.wav", "nan.wav", "gone.wav"), "unreadable"),
        "good.wav": "ok",
        "silent.wav": "no_speech",
        "silent.mp3": "no_speech",
        "blip.wav": "too_short",
    }
    assert all((score.arousal is None) == (score.status != "ok") for score in scores.values())
    assert "NaN" in scores["nan.wav"].reason and "no such file" in scores["gone.wav"].reason
    assert builtin.score(np.zeros(0), 16_000).status == "too_short"


def test_silence_around_a_clip_does_not_move_its_score(builtin):
    speech = sentence(1)
    padded = builtin.score(np.r_[pause(32), speech, pause(5)], 16_000)
    assert padded.values == builtin.score(speech, 16_000).values


@needs_data
def test_a_rooms_hiss_around_a_clip_barely_moves_its_score(builtin):
    moves, random = [], np.random.default_rng(0)
    for path in sorted((DATA / "ravdess" / "audio").iterdir())[::5]:
        speech = samples_of(path)
        before, after = (random.normal(0, speech.std() / 300, random.integers(16_000, 80_000)) for _ in range(2))
        moves.append(values(builtin.score(np.r_[before, speech, after], 16_000)) - values(builtin.score(path)))
    assert np.abs(moves).mean() < 0.08


def test_rank_and_compare_agree_with_the_scores(builtin):
    ranked = builtin.rank([EXAMPLES, "gone.wav"], "Arousal")
    order = [score.arousal for score in ranked[:-1]]
    assert order == sorted(order, reverse=True) and ranked[-1].file == "gone.wav"
    assert builtin.rank([EXAMPLES, "gone.wav"], "arousal", top=99, lowest=True) == ranked[-2::-1]
    forward, backward = (
        builtin.compare(ranked[0].file, ranked[-2].file),
        builtin.compare(ranked[-2].file, ranked[0].file),
    )
    assert forward["arousal"] > 0.6 and forward["valence"] + backward["valence"] == pytest.approx(1)
    with pytest.raises(InputError, match=r"gone\.wav"):
        builtin.compare(CLIPS[0], "gone.wav")
    with pytest.raises(UsageError, match="arousal, valence, dominance"):
        builtin.rank(EXAMPLES, "anger")


@pytest.mark.parametrize(
    ("name", "fingerprint", "expected"),
    [
        ("acted-v1", "74558ce1e15d0137", [4.5257, 3.0464, 4.7820]),  # model format 1, and pipeline 1
        ("acted-v2", "74c1ec1542afbaee", [4.9033, 2.6636, 5.2729]),
        ("acted-v2-fast", "1b6563344271f729", [4.8125, 2.9388, 5.3782]),
        ("acted-v2-accurate", "f011581567533ea1", [5.2894, 2.4867, 5.5697]),
        ("acted-v3", "eff9b076d104700c", [4.9561, 2.7544, 5.3159]),  # model format 3, with an adapter
        ("acted-v4", "d001c9a9498d6fbd", [4.9237, 3.4252, 5.0827]),
        ("anchored-v1", "22cda5df5203fc8a", [4.8882, 3.2108, 4.9759]),  # model format 4, and pipeline 3
        ("anchored-v1-fast", "7a20cbf60ec7f966", [4.9901, 3.3585, 5.2228]),
        ("anchored-v1-accurate", "bbf98d592a7f474d", [4.8969, 3.6121, 4.9643]),
    ],
)
def test_the_built_in_models_scores_never_change(name, fingerprint, expected):
    """A change to decoding, the gate, the front end or the graphs that moves these needs a new pipeline number."""
    model = emorank.load(name)
    assert model.stored.fingerprint == fingerprint
    np.testing.assert_allclose(values(emorank.load(name, precision="fp32").score(CLIPS[0])), expected, atol=2e-3)
    np.testing.assert_allclose(values(model.score(CLIPS[0])), expected, atol=0.15)
