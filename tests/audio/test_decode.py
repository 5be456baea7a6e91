import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from emorank.audio.decode import UnreadableAudio, decode_array, decode_file
from emorank.audio.find import expand_paths
from emorank.audio.swing import may_hold_speech
from emorank.audio.tracks import Track, cut_tracks
from emorank.audio.windows import LONGEST, WINDOW, EvenCutter
from tests.support import voice, write_audio


def tone(rate, seconds=2):
    return 0.4 * np.sin(2 * np.pi * 440 * np.arange(rate * seconds) / rate)


@pytest.mark.parametrize(
    ("name", "codec", "rate", "layout"),
    [
        ("a.wav", "pcm_u8", 8_000, "mono"),
        ("a.wav", "pcm_mulaw", 8_000, "stereo"),
        ("a.wav", "pcm_s24le", 96_000, "5.1"),
        ("a.wav", "pcm_s32le", 22_050, "7.1"),
        ("a.wav", "pcm_f64le", 44_100, "stereo"),
        ("a.flac", "flac", 48_000, "stereo"),
        ("a.mp3", "libmp3lame", 44_100, "stereo"),
        ("a.m4a", "aac", 44_100, "mono"),
        ("a.m4a", "aac", 48_000, "7.1"),
        ("a.ogg", "vorbis", 44_100, "stereo"),
        ("a.opus", "libopus", 48_000, "mono"),
        ("a.webm", "libopus", 48_000, "stereo"),
        ("a.mp4", "aac", 48_000, "stereo"),
        ("a.mkv", "flac", 16_000, "mono"),
    ],
)
def test_every_container_gives_the_tone_at_its_pitch_level_and_length(tmp_path, name, codec, rate, layout):
    path = write_audio(tmp_path / name, tone(rate), rate, codec, layout, video=name.endswith(("mp4", "mkv")))
    samples = np.concatenate(list(decode_file(path)))
    assert len(samples) == pytest.approx(32_000, abs=800)
    assert np.abs(np.fft.rfft(samples[8_000:24_000])).argmax() == 440
    assert samples[8_000:24_000].std() == pytest.approx(0.4 / 2**0.5, rel=0.15)


def test_a_long_file_arrives_in_blocks(tmp_path):
    blocks = list(decode_file(write_audio(tmp_path / "long.flac", tone(16_000, 60), codec="flac")))
    assert sum(map(len, blocks)) == 60 * 16_000
    assert max(map(len, blocks)) < 10 * 16_000


def test_joined_recordings_may_change_rate_midway(tmp_path):
    parts = [write_audio(tmp_path / f"{rate}.aac", tone(rate), rate, "aac").read_bytes() for rate in (44_100, 22_050)]
    (tmp_path / "joined.aac").write_bytes(b"".join(parts))
    assert sum(map(len, decode_file(tmp_path / "joined.aac"))) == pytest.approx(64_000, rel=0.05)


@pytest.mark.parametrize(
    "text",
    [
        "ffconcat version 1.0\nfile real.wav\n",
        "#EXTM3U\n#EXT-X-TARGETDURATION:2\n#EXTINF:2,\nreal.wav\n#EXT-X-ENDLIST\n",
    ],
)
def test_a_playlist_is_not_followed(tmp_path, text):
    write_audio(tmp_path / "real.wav", voice())
    (tmp_path / "list.wav").write_text(text)
    with pytest.raises(UnreadableAudio):
        list(decode_file(tmp_path / "list.wav"))


def test_a_name_is_never_a_protocol(tmp_path, monkeypatch):
    write_audio(tmp_path / "a.wav", voice()).rename(tmp_path / "concat:b.wav")
    monkeypatch.chdir(tmp_path)
    assert sum(map(len, decode_file(type(tmp_path)("concat:b.wav")))) == 16_000


def test_arrays_of_any_type_and_shape_agree():
    samples = voice()
    for other in (np.stack([samples] * 2), np.stack([samples] * 2, axis=1), (samples * 2**15).astype(np.int16)):
        np.testing.assert_allclose(np.concatenate(list(decode_array(other, 16_000))), samples, atol=1e-4)


@given(st.integers(4_000, 5 * WINDOW), st.integers(5_000, 3 * WINDOW))
def test_windows_cover_the_samples_however_they_arrive(length, block):
    samples = np.arange(length, dtype=np.float32)
    blocks = (samples[start : start + block] for start in range(0, length, block))
    windows = [window.samples for _, window in cut_tracks(blocks, [Track()], EvenCutter)]
    assert list(map(len, windows)) == [len(window.samples) for window in EvenCutter().push(samples, last=True)]
    assert np.array_equal(np.concatenate(windows), samples)
    assert all(min(length, LONGEST - WINDOW) <= len(window) <= LONGEST for window in windows)


def test_the_first_pipelines_gate_goes_by_swing_and_not_by_gain():
    hiss = np.random.default_rng(0).normal(0, 0.01, 48_000).astype(np.float32)
    assert may_hold_speech(voice()) and may_hold_speech(voice() / 300)
    assert not any(map(may_hold_speech, (np.zeros(16_000), np.full(16_000, 0.3), hiss, tone(16_000))))


def test_folders_are_searched_in_order_without_hidden_files_or_loops(tmp_path):
    for name in ("b.WAV", "a.mp3", "notes.txt", "._a.mp3", "sub/c.flac", ".trash/d.wav"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    (tmp_path / "sub" / "loop").symlink_to(tmp_path)
    assert expand_paths([tmp_path, tmp_path / "a.mp3"]) == [str(tmp_path / n) for n in ("a.mp3", "b.WAV", "sub/c.flac")]


def test_a_stray_packet_is_skipped_aloud_and_many_are_damage(tmp_path, caplog):
    content = write_audio(tmp_path / "a.mp3", tone(44_100, 6), 44_100, "libmp3lame").read_bytes()
    (tmp_path / "joined.mp3").write_bytes(content * 2)
    assert sum(map(len, decode_file(tmp_path / "joined.mp3"))) == pytest.approx(12 * 16_000, rel=0.02)
    assert "joined.mp3: skipped 1 of" in caplog.text

    damaged = bytearray(write_audio(tmp_path / "a.flac", voice(6), codec="flac").read_bytes())
    damaged[20_000:-20_000:997] = bytes(len(damaged[20_000:-20_000:997]))
    (tmp_path / "a.flac").write_bytes(damaged)
    with pytest.raises(UnreadableAudio, match="damaged"):
        list(decode_file(tmp_path / "a.flac"))


def test_a_tag_in_another_encoding_is_no_obstacle(tmp_path):
    path = write_audio(tmp_path / "a.wav", tone(16_000))
    content = path.read_bytes()
    assert b"Lavf" in content  # the tag that names the encoder
    path.write_bytes(content.replace(b"Lavf", "déjà".encode("latin-1")))
    assert sum(map(len, decode_file(path))) == 32_000
