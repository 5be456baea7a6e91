"""Train the voice activity detector: python -m recipes.gate DATA

It fine-tunes the detector `BASE_VERSION`, which this recipe trained from scratch at commit 2e684bd.
It needs apt-get and espeak-ng. A retrained gate moves every score a little, so it takes a new pipeline number.
"""

import argparse
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import onnx
import torch
from torch import nn

from emorank.audio.bands import BANDS, SILENT
from emorank.audio.gate import CONTEXT, LATEST_VAD_VERSION, get_graph_path
from emorank.files import replacing
from emorank.progress import track
from recipes.gate_scenes import load_pools, scene

SCENES, STEPS, BATCH, WIDTH = 30_000, 4_000, 16, 48
BASE_VERSION = 2
DILATIONS, PEAK_REACH = (1, 2, 4, 8, 16), 15
_POOLS = {}  # filled before the fork, so that workers share the audio


class Gate(nn.Module):
    """Band levels [batch, frames, bands] to the log odds of speech, for all but `CONTEXT` frames at either end."""

    def __init__(self, vad_version):
        """Start from the weights of a released detector, whose batch norms are folded into its convolutions."""
        super().__init__()

        def block(kind, *shape, **settings):
            return nn.Sequential(kind(*shape, **settings), nn.ReLU(inplace=True))

        plane = {"stride": (1, 2), "padding": (0, 1)}
        sizes = ((1, 8, (5, 3)), (8, 16, 3), (16, 16, 3))
        self.front = nn.Sequential(*(block(nn.Conv2d, *size, **plane) for size in sizes))
        self.squeeze = block(nn.Conv1d, 16 * BANDS // 8, WIDTH, 1)
        self.steps = nn.ModuleList(block(nn.Conv1d, WIDTH, WIDTH, 3, dilation=d) for d in DILATIONS)
        self.last = nn.Conv1d(WIDTH, 1, 1)
        graph = onnx.load(get_graph_path(vad_version)).graph
        tensors = {tensor.name: torch.tensor(onnx.numpy_helper.to_array(tensor)) for tensor in graph.initializer}
        names = [name for node in graph.node if node.op_type == "Conv" for name in node.input[1:]]
        self.load_state_dict(dict(zip(self.state_dict(), map(tensors.get, names), strict=True)))

    def forward(self, levels):
        # Levels count from the nearby peak and reach 60 dB below it, so gain does not matter.
        peak = nn.functional.max_pool1d(levels.amax(2)[:, None], 2 * PEAK_REACH + 1, 1).clamp(min=SILENT + 3)
        x = (levels[:, PEAK_REACH:-PEAK_REACH] - peak.transpose(1, 2) + 6).relu() / 3
        x = self.squeeze(self.front(x[:, None]).transpose(2, 3).flatten(1, 2))
        for step, reach in zip(self.steps, DILATIONS, strict=True):
            x = x[..., reach:-reach] + step(x)
        return self.last(x)[:, 0]


def generate_scene(seed):
    levels, marks = scene(_POOLS, np.random.default_rng(seed))
    return np.float16(levels), marks


def make_scenes(data, store):
    if not store.exists():
        _POOLS.update(load_pools(data, np.random.default_rng(0)))
        with get_context("fork").Pool() as workers, replacing(store) as scratch, scratch.open("wb") as file:
            made = workers.imap(generate_scene, range(SCENES), chunksize=50)
            levels, marks = zip(*track(made, "Scenes", SCENES, "scene"), strict=True)
            np.savez(file, levels=np.array(levels, np.float16), marks=marks)
    with np.load(store) as scenes:
        return torch.tensor(scenes["levels"]), torch.tensor(scenes["marks"])


def fit(levels, marks):
    """A quarter of each batch is drawn by its latest false-alarm loss, since music seldom passes for speech."""
    torch.manual_seed(0)
    torch.set_flush_denormal(True)
    far_from_speech = nn.functional.max_pool1d(marks[:, None].float(), 21, 1, 10)[:, 0, CONTEXT:-CONTEXT] == 0
    false_alarm_loss = torch.full((len(levels),), 1e-4)
    gate = Gate(BASE_VERSION)
    gate.front.to(memory_format=torch.channels_last)
    optimizer = torch.optim.AdamW(gate.parameters(), weight_decay=0, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, 1.5e-3, total_steps=STEPS, pct_start=0.1)
    for _ in track(range(STEPS), "Training", STEPS, "step"):
        hard = torch.multinomial(false_alarm_loss, BATCH // 4, replacement=True)
        batch = torch.cat([hard, torch.randint(len(levels), (BATCH - len(hard),))])
        tilt = torch.randn(BATCH, 1, 1) * torch.linspace(-0.4, 0.4, BANDS) * (levels[batch] > SILENT + 0.1)
        expected = marks[batch, CONTEXT:-CONTEXT].float()
        loss = nn.functional.binary_cross_entropy_with_logits(gate(levels[batch] + tilt), expected, reduction="none")
        false_alarm_loss[batch] = (loss.detach() * far_from_speech[batch]).mean(1).clamp(1e-4, 0.3)
        optimizer.zero_grad()
        loss.mean().backward()
        nn.utils.clip_grad_norm_(gate.parameters(), 1.0)
        optimizer.step()
        schedule.step()
    return gate.eval()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="holds crema-d, emodb and bangla-ser")
    gate = fit(*make_scenes(parser.parse_args().data, Path("build/gate/scenes.npz")))
    with replacing(get_graph_path(LATEST_VAD_VERSION)) as scratch:
        names = {"input_names": ["levels"], "output_names": ["odds"]}
        axes = {"levels": {1: "frames"}, "odds": {1: "inner_frames"}}
        torch.onnx.export(gate, torch.zeros(1, 200, BANDS), scratch, dynamic_axes=axes, dynamo=False, **names)


if __name__ == "__main__":
    main()
