"""emorank collect"""

from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import Any

import emorank
from emorank.cli import options, output
from emorank.files import write_text
from emorank.progress import log

_PORT = 8700
_LONG_TRIALS = 300  # about an hour
_WORDING = ("task", "title", "completion_code", "ask_id")
_COUNTS = {
    "sequence_length": (options.positive, "N", "the most clips or pairs in a sequence (default: 20)"),
    "raters_per_clip": (options.positive, "N", "raters who share a sequence before the next is begun (default: 5)"),
    "sequences_per_rater": (options.positive, "N", "after which a rater has finished (default: all)"),
    "pairs_per_clip": (options.positive, "N", "for --task choose (default: 3)"),
    "repeat_share": (float, "X", "played again, to measure consistency (default: 0.1)"),
    "break_s": (float, "S", "a longer pause between answers starts a new session (default: 300)"),
    "seed": (options.whole, "N", "for the split and the sequences (default: 0)"),
}
_CLIPS = ("audio", "practice", "speaker_pattern", "model")
_OF_A_NEW_STUDY = (
    *(*_WORDING, *_COUNTS, *_CLIPS, "attributes", "scale", "question", "labels", "consent", "column"),
    *("split_by", "test_speakers", "test_set", "test_share"),
)


def define(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("paths", nargs="*", metavar="PATH", help="audio files and folders, or one manifest; none to continue a study")
    add("--study", required=True, type=Path, metavar="DIR", help="the folder for the clips and the answers")
    options.add_address(parser, _PORT)
    add = parser.add_argument_group("instead of serving").add_argument
    add("--exclude", action="append", default=[], metavar="RATER", help="keep a rater out of every result")
    add("--include", action="append", default=[], metavar="RATER", help="undo that")
    add("--erase", action="append", default=[], metavar="RATER", help="remove a rater from the file, for good")
    add("--export", type=Path, metavar="FILE.csv", help="write the answers as a ratings table")
    _define_new_study(parser)


def _define_new_study(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("what the raters of a new study see").add_argument
    add("--task", metavar="rate|choose", help="rate each clip on scales (the default), or choose between A and B")
    add("--attributes", type=options.listed, metavar="A,B", help="default: arousal, valence and dominance")
    add("--scale", metavar="LO:HI", help="up to 11 whole numbers (default: 1:7)")
    add("--question", action="append", metavar="ATTR=TEXT", help="as in 'warmth=How warm is the voice?'")
    add("--labels", action="append", metavar="ATTR=A,B", help="from low to high, as in warmth=Cold,Neutral,Warm")
    add("--title", metavar="TEXT")
    add("--consent", type=Path, metavar="FILE", help="plain text that raters agree to")
    add("--practice", action="append", metavar="PATH", help="a clip, or a folder of them, to start with")
    add("--completion-code", metavar="TEXT", help="shown to raters who finish (default: a random one)")
    add("--ask-id", metavar="PROMPT", help="ask who each rater is, as in 'Your participant number'")
    add = parser.add_argument_group("the clips and sequences of a new study").add_argument
    add("--audio", metavar="DIR", help="the folder of a manifest's files (default: the manifest's own)")
    add("--column", action="append", metavar="ROLE=NAME", help="map a manifest's column, as in file=Clip")
    add("--speaker-pattern", metavar="REGEX", help="find the speaker in each file name, as in '^(\\d+)_'")
    add("--model", metavar="NAME|DIR", help="for --task choose, pair the clips that it finds closest")
    for name, (kind, metavar, meaning) in _COUNTS.items():
        add(f"--{name.replace('_', '-')}", type=kind, metavar=metavar, help=meaning)
    options.add_split(parser)
    options.add_jobs(parser)


def run(arguments: Namespace) -> int:
    if arguments.exclude or arguments.include or arguments.erase or arguments.export:
        return _manage(arguments)
    from emorank.web.address import Address
    from emorank.web.collect import collect_app, invitation_link, organiser_link
    from emorank.web.server import Server
    from emorank.web.tokens import new_token

    token = new_token()
    address = Address(**options.given(arguments, "host", "port", "public_url"))
    with Server(address) as server, _study(arguments) as study:
        app = collect_app(study, server.address, token)
        _describe_load(study)
        print(f"Raters:    {invitation_link(study, server.address)}")
        print(f"Organiser: {organiser_link(token, server.address)}", flush=True)
        log.info("Send raters the first link, and keep the second to yourself. Ctrl-C stops the server.")
        server.run(app)
    log.info("Stopped. To continue, run: emorank collect --study %s", arguments.study)
    return int(bool(arguments.paths and study.left_out))


def _describe_load(study: emorank.Study) -> None:
    """A study cannot change, so the organiser must hear of a mistake here before any rater does."""
    log.info("A rater finishes after %d %s.", study.most_trials, "clips" if study.options.task == "rate" else "pairs")
    if study.most_trials > _LONG_TRIALS and study.options.sequences_per_rater is None:
        log.warning("For a shorter share each, make the study in a new folder with --sequences-per-rater.")


def _manage(arguments: Namespace) -> int:
    if arguments.paths:
        raise emorank.UsageError("--export, --exclude, --include and --erase take no clips. Give --study alone.")
    if arguments.export and arguments.export.suffix.lower() != ".csv":
        raise emorank.UsageError(f"--export writes CSV. Give it a name that ends in .csv, not {arguments.export}.")
    output.check_writable(arguments.export, arguments)
    with _study(arguments) as study:
        for raters, change, done in (
            (arguments.exclude, study.exclude, "Excluded"),
            (arguments.include, lambda rater: study.exclude(rater, False), "Included"),
            (arguments.erase, study.erase, "Erased"),
        ):
            for rater in raters:
                change(rater)
                log.info("%s %s.", done, rater)
        if arguments.export:
            write_text(arguments.export, study.export())
            scale = f" --scale {study.options.scale}" if study.options.task == "rate" else ""
            how = f"--attributes {','.join(study.options.attributes)}{scale} --audio {study.audio}"
            log.info("Wrote %s. Read it with %s", arguments.export, how)
    return 0


def _study(arguments: Namespace) -> emorank.Study:
    if arguments.paths:
        clips = emorank.ClipOptions(
            columns=options.assignments("--column", arguments.column, "ROLE=NAME, such as file=Clip"),
            split=options.split_options(arguments),
            **options.given(arguments, *_CLIPS, "jobs"),
        )
        return emorank.create_study(arguments.paths, arguments.study, _study_options(arguments), clips)
    if typed := options.given(arguments, *_OF_A_NEW_STUDY):
        option = f"--{next(iter(typed)).replace('_', '-')}"
        raise emorank.UsageError(f"{option} is for a new study. Give its clips too, or leave {option} out.")
    return emorank.Study(arguments.study)


def _study_options(arguments: Namespace) -> emorank.StudyOptions:
    chosen: dict[str, Any] = options.given(arguments, *_WORDING, *_COUNTS)
    if arguments.scale is not None:
        chosen["scale"] = emorank.Scale.parse(arguments.scale)
    if arguments.consent:
        try:
            chosen["consent"] = arguments.consent.read_text(encoding="utf-8-sig").strip()
        except UnicodeDecodeError as error:
            raise emorank.InputError(f"{arguments.consent} is not UTF-8 text. Save it as plain text.") from error
    study = emorank.StudyOptions(questions=_questions(arguments), **chosen)
    if "pairs_per_clip" in chosen and study.task != "choose":
        raise emorank.UsageError("--pairs-per-clip needs --task choose.")
    return study


def _questions(arguments: Namespace) -> list[emorank.Question]:
    names = [emorank.Question(name).attribute for name in arguments.attributes or emorank.StudyOptions().attributes]

    def by_attribute(option: str, texts: list[str] | None, form: str) -> dict[str, str]:
        found = {emorank.Question(k).attribute: text for k, text in options.assignments(option, texts, form).items()}
        if strange := [name for name in found if name not in names]:
            raise emorank.UsageError(f"{option} names {strange[0]}, which the study lacks. Add it to --attributes.")
        return found

    texts = by_attribute("--question", arguments.question, "ATTR=TEXT")
    labels = by_attribute("--labels", arguments.labels, "ATTR=A,B, such as warmth=Cold,Warm")
    return [emorank.Question(name, texts.get(name, ""), options.listed(labels.get(name, ""))) for name in names]
