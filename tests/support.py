"""Made-up audio, ratings and encoders, and the way to the real data."""

import csv
import json
import os
from functools import cache
from pathlib import Path

import av
import numpy as np
import pytest

import emorank
from emorank.audio.decode import decode_file

ROOT = Path(__file__).parent.parent
DATA = Path(os.environ.get("EMORANK_DATA", ROOT.parent / "shared" / "data"))
EXAMPLES = ROOT / "examples" / "clips"
SEVEN = emorank.ReadOptions(scale=emorank.Scale(1, 7))

needs_data = pytest.mark.skipif(
    not DATA.is_dir() and not os.environ.get("EMORANK_REQUIRE_DATA"),
    reason="needs the real corpora; point EMORANK_DATA at them",
)


def voice(seconds=1.0, pitch=150.0, brightness=1.0, rate=16_000, seed=0):
    """Synthetic babble, with enough of speech's gliding pitch, vowels and syllables to pass for it."""
    time_s = np.arange(int(seconds * rate)) / rate
    random = np.random.default_rng(seed)

    def wave(hertz):
        return np.sin(2 * np.pi * hertz * time_s + random.uniform(0, 6)).astype(np.float32)

    course = pitch * (1 + 0.09 * wave(1.7) + 0.03 * wave(4.3))
    phase = (np.cumsum(course.astype(float)) / rate % 1 * 2 * np.pi).astype(np.float32)
    formants = (550 + 220 * wave(4.6), 1500 + 550 * wave(3.1), 2700 + 200 * wave(2.3))
    buzz = sum(
        np.sin(k * phase) / k ** (2 - brightness) * sum(1 / (1 + ((k * course - f) / 110) ** 2) for f in formants)
        for k in range(1, int(3500 / pitch))
    )
    samples = buzz / np.abs(buzz).max() * (1.15 + wave(4.6)) ** 1.5 + random.normal(0, 0.003, len(time_s))
    return (0.3 * samples / np.abs(samples).max()).astype(np.float32)


@cache
def sentence(number):
    """One of the four synthetic example clips, without the silence around it."""
    samples = samples_of(sorted(EXAMPLES.iterdir())[number])
    loud = np.flatnonzero(np.abs(samples) > 0.01)
    return samples[loud[0] : loud[-1]]


def samples_of(path):
    return np.concatenate(list(decode_file(path)))


def pause(seconds):
    return np.zeros(int(seconds * 16_000), np.float32)


def write_audio(path, samples, rate=16_000, codec="pcm_s16le", layout="mono", video=False):
    """Encode floats, [samples] or [samples, channels], into the container that the path's ending names."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with av.open(str(path), "w") as container:
        picture = container.add_stream("mpeg4", rate=1) if video else None
        # FFmpeg 9 can fail to flush LAME's reservoir.
        options = {"reservoir": "0"} if "mp3" in codec else {"strict": "experimental"}
        stream = container.add_stream(codec, rate=rate, layout=layout, options=options)
        if picture:
            picture.cctx.width = picture.cctx.height = 16
            frame = av.VideoFrame.from_ndarray(np.zeros((16, 16, 3), np.uint8), format="rgb24")
            container.mux([*picture.encode(frame), *picture.encode()])
        count = av.AudioLayout(layout).nb_channels
        channels = np.broadcast_to(np.float32(samples).reshape(len(samples), -1), (len(samples), count)).ravel()
        frame = av.AudioFrame.from_ndarray(channels[None], format="flt", layout=layout)
        frame.sample_rate, frame.pts = rate, 0
        container.mux([*stream.encode(frame), *stream.encode()])
    return path


def write_table(path, header, rows):
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([header, *rows])
    return path


def ratings_from(folder, text, name="ratings.csv", **options):
    (folder / name).write_text(text, encoding="utf-8")
    return emorank.read_ratings(folder / name, emorank.ReadOptions(**{"scale": SEVEN.scale, **options}))


def tiny_encoder(folder, family, **settings):
    """Save a random checkpoint in transformers' layout, and return the model."""
    import torch
    import transformers

    torch.manual_seed(0)
    if family == "whisper":
        sizes = {"d_model": 32, "encoder_layers": 3, "encoder_attention_heads": 2, "encoder_ffn_dim": 64}
        sizes |= {"decoder_layers": 1, "decoder_attention_heads": 2, "decoder_ffn_dim": 8, "vocab_size": 8}
        sizes |= {"pad_token_id": 0, "bos_token_id": 1, "eos_token_id": 2, "decoder_start_token_id": 1}
    else:
        sizes = {"hidden_size": 32, "num_hidden_layers": 3, "num_attention_heads": 2, "intermediate_size": 64}
        sizes |= {"conv_dim": [16] * 7, "num_conv_pos_embeddings": 8, "num_conv_pos_embedding_groups": 4}
    model = transformers.AutoModel.from_config(transformers.AutoConfig.for_model(family, **sizes | settings)).eval()
    with torch.no_grad():  # fresh gains are 1 and biases 0, which would hide a mix-up among them
        for parameter in model.parameters():
            parameter += 0.08 * torch.randn_like(parameter)
    model.save_pretrained(folder)
    edit_json(folder / "config.json", lambda config: config.update(num_hidden_layers=3))  # the hub's Whispers have it
    return model


LARGE = {"feat_extract_norm": "layer", "do_stable_layer_norm": True, "conv_bias": True}


def edit_json(path, change):
    content = json.loads(path.read_text())
    change(content)
    path.write_text(json.dumps(content))
