"""The two recipes. docs/method.md says which of their values come from the paper and which are ours."""

from dataclasses import dataclass

from emorank.encoders.spec import EncoderSpec
from emorank.errors import UsageError


@dataclass(frozen=True)
class HeadSettings:
    """The network on top of the features, and how it is fitted. The defaults are the default recipe's.

    Attributes:
        learning_rate: Of the first layer, which is also the only one under `weight_decay`.
        standardise: Bring features and ratings to zero mean and unit deviation.
        averaged: Keep a running average of the weights, and use that.
        batch_clips: The clips in a batch; a batch built from pairs has half as many pairs.
        sampled_pairs: Train on so many sampled pairs. None trains on every qualifying pair within each batch of clips.
        epoch_of_pairs: With batches built from pairs, an epoch is a pass over all of them, not over as many clips
            as there are.
        least_steps: The shortest epoch, so that a small corpus gets enough steps.
        tolerance: Keep the latest epoch whose development result is this close to the best. On a few
            speakers the peak is mostly luck, and tends to come too early.
        patience: Stop after so many epochs that were not kept; None never stops early.
        copy_share: The probability that a step takes an augmented copy of a clip that has some.
        shift_scale: The size of each feature shift, in standard deviations of the features.
        neutral_batch_turns: The neutral turns in each step.
        neutral_tolerance: How far from neutral those may score at no cost, in standard deviations of the ratings.
        neutral_weight: Of the mean squared distance beyond that, in the same unit.
        neutral_emotion_weight: Of their cross-entropy in the emotion head, relative to that of the labelled clips.
    """

    hidden: tuple[int, ...] = (128, 128, 128)
    layer_norm: bool = False
    input_dropout: float = 0.4
    dropout: float = 0.2
    init_gain: float = 0.3
    standardise: bool = True
    learn_sigma: bool = True
    averaged: bool = True
    learning_rate: float = 3e-4
    later_learning_rate: float = 2e-3
    weight_decay: float = 60.0
    batch_clips: int = 128
    sampled_pairs: int | None = None
    epoch_of_pairs: bool = False
    least_steps: int = 20
    epochs: int = 25
    tolerance: float = 0.005
    patience: int | None = 4
    copy_share: float = 0.6
    shift_scale: float = 0.6
    neutral_batch_turns: int = 32
    neutral_tolerance: float = 0.4
    neutral_weight: float = 1.0
    neutral_emotion_weight: float = 0.1


@dataclass(frozen=True)
class Recipe:
    """Everything that `--recipe` stands for.

    Attributes:
        alphas: The weights of the ranking loss to choose from.
        guarded: Hear only speech, and keep scores within the scale.
        refit: Where the development set was carved from the training speakers, train so many networks on
            both in the end, and average them.
        blend: Take a share of each score from ridge regression, chosen on the development set.
        unbias: Take raters' lasting offsets out of the training clips' ratings, under the plain consensus rule.
    """

    name: str
    encoder: EncoderSpec
    head: HeadSettings
    rule: str
    alphas: tuple[float, ...]
    finetune_epochs: int
    guarded: bool
    refit: int
    blend: bool = False
    unbias: bool = False

    def __post_init__(self) -> None:
        if self.refit > 1 and (self.head.layer_norm or not self.head.hidden):
            raise UsageError("Only heads with hidden layers and no layer norm can be averaged. Set refit to 0 or 1.")


DEFAULT = Recipe(
    name="default",
    encoder=EncoderSpec("openai/whisper-small", layers=6, pooling="means"),
    head=HeadSettings(),
    rule="consensus",
    alphas=(0.1, 0.5, 0.9),
    finetune_epochs=0,
    guarded=True,
    refit=3,
    blend=True,
    unbias=True,
)

PAPER = Recipe(
    name="paper",
    encoder=EncoderSpec("facebook/wav2vec2-large-robust", layers=12, pooling="last"),
    head=HeadSettings(
        hidden=(1024, 1024),
        layer_norm=True,
        input_dropout=0.0,
        dropout=0.5,
        init_gain=1.0,
        standardise=False,
        learn_sigma=False,
        averaged=False,
        learning_rate=1e-5,
        later_learning_rate=1e-5,
        weight_decay=0.0,
        batch_clips=256,
        sampled_pairs=200_000,
        epoch_of_pairs=True,
        least_steps=1,
        epochs=20,
        tolerance=0.0,
        patience=None,
    ),
    rule="agreement",
    alphas=(0.2, 0.3, 0.4, 0.45, 0.6, 0.7),  # every value that the paper reports choosing
    finetune_epochs=10,
    guarded=False,
    refit=0,
)

RECIPES = {recipe.name: recipe for recipe in (DEFAULT, PAPER)}
