"""The `emorank` command. Each subcommand is a module with `define(parser)` and `run(arguments)`."""

import argparse
import io
import logging
import os
import re
import signal
import sys
from collections.abc import Sequence
from importlib import import_module
from typing import NoReturn

from emorank.cli.options import StoreWithoutLoss
from emorank.errors import EmorankError, UsageError, needs_extra
from emorank.progress import log

COMMANDS = {
    "score": "Score audio files and folders, whole or turn by turn.",
    "rank": "Sort recordings by an attribute.",
    "compare": "Give the probability that one recording is higher than another.",
    "index": "Score every turn in a collection of recordings, into an archive.",
    "search": "Find the moments in an archive that are highest, lowest, nearest or evenly spread.",
    "serve": "Hear scores and search an archive in the browser, or call them over HTTP.",
    "collect": "Run a listening test in the browser, and store its ratings.",
    "audit": "Check ratings: agreement, raters, pairs, audio and leakage.",
    "pairs": "Count, sample or list the preferences that ratings imply.",
    "train": "Train a model on rated audio.",
    "evaluate": "Measure a model against ratings.",
    "experiment": "Run the papers' experiments on your ratings.",
    "simulate": "Simulate raters who drift, to try the consecutive rule.",
}
_INTERRUPTED = 130


def main() -> NoReturn:
    if isinstance(sys.stdout, io.TextIOWrapper):  # as in files, whatever the locale; undecodable names pass through
        sys.stdout.reconfigure(encoding="utf-8", errors="surrogateescape")
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:  # a background job goes on ignoring it
        signal.signal(signal.SIGINT, _interrupt)
    sys.exit(run(sys.argv[1:]))


def _interrupt(*_: object) -> NoReturn:
    """Compiled modules turn Ctrl-C into errors of their own, as NumPy does while it loads. Those are no news."""

    def stop(*_: object) -> NoReturn:
        print("Interrupted.", file=sys.stderr)
        sys.exit(_INTERRUPTED)

    sys.excepthook = stop
    raise KeyboardInterrupt


def run(words: Sequence[str]) -> int:
    """Run one command and return its exit code: 1 if an input could not be used, 2 for a wrong call."""
    handler = logging.StreamHandler()
    log.addHandler(handler)
    log.setLevel(logging.INFO if os.environ.get("RANK", "0") == "0" else logging.ERROR)  # one of many speaks
    try:
        return _dispatch(words)
    except SystemExit as stop:
        return int(stop.code or 0)
    except BrokenPipeError:  # as under `| head`; Python would complain again when it flushes at exit
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    except EmorankError as error:
        log.error("Error: %s", error)
        return 2 if isinstance(error, UsageError) else 1
    except OSError as error:
        log.error("Error: %s", f"{error.filename}: {error.strerror}." if error.filename else error)
        return 1
    except KeyboardInterrupt:
        log.error("Interrupted.")
        return _INTERRUPTED
    finally:
        log.removeHandler(handler)
        log.setLevel(logging.NOTSET)


def _dispatch(words: Sequence[str]) -> int:
    if words[:1] == ["--version"]:
        from importlib.metadata import version

        print(f"emorank {version('emorank')}")
        return 0
    listing = "\n".join(f"  {name:<12}{summary}" for name, summary in COMMANDS.items())
    top = argparse.ArgumentParser(
        prog="emorank",
        usage="emorank COMMAND [options]",
        description=f"Score speech for arousal, valence and dominance, and rank by them.\n\ncommands:\n{listing}",
        epilog="emorank COMMAND --help gives a command's options, and emorank --version the version.",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    top.add_argument("command", choices=COMMANDS, help=argparse.SUPPRESS, metavar="COMMAND")
    name = top.parse_args(words[:1] or ["--help"]).command

    command = import_module(f"emorank.cli.{name}")
    parser = argparse.ArgumentParser(prog=f"emorank {name}", description=COMMANDS[name], allow_abbrev=False)
    for action_name in (None, "store"):
        parser.register("action", action_name, StoreWithoutLoss)
    command.define(parser)
    # argparse would take the scale -3:3 for an option, but not with a space before it.
    arguments = parser.parse_intermixed_args([f" {w}" if re.match(r"-[\d.]+:", w) else w for w in words[1:]])
    with needs_extra(f"emorank {name}"):
        return int(command.run(arguments))
