"""The batch results file of Amazon Mechanical Turk."""

import re
from collections.abc import Mapping, Sequence

import numpy as np

from emorank.arrays import Mask
from emorank.ratings.header import Header, plain
from emorank.ratings.sheet import Sheet

_PREFIX = re.compile(r"^(Input|Answer)\.")


def matches(names: Sequence[str]) -> bool:
    return any(map(_PREFIX.match, names)) and any(
        plain(name) in ("workerid", "assignmentid", "hitid") for name in names
    )


def make_header(source: str, names: Sequence[str], renamed: Mapping[str, str]) -> Header:
    """A header without the prefixes `Input.` and `Answer.`. The file defaults to the only input that is a URL."""
    taken = {plain(name.removeprefix("Answer.")) for name in names}
    short = {name: name.removeprefix("Answer.") for name in names}
    inputs = [name for name in names if name.startswith("Input.")]
    short |= {name: bare for name in inputs if plain(bare := name.removeprefix("Input.")) not in taken}
    by_key = {plain(name): bare for name, bare in short.items()}
    columns = {role: by_key.get(plain(name), name) for role, name in renamed.items()}
    header = Header(source, [short[name] for name in names], columns)
    urls = [short[name] for name in inputs if "url" in plain(name)]
    if len(urls) == 1 and "file" not in columns and header.find("file") is None:
        return Header(source, header.names, columns | {"file": urls[0]})
    return header


def find_rejected(sheet: Sheet) -> Mask:
    """[rows] assignments that were rejected, or that the Reject column marks for rejection on upload."""
    header, is_rejected = Header(sheet.source, sheet.header), np.zeros(len(sheet.rows), bool)
    if (index := header.find_any(["assignmentstatus"])) is not None:
        is_rejected |= sheet.columns[index].map(str.casefold).cells() == "rejected"
    if (index := header.find_any(["reject"])) is not None:
        is_rejected |= sheet.columns[index].cells() != ""
    return is_rejected
