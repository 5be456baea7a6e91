from fractions import Fraction

import av
import numpy as np
import pytest

import emorank
from tests.support import pause, samples_of, voice, write_audio


def test_a_recording_holds_the_decoded_samples_and_gives_their_peaks(tmp_path):
    path = write_audio(tmp_path / "a.flac", np.r_[pause(1), -np.abs(voice(1)), pause(2)], codec="flac")
    recording = emorank.read_recording(path, most_s=4)
    assert (recording.samples == samples_of(path)).all()
    assert recording.peaks(4) == pytest.approx([0, 0.3, 0, 0], abs=1e-3)
    assert len(emorank.Recording(pause(0)).peaks(4)) == 0


def test_a_header_that_states_too_much_is_refused_before_decoding(tmp_path, monkeypatch):
    path = write_audio(tmp_path / "a.flac", pause(3), codec="flac")
    monkeypatch.setattr("emorank.audio.decode.gather", None)
    with pytest.raises(emorank.TooLong, match="over 2 s"):
        emorank.read_recording(path, most_s=2)


def test_a_header_that_states_too_little_is_not_believed(tmp_path):
    content = bytearray(write_audio(tmp_path / "a.flac", pause(30), codec="flac").read_bytes())
    content[22:26] = (16_000).to_bytes(4)  # STREAMINFO's count of samples
    (tmp_path / "a.flac").write_bytes(content)
    with av.open(str(tmp_path / "a.flac")) as container:
        assert container.duration == av.time_base
    with pytest.raises(emorank.TooLong):
        emorank.read_recording(tmp_path / "a.flac", most_s=10)


def test_gaps_in_the_timestamps_count(tmp_path):
    with av.open(str(tmp_path / "hours.ts"), "w") as container:
        stream = container.add_stream("mp2", rate=48_000, layout="mono")
        for step in range(20):
            frame = av.AudioFrame.from_ndarray(np.ones((1, 1152), np.int16), format="s16", layout="mono")
            frame.sample_rate, frame.time_base, frame.pts = 48_000, Fraction(1, 48_000), step * 48_000 * 1800
            container.mux(stream.encode(frame))
    assert (tmp_path / "hours.ts").stat().st_size < 100_000
    with pytest.raises(emorank.TooLong):
        emorank.read_recording(tmp_path / "hours.ts", most_s=60)


def test_channels_kept_apart_each_count(tmp_path):
    path = write_audio(tmp_path / "a.wav", pause(3), layout="stereo")
    assert emorank.read_recording(path, most_s=4).samples.shape == (48_000,)
    with pytest.raises(emorank.TooLong):
        emorank.read_recording(path, channels=True, most_s=4)


def test_an_unknown_codec_is_unreadable(tmp_path):
    content = bytearray(write_audio(tmp_path / "a.wav", pause(1)).read_bytes())
    content[20:22] = b"\x77\x77"  # the format's tag
    (tmp_path / "a.wav").write_bytes(content)
    with pytest.raises(emorank.UnreadableAudio, match="its codec"):
        emorank.read_recording(tmp_path / "a.wav", most_s=2)
