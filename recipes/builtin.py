"""Rebuild the built-in models and their cards: python -m recipes.builtin DATA [SIZE...]

DATA holds the directories crema-d, emodb, bangla-ser, harper-valley, ravdess and nemo, with the audio in any format
under its original stems. RAVDESS and nEMO are only ever test sets. Features are cached, so a stopped run resumes.
Some speech is fetched from Debian's packages, with apt-get.
"""

import argparse
import logging
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import torch

import emorank
from emorank.corpus import hear
from emorank.encoders.spec import EncoderSpec
from emorank.encoders.store import resolved
from emorank.evaluation.evaluate import score_corpus
from emorank.model.source import BUILT_IN, SIZES
from emorank.model.stored import StoredModel, write_model
from emorank.ratings.header import EMOTIONAL
from recipes.builtin_card import format_card
from recipes.calibration import calibrate_attribute_head, calibrate_emotion_head, fit_emotion_calibration
from recipes.corpora import SCALE
from recipes.dataset import TEST_CORPORA, TRAINING_CORPORA, Dataset
from recipes.features import extract_feature_set
from recipes.heads import ATTRIBUTE_CORPORA, HeadRecipe, HeadTrainer
from recipes.measures import apply_heads

NOTE = "Listeners rated EmoDB's arousal and valence; the other labels are derived from emotion categories."
PREVIOUS_MODEL = "acted-v4"  # it and its adapter were trained on ATTRIBUTE_CORPORA alone


@dataclass(frozen=True)
class Size:
    """One size's settings.

    Attributes:
        spec: The encoder that features are extracted with.
        block_count: The blocks of it that the model keeps, so that two sizes can share one extraction.
        copy_counts: The augmented copies of each training corpus's clips, and of the calls' turns.
        crema_step: Use only one in so many of CREMA-D's clips.
        adapter: The name of a released adapter. The heads train without it, and are centred and served with it.
            The recipe that trained the adapter acted-v3 is that of commit 2e684bd.
    """

    spec: EncoderSpec
    block_count: int
    copy_counts: dict
    recipe: HeadRecipe
    with_prompts: bool = True
    crema_step: int = 1
    adapter: str | None = None

    def extract_features(self, dataset):
        order = np.random.default_rng(0).permutation(len(dataset.clips))
        clips = (dataset.corpora != "crema-d") | (order % self.crema_step == 0)
        features = extract_feature_set(dataset, self.spec, clips, self.copy_counts, self.with_prompts)
        if self.block_count == self.spec.layers:
            return features
        return features.truncate_features(features.clips.features.shape[1] * self.block_count // self.spec.layers)

    def extract_adapted_features(self, dataset):
        """Of the corpora that the adapter was not trained on."""
        clips = ~np.isin(dataset.corpora, ATTRIBUTE_CORPORA)
        return extract_feature_set(dataset, replace(self.spec, adapter=self.adapter), clips, {"calls": 0}, False)


_TINY, _SMALL = EncoderSpec("openai/whisper-tiny", 3, "means"), EncoderSpec("openai/whisper-small", 6, "means")
_TINY_COPIES = {"crema-d": 1, "emodb": 8, "bangla-ser": 2, "calls": 2}
_ONE_MEMBER = HeadRecipe(member_count=1)
RECIPES = {
    "fast": Size(_TINY, 1, _TINY_COPIES, _ONE_MEMBER.replace_settings(weight_decay=15, input_dropout=0.3)),
    "default": Size(_TINY, 3, _TINY_COPIES, HeadRecipe(), adapter="acted-v3"),
    "accurate": Size(_SMALL, 6, {"crema-d": 1, "emodb": 2, "calls": 0}, _ONE_MEMBER, False, 3),
}


def score_with_previous_model(dataset):
    """[clips, attributes] on the corpora that it was not trained on, and NaN on the others."""
    model, paths = emorank.load(PREVIOUS_MODEL), dataset.select_paths(~np.isin(dataset.corpora, ATTRIBUTE_CORPORA))
    corpus = hear(dataset.ratings, paths, model.encoder, True, None)
    return np.array(list(score_corpus(model.stored, model.name, corpus, corpus.usable).values.values())).T


def build_model(name, dataset):
    """Each training corpus is held out in turn, for calibration. The model itself holds out none of them."""
    size = RECIPES[name]
    plain = size.extract_features(dataset)
    served = size.extract_adapted_features(dataset) if size.adapter else plain
    trainers = {
        corpus: HeadTrainer(dataset, plain, size.recipe, tuple(set(TRAINING_CORPORA) - {corpus}), ("train",))
        for corpus in TRAINING_CORPORA
    }
    trainers[None] = HeadTrainer(dataset, plain, size.recipe, TRAINING_CORPORA, ("train", "dev"))
    features = {fold: plain if fold in ATTRIBUTE_CORPORA else served for fold in trainers}
    unscaled = {fold: each.fit_attribute_head() for fold, each in trainers.items()}
    gains = {fold: trainers[fold].choose_gains(unscaled[fold], features[fold]) for fold in TRAINING_CORPORA}
    gains[None] = gains["bangla-ser"]  # the same clips train its attributes, but it has unseen callers to measure on
    heads = {fold: t.scale_attribute_head(unscaled[fold], gains[fold], features[fold]) for fold, t in trainers.items()}
    emotion_heads = {fold: each.fit_emotion_head() for fold, each in trainers.items()}

    def apply_to_corpus(corpus):
        fold, call_set = (corpus, "dev") if corpus in TRAINING_CORPORA else (None, "test")
        return apply_heads(heads[fold], emotion_heads[fold], dataset, features[fold], corpus, call_set)

    calibration = fit_emotion_calibration({corpus: apply_to_corpus(corpus) for corpus in TRAINING_CORPORA}, dataset)
    for fold, trainer in trainers.items():
        emotion_heads[fold] = calibrate_emotion_head(emotion_heads[fold], trainer, *calibration)
    results = {corpus: apply_to_corpus(corpus) for corpus in (*TRAINING_CORPORA, *TEST_CORPORA)}

    head = calibrate_attribute_head(heads[None], [results[corpus] for corpus in TRAINING_CORPORA], dataset.labels)
    encoder = resolved(replace(size.spec, layers=size.block_count, adapter=size.adapter))
    hashes = np.unique(plain.clips.hashes[trainers[None].clips])
    model = StoredModel(EMOTIONAL, SCALE, encoder, head, True, hashes, {"note": NOTE}, emotion_heads[None])
    card = format_card(name, size, model, dataset, results, score_with_previous_model(dataset))
    write_model(model, BUILT_IN / SIZES[name], card, write_encoder=None)
    print(card)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("sizes", nargs="*", default=list(RECIPES))
    arguments = parser.parse_args()
    logging.basicConfig(level=logging.WARNING, format="%(message)s")
    logging.getLogger("emorank").setLevel(logging.INFO)
    torch.set_flush_denormal(True)  # strong weight decay leaves denormal weights, which are slow
    dataset = Dataset.load(arguments.data)
    for name in arguments.sizes:
        build_model(name, dataset)


if __name__ == "__main__":
    main()
