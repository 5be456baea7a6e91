"""Encoding beside the peers and the hardware's limit, on the same audio: python -m benchmarks.speed DATA"""

import math
import subprocess
from functools import partial
from pathlib import Path

import numpy as np
import torch

import emorank
from benchmarks import paper_size
from benchmarks.harness import WORK, audiobook, data_folder, fresh, peers_python, race, show, spread, verdict
from emorank.audio.decode import SAMPLE_RATE
from emorank.encoders.encoder import GPU_JOBS, Encoder
from emorank.encoders.spec import EncoderSpec
from emorank.parallel import Workers, available_cores
from emorank.training.fit import torch_threads
from recipes import sounds
from recipes.sounds import write_wav

CLIPS, ROUNDS = 12, 3
COPIES = 10  # of the clips, for the contenders that would otherwise finish too soon to be timed
PRODUCTS = 40
PAPER_SIZE = EncoderSpec(str(paper_size.FOLDER), 12, "last")
RUNTIME, INT8, TRANSFORMERS, SMILE = "ONNX Runtime fp32", "ONNX Runtime, stock int8", "transformers fp32", "openSMILE"
TARGETS = {
    ("Paper-size encoder", RUNTIME): 3,
    ("Paper-size encoder", TRANSFORMERS): 5,
    ("default", RUNTIME): 40,
    ("default", SMILE): 3,
    ("fast", RUNTIME): 70,
}


def cut_clips(data):
    """Clips of 3 to 9 s, longest first, so that no contender ends with one core idle for long."""
    ends = np.cumsum(np.linspace(9, 3, CLIPS) * SAMPLE_RATE).astype(int)
    return np.split(sounds.read(audiobook(data), 600)[60 * SAMPLE_RATE :], ends)[:-1]


def each(encode, clips, jobs):
    with Workers(jobs) as workers:
        return list(workers.map(encode, clips, ahead=len(clips)))


def both_ways(name, make, items):
    """A peer with all cores on each clip, and with a clip on each core. The faster will stand for it."""
    cores = available_cores()
    return {
        (name, threads): partial(each, make(threads), items, cores // threads) for threads in dict.fromkeys((cores, 1))
    }


def transformers_on(threads):
    def encode(clip):
        with torch_threads(threads):
            return paper_size.in_transformers(clip)

    return encode


def folder_of(name, clips):
    folder = fresh(WORK / name)
    for number, clip in enumerate(clips):
        write_wav(folder / f"{number:03}.wav", clip)
    return folder


def opensmile(folder):
    return float(subprocess.check_output([peers_python(), Path(__file__).with_name("opensmile_rate.py"), folder]))


def on_cpu(clips):
    ours, reference = Encoder(PAPER_SIZE).encode, paper_size.in_transformers(clips[-1]).numpy()
    if (error := np.linalg.norm(ours(clips[-1]) - reference) / np.linalg.norm(reference)) > 0.05:
        raise RuntimeError(f"The encoders do not do the same work: they differ by {error:.1%}.")
    copies, models = folder_of("clips", clips * COPIES), ("accurate", "default", "fast")
    contenders = {
        **both_ways(RUNTIME, partial(paper_size.in_onnx_runtime, paper_size.EXPORT), clips),
        **both_ways(INT8, partial(paper_size.in_onnx_runtime, paper_size.STOCK_INT8), clips),
        **both_ways(TRANSFORMERS, transformers_on, clips),
        **both_ways("product", paper_size.bare_product, range(PRODUCTS)),
        ("Paper-size encoder", 0): partial(each, ours, clips, None),
        (SMILE, 0): partial(opensmile, copies),
        **{(size, 0): partial(lambda model: list(model.score_files(copies)), emorank.load(size)) for size in models},
    }
    best = {}
    for (name, _), taken in race(contenders, ROUNDS).items():
        best[name] = min(best.get(name, taken), taken, key=np.median)

    limit = 2 * math.prod(paper_size.PRODUCT) * PRODUCTS / best.pop("product") / 1e9
    reached = paper_size.operations(clips) / best["Paper-size encoder"] / 1e9
    audio_s = sum(map(len, clips)) / SAMPLE_RATE
    rates = {name: audio_s * (COPIES if name in (SMILE, *models) else 1) / taken for name, taken in best.items()}
    peers = (RUNTIME, INT8, TRANSFORMERS, SMILE)

    def ratio(name, peer):
        found, target = np.median(rates[name] / rates[peer]), TARGETS.get((name, peer))
        return f"{found:.2f}" + (f" ({verdict(target, found >= target)})" if target else "")

    rows = [[name, spread(rate, ".1f"), *(ratio(name, peer) for peer in peers)] for name, rate in rates.items()]
    show("Throughput", ["Work", "× real time", *(f"× {peer}" for peer in peers)], rows)
    share = reached / limit
    rows = [[spread(limit), spread(reached), spread(share, ".0%"), verdict("60%", np.median(share) >= 0.6)]]
    show("G operations a second", ["A bare int8 product", "The paper-size encoder", "Share", "Target"], rows)


def on_gpu(clips):
    ours = Encoder(EncoderSpec(PAPER_SIZE.source, 12, "last", "fp32"), cuda=True).encode
    contenders = {
        "transformers fp16, clip by clip": partial(each, partial(paper_size.in_transformers, device="cuda"), clips, 1),
        "emorank": partial(each, ours, clips, GPU_JOBS),
    }
    audio_s = sum(map(len, clips)) / SAMPLE_RATE
    rows = [[name, spread(audio_s / taken)] for name, taken in race(contenders, ROUNDS).items()]
    show(f"The paper-size encoder on {torch.cuda.get_device_name()}", ["Work", "× real time"], rows)


if __name__ == "__main__":
    clips = cut_clips(data_folder(__doc__))
    paper_size.build()
    on_cpu(clips)
    if torch.cuda.is_available():
        on_gpu(clips * 50)
