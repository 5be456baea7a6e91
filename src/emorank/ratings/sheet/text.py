"""Decoding text files."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from emorank.errors import InputError
from emorank.outputs import check_input
from emorank.progress import log

_LEGACY_ENCODING = "windows-1252"


def open_text(path: Path) -> io.TextIOWrapper:
    """An in-memory file, with newlines untranslated.

    The encoding is that of the byte-order mark, or else UTF-8, or else Windows-1252.
    """
    from bs4 import UnicodeDammit

    decoded = UnicodeDammit(path.read_bytes(), user_encodings=["utf-8", _LEGACY_ENCODING])
    encoding = decoded.original_encoding or "utf-8"
    if "\0" in (decoded.unicode_markup or "")[:8] or not encoding.startswith(("utf-", _LEGACY_ENCODING)):
        raise UnicodeError
    if encoding == _LEGACY_ENCODING:
        log.info("%s is not UTF-8, and is read as Windows-1252.", path)
    return io.TextIOWrapper(io.BytesIO(decoded.markup), encoding, newline="")


@contextmanager
def text_errors(path: Path) -> Iterator[None]:
    """Translate decoding and I/O errors into an `InputError` that names `path`, and refuse the pending output."""
    try:
        check_input(path)
        yield
    except UnicodeError as error:
        raise InputError(
            f"{path} is not UTF-8, Windows-1252, or UTF-16 with a byte-order mark. "
            "Save it as UTF-8 (in Excel, CSV UTF-8 or xlsx)."
        ) from error
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror or error}.") from error
