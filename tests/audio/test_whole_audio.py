"""Audio is decoded whole, or reported."""

import io
import os
import wave

import av
import ml_dtypes
import numpy as np
import pytest

import emorank
from emorank.audio.decode import decode_array, decode_file
from emorank.audio.excerpt import Excerpt, wav_excerpts
from emorank.audio.find import expand_paths
from tests.support import samples_of, voice, write_audio

SPEECH = voice(3)
PCM_16 = np.int16(SPEECH * 2**15)


def decode_samples(*arguments, **options):
    return np.concatenate(list(decode_array(*arguments, **options)))


@pytest.mark.parametrize("layout", ["mono", "stereo"])
@pytest.mark.parametrize(
    ("name", "codec"),
    [
        ("a.wav", "pcm_s64le"),
        ("a.w64", "pcm_s24le"),
        ("a.aiff", "pcm_s24be"),
        ("a.aiff", "pcm_s8"),
        ("a.au", "pcm_f64be"),
    ],
)
def test_every_pcm_depth_and_byte_order_gives_the_samples(tmp_path, name, codec, layout):
    np.testing.assert_allclose(
        samples_of(write_audio(tmp_path / name, SPEECH, 16_000, codec, layout)), SPEECH, atol=0.01
    )


@pytest.mark.parametrize("gains", [(1, -1), (1, -0.8), (1, -1, -1, 1)])
def test_channels_of_opposite_polarity_do_not_cancel(tmp_path, gains):
    channels, expected = SPEECH[:, None] * np.float32(gains), SPEECH * np.abs(gains).mean()
    path = write_audio(tmp_path / "a.wav", channels, layout="stereo" if len(gains) == 2 else "quad")
    for mono in (samples_of(path), decode_samples(channels, 16_000, channel_axis=1)):
        np.testing.assert_allclose(mono, expected, atol=1e-4)


def test_unrelated_channels_are_averaged():
    other = voice(3, 210, seed=5)
    np.testing.assert_allclose(decode_samples(np.c_[SPEECH, other], 16_000), (SPEECH + other) / 2, atol=1e-6)


def test_the_default_track_is_decoded_and_exported(tmp_path):
    with av.open(tmp_path / "a.mkv", "w") as container:
        streams = [container.add_stream("pcm_s16le", 16_000, layout="mono") for _ in range(2)]
        streams[1].disposition = av.stream.Disposition.default
        for stream, samples in zip(streams, (0 * PCM_16, PCM_16), strict=True):
            frame = av.AudioFrame.from_ndarray(samples[None], format="s16", layout="mono")
            frame.sample_rate, frame.pts = 16_000, 0
            container.mux(stream.encode(frame))
    np.testing.assert_allclose(samples_of(tmp_path / "a.mkv"), SPEECH, atol=1e-4)
    assert next(wav_excerpts(tmp_path / "a.mkv", [Excerpt(0, 3)], 3)).endswith(PCM_16.tobytes())


@pytest.mark.parametrize(
    ("name", "codec"), [("a.wav", "le"), ("a.w64", "le"), ("a.aiff", "be"), ("a.caf", "be"), ("a.au", "be")]
)
def test_audio_beyond_the_declared_size_is_decoded(tmp_path, name, codec):
    path = write_audio(tmp_path / name, SPEECH[:16_000], codec=f"pcm_s16{codec}")
    path.write_bytes(path.read_bytes() + PCM_16[16_000:].astype("<i2" if codec == "le" else ">i2").tobytes())
    np.testing.assert_allclose(samples_of(path), SPEECH, atol=1e-4)


@pytest.mark.parametrize(
    "trailer", [b"LIST" + (4000).to_bytes(4, "little") + bytes(4000), b"ID3\x04" + bytes(4000)], ids=["chunk", "tag"]
)
def test_metadata_after_the_audio_is_not_decoded(tmp_path, trailer):
    path = write_audio(tmp_path / "a.wav", SPEECH)
    path.write_bytes(path.read_bytes() + trailer)
    assert len(samples_of(path)) == len(SPEECH)


@pytest.mark.parametrize(
    ("name", "codec"),
    [("a.aac", "aac"), ("a.mp3", "libmp3lame"), ("a.ogg", "vorbis"), ("a.oga", "flac"), ("a.opus", "libopus")],
)
def test_chained_streams_may_change_rate_and_export_whole(tmp_path, name, codec):
    rates = (48_000, 24_000)
    parts = [write_audio(tmp_path / name, voice(3, rate=rate), rate, codec, "stereo").read_bytes() for rate in rates]
    (path := tmp_path / name).write_bytes(b"".join(parts))
    duration_s = sum(map(len, decode_file(path))) / 16_000
    assert duration_s == pytest.approx(6, abs=0.2)
    with wave.open(io.BytesIO(next(wav_excerpts(path, [Excerpt(2, 5)], duration_s)))) as clip:
        assert clip.getnframes() / clip.getframerate() == pytest.approx(3, abs=0.01)


@pytest.mark.parametrize(
    ("suffix", "muxer", "codec", "rate"),
    [
        ("ulaw", "mulaw", "pcm_mulaw", 8000),
        ("al", "alaw", "pcm_alaw", 8000),
        ("sln16", "s16le", "pcm_s16le", 16_000),
        ("g722", "g722", "g722", 16_000),
    ],
)
def test_headerless_telephone_audio_has_its_rate_and_is_found(tmp_path, suffix, muxer, codec, rate):
    tone = np.int16(8000 * np.sin(2 * np.pi * 440 * np.arange(2 * rate) / rate))
    with av.open(path := tmp_path / f"call.{suffix}", "w", format=muxer) as container:
        stream, frame = (
            container.add_stream(codec, rate, layout="mono"),
            av.AudioFrame.from_ndarray(tone[None], "s16", "mono"),
        )
        frame.sample_rate, frame.pts = rate, 0
        container.mux([*stream.encode(frame), *stream.encode()])
    samples = samples_of(path)
    assert len(samples) == 32_000 and np.abs(np.fft.rfft(samples[:16_000])).argmax() == 440
    assert expand_paths(tmp_path) == [str(path)]


def test_raw_gsm_has_fifty_frames_a_second(tmp_path):
    (tmp_path / "a.gsm").write_bytes((b"\xd8" + bytes(range(32))) * 100)
    assert len(samples_of(tmp_path / "a.gsm")) == 32_000


def test_a_directory_search_goes_by_content_and_counts_the_rest(tmp_path, caplog):
    write_audio(tmp_path / "a.ts", SPEECH, codec="aac")
    write_audio(tmp_path / "b.wav", SPEECH).rename(tmp_path / "b")
    for name in ("code.ts", "project.sln", "notes.txt"):
        (tmp_path / name).write_text("Some text.\r\n" * 50)
    if hasattr(os, "mkfifo"):
        os.mkfifo(tmp_path / "pipe.wav")
    caplog.set_level("INFO", "emorank")
    assert expand_paths(tmp_path) == [str(tmp_path / name) for name in ("a.ts", "b")]
    assert f"skipped {3 + hasattr(os, 'mkfifo')} files that are not audio (1 .ts, 1 .txt" in caplog.text


def test_a_truncated_file_says_so_in_its_score_and_row(builtin, cli, tmp_path):
    path = write_audio(tmp_path / "a.wav", SPEECH)
    path.write_bytes(path.read_bytes()[:60_000])
    for score in (builtin.score(path), *builtin.score_files(path)):
        assert score.status == "ok" and "its header promises 3.0 s" in score.reason
    assert cli("rank", path, "--by", "arousal", "--format", "csv")[1].strip().endswith(",truncated")


@pytest.mark.parametrize(
    "samples",
    [
        PCM_16.tolist(),
        np.int32(PCM_16),
        np.int64(PCM_16),
        np.int32(PCM_16) << 8,
        np.int32(PCM_16) << 16,
        SPEECH.astype(ml_dtypes.bfloat16),
        np.c_[SPEECH, SPEECH].tolist(),
    ],
    ids=["list", "int32", "int64", "24-bit", "32-bit", "bfloat16", "list of frames"],
)
def test_wide_integer_and_other_arrays_keep_their_level(samples):
    np.testing.assert_allclose(decode_samples(samples, 16_000), SPEECH, atol=2e-3)


def test_tensors_with_gradients_or_in_bfloat16_are_decoded():
    import torch

    tensor = torch.tensor(SPEECH, requires_grad=True)
    for samples in (tensor, tensor.bfloat16()[None]):
        np.testing.assert_allclose(decode_samples(samples, 16_000), SPEECH, atol=2e-3)


@pytest.mark.parametrize(
    "batch", [np.stack([SPEECH] * 8), [SPEECH, SPEECH], [SPEECH, SPEECH[:9000]]], ids=["array", "list", "ragged"]
)
def test_a_batch_is_not_mixed_into_one_clip(builtin, batch):
    with pytest.raises(emorank.UsageError, match="Score each clip by itself"):
        builtin.score(batch, 16_000)


def test_many_channels_are_mixed_once_their_axis_is_named(builtin):
    assert builtin.score(np.stack([SPEECH] * 4), 16_000, channel_axis=0).values == builtin.score(SPEECH, 16_000).values
