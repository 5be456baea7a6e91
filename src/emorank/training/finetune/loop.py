"""The fine-tuning loop, which one process or many run alike through Accelerate."""

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from accelerate import Accelerator
from accelerate.state import AcceleratorState, is_initialized
from torch import Tensor

from emorank.arrays import Ints
from emorank.corpus import Corpus
from emorank.encoders.encoder import Encoder
from emorank.encoders.export import tuned_on, write_checkpoint
from emorank.encoders.spec import EncoderSpec
from emorank.errors import InputError, UsageError
from emorank.evaluation.metrics import ccc
from emorank.files import replacing
from emorank.parallel import Workers
from emorank.preferences.pairs import DensePairs
from emorank.preferences.rule import find_pairs
from emorank.progress import log, track
from emorank.ratings.splits import Split
from emorank.training.batches import Batch, part_of
from emorank.training.finetune.batches import WindowReader, length_batches
from emorank.training.finetune.regressor import Regressor
from emorank.training.finetune.state import load_state, save_state
from emorank.training.fit import pick_device
from emorank.training.identity import run_key
from emorank.training.losses import batch_loss
from emorank.training.options import TrainOptions


def finetune(corpus: Corpus, split: Split, encoder: Encoder, options: TrainOptions, work: Path) -> EncoderSpec:
    """Train `encoder` on the training clips and return the result, which lies in a folder under `work`.

    The folder is named after all that the result depends on, so a rerun resumes and a changed run does not.
    Of several processes, all but the first exit here: what follows needs only one.
    """
    if corpus.ratings.scale is None:
        raise UsageError("Fine-tuning needs ratings on a scale. For A/B judgements, use --finetune-epochs 0.")
    tuning, epochs = options.finetune, options.resolve().finetune_epochs
    ranking = tuning.loss == "multitask" and (options.alpha, options.rule_for(corpus.ratings), options.resolve().head)
    settings = (encoder.spec.fingerprint, epochs, tuning.learning_rate, tuning.batch_clips, ranking, options.seed)
    folder = work / run_key(corpus, [split.train], settings)
    with _accelerator(options) as accelerator:
        if not (folder / "encoder").is_dir():
            with torch.random.fork_rng([]):
                Tuner(corpus, encoder, options, accelerator).run(split, epochs, folder)
        if accelerator.num_processes > 1:
            accelerator.wait_for_everyone()
            accelerator.end_training()
        if not accelerator.is_main_process:
            raise SystemExit(0)
    return replace(encoder.spec, source=str(folder / "encoder"), revision=None, weights=None, adapter=None)


@contextmanager
def _accelerator(options: TrainOptions) -> Iterator[Accelerator]:
    device = pick_device(options.device)
    on_cpu = device.type == "cpu"
    half = "no" if on_cpu else "bf16" if torch.cuda.is_bf16_supported(including_emulation=False) else "fp16"
    if on_cpu and options.finetune.mixed_precision == "fp16":
        raise UsageError("--mixed-precision fp16 needs a GPU. Use bf16 or no.")
    with nullcontext() if on_cpu else torch.cuda.device(device):  # one process takes the current GPU
        callers_own = is_initialized()
        accelerator = Accelerator(cpu=on_cpu, mixed_precision=options.finetune.mixed_precision or half)
        try:
            yield accelerator
        finally:
            # Accelerate would hold every later run to this device and precision. It has no public way to forget them.
            if not callers_own and accelerator.num_processes == 1:
                AcceleratorState._reset_state(reset_partial_state=True)


class Tuner:
    """Every process draws the same batches and hears its own share of each."""

    def __init__(self, corpus: Corpus, encoder: Encoder, options: TrainOptions, accelerator: Accelerator) -> None:
        self.corpus, self.encoder, self.options, self.accelerator = corpus, encoder, options, accelerator
        ratings, device = corpus.ratings, accelerator.device
        self.reader = WindowReader(corpus, encoder.prepare_input)
        self.ranks = options.finetune.loss == "multitask"
        self.alpha = torch.tensor((0.5 if options.alpha is None else options.alpha) * self.ranks, device=device)
        self.truth = torch.tensor(ratings.consensus, dtype=torch.float32, device=device)
        rule = options.rule_for(ratings) if self.ranks else "consensus"
        self.pairs = [find_pairs(ratings, name, rule) for name in ratings.attributes]
        if not isinstance(self.pairs[0], DensePairs):
            raise UsageError("--finetune-loss multitask needs the consensus or the agreement rule. Use ccc.")

    def run(self, split: Split, epochs: int, folder: Path) -> None:
        corpus, options, accelerator = self.corpus, self.options, self.accelerator
        clips, size = np.flatnonzero(split.train & corpus.usable), options.finetune.batch_clips
        if min(size, len(clips)) < max(accelerator.num_processes, 2):
            raise UsageError("Each process needs a clip in every batch. Raise --finetune-batch, or use fewer.")
        torch.manual_seed(options.seed)
        centre = np.nanmean(corpus.ratings.consensus[clips], axis=0)
        learn_sigma = self.ranks and options.resolve().head.learn_sigma
        regressor = Regressor(self.encoder.spec, self.encoder.size, centre, learn_sigma).to(accelerator.device)
        adam = torch.optim.Adam(
            [p for p in regressor.parameters() if p.requires_grad], options.finetune.learning_rate, fused=True
        )
        checkpoint = folder / "checkpoint.safetensors"
        if done := load_state(checkpoint, adam):
            log.info("Resuming the fine-tuning after step %d.", done)
        model, optimizer = accelerator.prepare(regressor, adam)

        saved = time.monotonic()
        for epoch in range(epochs):
            batches = length_batches(clips, corpus.duration_s, size, np.random.default_rng([options.seed, epoch]))
            if not (remaining := batches[done - epoch * len(batches) :]):
                continue
            model.train()
            for batch, windows in self._hear(remaining, epoch, f"Fine-tuning, epoch {epoch + 1} of {epochs}"):
                # Dropout is seeded by the step, so that a resumed run goes on as an unbroken one would.
                torch.manual_seed(hash((options.seed, done, accelerator.process_index)))
                scores, sigma = model(windows)
                optimizer.zero_grad()
                accelerator.backward(self._loss(batch, self._whole_batch(scores, len(batch)), sigma))
                optimizer.step()
                done += 1
                due = done % len(batches) == 0 or time.monotonic() - saved > options.finetune.checkpoint_s
                if due and accelerator.is_main_process:
                    save_state(checkpoint, adam, done)
                    saved = time.monotonic()
            self._report(regressor, np.flatnonzero(split.dev & corpus.usable), epoch)
        if accelerator.is_main_process:
            with replacing(folder / "encoder") as scratch:
                tuned, met = regressor.encoder, np.union1d(tuned_on(self.encoder.spec), corpus.hashes[clips])
                write_checkpoint(tuned.checkpoint, tuned.layers, scratch, tuned.tensors(), met)
            checkpoint.unlink()

    def _hear(self, batches: Sequence[Ints], epoch: int, label: str) -> Iterator[tuple[Ints, list[Tensor]]]:
        """Each batch, with the audio of this process's share. Threads decode ahead of the training."""
        accelerator = self.accelerator

        def read(batch: Ints) -> list[Tensor]:
            share = batch[accelerator.process_index :: accelerator.num_processes]
            return [torch.from_numpy(self.reader.read_window(clip, epoch)) for clip in share]

        with Workers(self.options.jobs) as workers:
            heard = zip(batches, workers.map(read, batches, ahead=1), strict=True)
            for batch, windows in track(heard, label, len(batches) * accelerator.is_main_process, "batch"):
                yield batch, [window.to(accelerator.device) for window in windows]

    def _whole_batch(self, own: Tensor, size: int) -> Tensor:
        """The scores of every process, with a gradient through this one's.

        CCC and the pairs are not sums over clips, so each process computes the loss of the whole batch.
        Accelerate then averages the processes' gradients where they should add up, hence the factor.
        """
        accelerator = self.accelerator
        placed = own.new_zeros(size, own.shape[1])
        placed[accelerator.process_index :: accelerator.num_processes] = own
        everyone: Tensor = accelerator.reduce(placed.detach(), "sum")
        return everyone.add(placed - placed.detach(), alpha=accelerator.num_processes)

    def _loss(self, clips: Ints, scores: Tensor, sigma: Tensor) -> Tensor:
        batch = Batch(clips, [part_of(clips, pairs, self.ranks) for pairs in self.pairs], sides=1)
        loss = batch_loss(scores.T, self.truth[clips].T, batch, self.alpha.expand_as(sigma), sigma)
        if not loss.isfinite():
            raise InputError("The fine-tuning diverged. Lower --finetune-rate, or use --mixed-precision no.")
        return loss

    @torch.no_grad()
    def _report(self, regressor: Regressor, dev: Ints, epoch: int) -> None:
        if len(dev) < max(self.accelerator.num_processes, 2):
            return
        regressor.eval()
        batches = length_batches(
            dev, self.corpus.duration_s, self.options.finetune.batch_clips, np.random.default_rng(0)
        )
        parts = [
            self._whole_batch(regressor(windows)[0], len(batch))
            for batch, windows in self._hear(batches, 0, "Development")
        ]
        scores, truth = torch.cat(parts).cpu().numpy(), self.corpus.ratings.consensus[np.concatenate(batches)]
        results = [
            f"{name} {float(ccc(ours[np.isfinite(theirs)], theirs[np.isfinite(theirs)])):.3f}"
            for name, ours, theirs in zip(self.corpus.ratings.attributes, scores.T, truth.T, strict=True)
        ]
        log.info("Fine-tuning, epoch %d: development CCC %s.", epoch + 1, ", ".join(results))
