from itertools import pairwise

import av
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from emorank.audio.decode import decode_file
from emorank.audio.excerpt import Excerpt, wav_excerpts
from emorank.audio.turns import LONGEST_TURN, MARGIN, TurnCutter, first_turn
from emorank.training.augmentation import effects
from recipes import synthetic
from tests.support import DATA, needs_data, pause, samples_of, sentence, voice, write_audio

TALK = np.r_[pause(1.013), sentence(0), pause(2), sentence(1), pause(0.8), voice(11), pause(3)]


def turns_of(samples, block=1 << 30, live=False):
    cutter = TurnCutter(live)
    turns = [turn for at in range(0, len(samples), block) for turn in cutter.push(samples[at : at + block], False)]
    return [(start / 16_000, (start + len(heard)) / 16_000) for start, heard in turns + cutter.push(samples[:0], True)]


def test_turns_are_cut_at_pauses_with_true_times():
    hiss = np.random.default_rng(0).normal(0, 3e-4, len(TALK)).astype(np.float32)
    first, second, *rest = turns_of(TALK + hiss)
    lengths = [len(sentence(number)) / 16_000 for number in (0, 1)]
    assert first == pytest.approx((1.013, 1.013 + lengths[0]), abs=0.2)
    assert second == pytest.approx((3.013 + lengths[0], 3.013 + sum(lengths)), abs=0.2)
    assert len(rest) > 1 and sum(end - start for start, end in rest) == pytest.approx(11, abs=0.4)


@settings(max_examples=8)
@given(st.integers(700, 200_000), st.booleans())
def test_cuts_do_not_depend_on_how_the_samples_arrive(block, live):
    assert turns_of(TALK, block, live) == turns_of(TALK)


@given(st.lists(st.integers(1, 130), min_size=1, max_size=30), st.data())
def test_a_turn_is_bounded_and_never_revised(runs, data):
    speech = np.repeat(np.arange(len(runs)) % 2 == 1, [n if at % 2 else n // 4 for at, n in enumerate(runs)])
    levels = np.random.default_rng(0).random(len(speech))
    final, heard = first_turn(speech, levels, True), data.draw(st.integers(0, len(speech)))
    assert first_turn(speech[:heard], levels[:heard], False) in (None, final)
    assert (final is None) == (not speech.any())
    assert final is None or (final[0] == speech.argmax() and 0 < final[1] - final[0] <= LONGEST_TURN + MARGIN)


@pytest.mark.parametrize("kind", dict.fromkeys(synthetic.KINDS))
def test_noise_tones_and_tunes_are_not_speech(kind):
    random = np.random.default_rng(7)
    assert sum(bool(turns_of(np.float32(kind(48_000, random) / 30))) for _ in range(20)) <= 1


@needs_data
@pytest.mark.parametrize(
    "change",
    [
        lambda x, _: x,
        lambda x, _: x / 100,
        lambda x, _: effects.simulate_telephone(x),
        synthetic.whispered,
        lambda x, _: effects.shift_pitch(x, 2),
    ],
    ids=["shouted", "quiet", "telephone", "simulated whisper", "an octave up"],
)
def test_unseen_actors_are_kept(change):
    paths, random = sorted((DATA / "ravdess" / "audio").glob("03-01-0[45]-02-01-*"))[::2], np.random.default_rng(0)
    assert len(paths) == 24 and all(turns_of(np.float32(change(samples_of(path), random))) for path in paths)


def test_times_follow_the_players_clock_through_a_late_start_and_a_gap(tmp_path):
    with av.open(str(tmp_path / "a.mkv"), "w") as container:
        picture, stream = (
            container.add_stream("mpeg4", rate=1),
            container.add_stream("pcm_f32le", 16_000, layout="mono"),
        )
        picture.cctx.width = picture.cctx.height = 16
        container.mux([*picture.encode(av.VideoFrame(16, 16, "yuv420p")), *picture.encode()])
        for start_s in (2, 9):
            frame = av.AudioFrame.from_ndarray(sentence(1)[None], format="flt", layout="mono")
            frame.sample_rate, frame.pts = 16_000, start_s * 16_000
            container.mux(stream.encode(frame))
    assert [start for start, _ in turns_of(samples_of(tmp_path / "a.mkv"))] == pytest.approx([2, 9], abs=0.1)


FORMS = [("a.wav", "pcm_s16le"), ("a.mp3", "libmp3lame"), ("a.flac", "flac"), ("a.mka", "flac")]


@pytest.mark.parametrize(("name", "codec"), FORMS)
def test_a_file_that_was_cut_short_says_so_and_a_whole_one_does_not(tmp_path, name, codec):
    path, reasons = write_audio(tmp_path / name, np.resize(TALK, 60 * 16_000), codec=codec), []
    list(decode_file(path, cut_short=reasons.append))
    assert not reasons
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 3 // 4])
    assert 40 < sum(map(len, decode_file(path, cut_short=reasons.append))) / 16_000 < 50
    assert "cut short: its header promises 60." in reasons[0]


def test_a_short_file_that_ends_in_half_a_packet_is_cut_short_and_not_damaged(tmp_path):
    path, reasons = write_audio(tmp_path / "a.flac", voice(6), codec="flac"), []
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 3 // 5])
    assert sum(map(len, decode_file(path, cut_short=reasons.append))) > 48_000 and reasons


@pytest.mark.parametrize(("name", "codec"), [*FORMS, ("a.m4a", "aac"), ("a.opus", "libopus"), ("a.aac", "aac")])
def test_an_excerpt_is_the_audio_at_its_times(tmp_path, name, codec):
    chirp = np.sin(2 * np.pi * np.cumsum(np.linspace(200, 900, 70 * 16_000)) / 16_000) / 3
    whole = samples_of(path := write_audio(tmp_path / name, chirp, codec=codec))
    wanted = [Excerpt(0.5, 2), Excerpt(1, 1.5), Excerpt(31.25, 32.5), Excerpt(67, 68)]
    for (start_s, end_s, _), content in zip(wanted, wav_excerpts(path, wanted, len(whole) / 16_000), strict=True):
        (tmp_path / "clip.wav").write_bytes(content)
        clip, start = samples_of(tmp_path / "clip.wav"), int(start_s * 16_000)
        assert len(clip) == (end_s - start_s) * 16_000
        shifts = range(-16, 17)  # Matroska keeps time to the millisecond
        assert min(np.abs(clip - whole[start + by : start + by + len(clip)])[100:-100].max() for by in shifts) < 0.05


def test_turns_never_overlap():
    assert all(earlier[1] <= later[0] for earlier, later in pairwise(turns_of(TALK)))
