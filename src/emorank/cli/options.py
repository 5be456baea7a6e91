"""Groups of options that several commands share, each beside the code that turns it into library objects."""

from argparse import Action, ArgumentError, ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Callable
from pathlib import Path
from typing import Any

import emorank


def given(arguments: Namespace, *names: str, **renamed: str) -> dict[str, Any]:
    """The options that were typed, as keywords, so that defaults live in the library alone."""
    sources = {name: name for name in names} | renamed
    return {name: value for name, source in sources.items() if (value := getattr(arguments, source, None)) is not None}


def listed(text: str) -> list[str]:
    return [part.strip() for part in text.split(",") if part.strip()]


class StoreWithoutLoss(Action):
    """Replaces argparse's `store`, which keeps only the last value of a repeated option.

    The values of a comma-separated option are joined. Any other option may be repeated only with the same value.
    """

    _was_given = False

    def __call__(
        self, parser: ArgumentParser, namespace: Namespace, values: Any, option_string: str | None = None
    ) -> None:
        if self._was_given and option_string is not None:
            earlier = getattr(namespace, self.dest)
            if self.type is listed or self.nargs in ("+", "*"):
                values = [*earlier, *(value for value in values if value not in earlier)]
            elif values != earlier:
                raise ArgumentError(self, f"takes one value, and was given both {earlier} and {values}")
        self._was_given = True
        setattr(namespace, self.dest, values)


def assignments(option: str, texts: list[str] | None, form: str) -> dict[str, str]:
    if wrong := [text for text in texts or [] if "=" not in text]:
        raise emorank.UsageError(f"{option} takes {form}, not {wrong[0]!r}.")
    first_texts: dict[str, str] = {}
    for text in texts or []:
        if (earlier := first_texts.setdefault(text.partition("=")[0].strip().casefold(), text)) != text:
            raise emorank.UsageError(f"{option} was given both {earlier!r} and {text!r}. Keep one.")
    return dict(text.split("=", 1) for text in texts or [])


def whole(text: str) -> int:
    if not (text.isdecimal() and len(text) <= 12):
        raise ArgumentTypeError(f"{text!r} is not a whole number of up to 12 digits")
    return int(text)


def positive(text: str) -> int:
    if not whole(text):
        raise ArgumentTypeError("it must be 1 or more")
    return int(text)


def add_jobs(parser: ArgumentParser) -> None:
    parser.add_argument("--jobs", type=positive, metavar="N", help="cores to use (default: all)")


def add_channels(add: Callable[..., object]) -> None:
    add("--channels", action="store_true", help="score each channel by itself, as for the two sides of a call")


def add_seed(parser: ArgumentParser) -> None:
    parser.add_argument("--seed", type=whole, default=0, metavar="N", help="for all that is random (default: 0)")


def add_audio(parser: ArgumentParser) -> None:
    parser.add_argument("--audio", metavar="DIR", help="the folder that holds the rated audio; a study has its own")


def audio_folder(arguments: Namespace, ratings: emorank.Ratings) -> Path:
    if arguments.audio is not None:
        return Path(arguments.audio)
    if ratings.audio is None:
        raise emorank.UsageError(f"Give --audio, the folder that holds the clips that {ratings.source} names.")
    return ratings.audio


def add_model(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("model").add_argument
    add("--model", metavar="NAME|DIR", help="fast, default, accurate, a model folder or a hub name")
    add("--precision", metavar="int8|fp32", help="default: the one that the model was trained with")
    add("--device", metavar="cpu|cuda", help="default: cpu; cuda needs the train extra")
    add_jobs(parser)


def load_model(arguments: Namespace, name: str | None) -> emorank.Model:
    return emorank.load(name, **given(arguments, "jobs", "precision", "device"))


def chosen_model(arguments: Namespace) -> emorank.Model | None:
    """None if no option speaks of the model, so that an archive can supply its own."""
    return load_model(arguments, arguments.model) if given(arguments, "model", "precision", "device") else None


def add_address(parser: ArgumentParser, port: int) -> None:
    add = parser.add_argument_group("serving").add_argument
    add("--host", metavar="H", help="default: 127.0.0.1, which only this computer can reach")
    add("--port", type=whole, default=port, metavar="N", help=f"default: {port}; 0 takes any free one")
    add("--public-url", metavar="URL", help="the address that people use, behind a proxy or a tunnel")


def add_ratings(parser: ArgumentParser) -> None:
    parser.add_argument("ratings", metavar="RATINGS", help="CSV, TSV, xlsx, Parquet, JSON Lines, a study, or IEMOCAP")
    add = parser.add_argument_group("reading the ratings").add_argument
    add("--scale", metavar="LO:HI", help="the ends of the rating scale, unless the format has its own")
    add("--attributes", type=listed, metavar="A,B", help="default: arousal, valence and dominance")
    add("--column", action="append", default=[], metavar="ROLE=NAME", help="map a column, as in rater=Judge")
    add("--anchors", metavar="FILE", help="read category votes, placed by this table")
    add("--info", metavar="FILE", help="more columns (speaker, split, sex), joined by file or speaker")
    add("--speaker-pattern", metavar="REGEX", help="find the speaker in each file name, as in '^(\\d+)_'")
    add("--rows-in-order", action="store_true", help="each rater's rows are in the order of listening")
    add("--raters", type=listed, metavar="A,B", help="with a column per rater: ann,bo for ann_arousal and bo_arousal")
    add("--where", action="append", metavar="COLUMN=VALUE", help="use only the rows that have this value")
    add("--whole-files", action="store_true", help="ignore start and end columns: each row rates its whole file")
    add("--ignore-directories", action="store_true", help="identify each file by its name alone")


def read_ratings(arguments: Namespace) -> emorank.Ratings:
    options = emorank.ReadOptions(
        scale=None if arguments.scale is None else emorank.Scale.parse(arguments.scale),
        columns=assignments("--column", arguments.column, "ROLE=NAME, such as file=Clip"),
        **given(arguments, "attributes", "anchors", "info", "speaker_pattern", "rows_in_order"),
        where=assignments("--where", arguments.where, "COLUMN=VALUE, such as kind=speech"),
        **given(arguments, "raters", "whole_files", "ignore_directories"),
    )
    return emorank.read_ratings(arguments.ratings, options)


def add_rule(parser: ArgumentParser, default: str) -> None:
    add = parser.add_argument_group("preferences").add_argument
    add("--rule", metavar="RULE", help=f"consensus, agreement, consecutive or judged (default: {default})")
    add("--margin", type=float, metavar="X", help="the least difference, in rating units")
    add("--min-votes", type=positive, metavar="K", help="the raters that a consecutive or judged pair needs")
    add("--raw-votes", action="store_true", default=None, help="do not let opposing votes cancel")


def make_rule(arguments: Namespace, default: str) -> emorank.Rule:
    return emorank.Rule(
        getattr(arguments, "rule", None) or default, **given(arguments, "margin", "min_votes", "raw_votes")
    )


def add_split(parser: ArgumentParser, makes_sets: bool = True) -> None:
    add = parser.add_argument_group("splits").add_argument
    add("--split-by", metavar="COLUMN|clip", help="the column that groups clips (default: speaker)")
    add("--test-speakers", type=listed, metavar="A,B", help="test on these speakers; * matches anything")
    add("--test-set", metavar="NAME", help="which of several test sets in the split column")
    if makes_sets:
        add("--test-share", type=float, metavar="X", help="held out where there is no split (default: 0.15)")


def split_options(arguments: Namespace) -> emorank.SplitOptions:
    return emorank.SplitOptions(**given(arguments, "test_speakers", "test_set", "test_share", by="split_by"))


def add_training(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("recipe").add_argument
    add("--recipe", metavar="default|paper", help="default: a frozen Whisper encoder and a small head")
    add("--encoder", metavar="NAME|DIR", help="a Whisper, wav2vec2, HuBERT or WavLM checkpoint")
    add("--layers", type=positive, metavar="N", help="keep the encoder's lowest N blocks")
    add("--precision", metavar="int8|fp32", help="of the compiled encoder (default: int8)")
    add("--device", metavar="auto|cpu|cuda", help="where PyTorch trains (default: CUDA if there is one)")
    add = parser.add_argument_group("fine-tuning the encoder").add_argument
    add("--finetune-epochs", type=whole, metavar="N", help="default: 0, or 10 in the paper recipe")
    add("--finetune-loss", metavar="ccc|multitask", help="default: ccc")
    add("--finetune-rate", type=float, metavar="X", help="Adam's learning rate (default: 1e-5)")
    add("--finetune-batch", type=positive, metavar="N", help="clips in a step, over all processes (default: 32)")
    add("--mixed-precision", metavar="no|bf16|fp16", help="default: half precision on CUDA only")
    add_split(parser)
    add_seed(parser)
    add_jobs(parser)


def train_options(arguments: Namespace, ratings: emorank.Ratings) -> emorank.TrainOptions:
    tuning = {"epochs": "epochs", "loss": "loss", "learning_rate": "rate", "batch_clips": "batch"}
    tuning = {name: f"finetune_{option}" for name, option in tuning.items()}
    names = ("recipe", "priority", "alpha", "encoder", "layers", "precision", "folds", "seed", "device", "jobs")
    chosen: dict[str, Any] = given(arguments, *names) | {
        "split": split_options(arguments),
        "finetune": emorank.FinetuneOptions(**given(arguments, "mixed_precision", **tuning)),
    }
    rule = make_rule(arguments, emorank.TrainOptions(**chosen).rule_for(ratings).name)
    return emorank.TrainOptions(rule=rule, **chosen)
