"""What a user can ask of training."""

import math
from dataclasses import dataclass, field, replace

from emorank.encoders.spec import PIPELINE, EncoderSpec
from emorank.errors import UsageError, check_choice
from emorank.files import PathLike
from emorank.model.scorer import Model
from emorank.preferences.rule import Rule
from emorank.ratings.splits import SplitOptions, given_tests
from emorank.ratings.table import Ratings
from emorank.training.recipes import RECIPES, Recipe

MAX_COPY_COUNT = 32
PRIORITIES = ("both", "ranking", "scores")


@dataclass(frozen=True)
class FinetuneOptions:
    """Training the encoder itself, before it is frozen and the heads are fitted.

    Attributes:
        epochs: Left out, the recipe's: 10 for the paper's, and none for the default.
        loss: `ccc`, or `multitask` with the α of `TrainOptions`, 0.5 if that is left out.
        batch_clips: In one step, over all processes.
        mixed_precision: `no`, `bf16` or `fp16`. Left out: half precision on CUDA, and none on a CPU.
        checkpoint_s: The longest time between checkpoints. There is also one after each epoch.
    """

    epochs: int | None = None
    loss: str = "ccc"
    learning_rate: float = 1e-5
    batch_clips: int = 32
    mixed_precision: str | None = None
    checkpoint_s: float = 600

    def __post_init__(self) -> None:
        object.__setattr__(self, "loss", check_choice("fine-tuning loss", self.loss, ("ccc", "multitask")))
        if self.mixed_precision is not None:
            kind = check_choice("mixed precision", self.mixed_precision, ("no", "bf16", "fp16"))
            object.__setattr__(self, "mixed_precision", kind)
        if (self.epochs or 0) < 0 or self.batch_clips < 2 or not 0 < self.learning_rate < math.inf:
            raise UsageError("Fine-tuning needs 0 or more epochs, 2 or more clips a batch, and a rate above 0.")


@dataclass(frozen=True)
class TrainOptions:
    """How to train. What is left out comes from the recipe.

    Attributes:
        recipe: `default`, `paper`, or a `Recipe` of your own.
        priority: What α and the epoch are chosen for: `ranking` (tau), `scores` (CCC) or `both` (their mean).
        alpha: A fixed weight for the ranking loss, from 0 (regression) to 1 (RankNet).
        encoder: A hub name or a folder.
        base: A model to start from, with its encoder. What it has met, the new model has met too.
        folds: Cross-validate on so many groups of speakers first.
        device: `cpu`, `cuda`, `cuda:N`, or `auto` for CUDA where there is one.
        card: Markdown for the top of the model's card, such as its data and their credits.
        augment: Also train on so many augmented copies of each clip: other voices, rooms, microphones and lines.
        neutral: A file or directory of unrated ordinary speech. Its turns are held near neutral, the differences
            between them are added to the clips as feature shifts, and very short turns get cautious scores.
        emotion_column: The column that names each clip's emotion, to train an emotion head on.
    """

    recipe: str | Recipe = "default"
    priority: str = "both"
    alpha: float | None = None
    rule: Rule | None = None
    encoder: str | None = None
    layers: int | None = None
    precision: str = "int8"
    split: SplitOptions = field(default_factory=SplitOptions)
    folds: int | None = None
    finetune: FinetuneOptions = field(default_factory=FinetuneOptions)
    seed: int = 0
    device: str = "auto"
    jobs: int | None = None
    card: str = ""
    base: Model | None = None
    augment: int = 0
    neutral: PathLike | None = None
    emotion_column: str | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "priority", check_choice("priority", self.priority, PRIORITIES))
        if self.alpha is not None and not 0 <= self.alpha <= 1:
            raise UsageError(f"--alpha must be from 0 to 1, not {self.alpha:g}.")
        if self.seed < 0:
            raise UsageError(f"--seed must be 0 or more, not {self.seed}.")
        if not 0 <= self.augment <= MAX_COPY_COUNT:
            raise UsageError(f"--augment must be from 0 to {MAX_COPY_COUNT}, not {self.augment}.")
        if self.neutral is not None and self.alpha == 1:
            raise UsageError("--neutral holds speech at a point on the scale, which --alpha 1 ignores. Lower --alpha.")
        if self.base and (self.encoder or self.layers):
            raise UsageError("--from brings its own encoder. Leave out --encoder and --layers.")
        if self.finetune.epochs is None and self.finetune != FinetuneOptions() and not self.resolve().finetune_epochs:
            raise UsageError("This recipe does not fine-tune by itself. Add --finetune-epochs N.")

    def has_tests(self, ratings: Ratings) -> bool:
        """Whether training on these ratings will have folds or a test set to give results on."""
        given = given_tests(ratings, self.split)
        return bool(self.folds or (self.split.test_share if given is None else given))

    def resolve(self) -> Recipe:
        """The recipe, with the options that override it applied."""
        recipe = self.recipe
        if isinstance(recipe, str):
            recipe = RECIPES[check_choice("recipe", recipe, RECIPES)]
        own = recipe.encoder
        layers = self.layers
        if layers is None and (self.encoder is None or recipe.name == "paper"):  # the paper keeps 12 of any encoder
            layers = own.layers
        encoder = EncoderSpec(self.encoder or own.source, layers, own.pooling, self.precision)
        return replace(
            recipe,
            encoder=replace(self.base.stored.encoder, precision=self.precision, pipeline=PIPELINE)
            if self.base
            else encoder,
            blend=recipe.blend and not self.augment and self.neutral is None,  # ridge trains on the clips alone
            alphas=recipe.alphas if self.alpha is None else (self.alpha,),
            finetune_epochs=recipe.finetune_epochs if self.finetune.epochs is None else self.finetune.epochs,
        )

    def rule_for(self, ratings: Ratings) -> Rule:
        return self.rule or Rule("judged" if ratings.judgements is not None else self.resolve().rule)
