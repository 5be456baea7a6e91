import pytest

import emorank
from tests.archive.support import recording
from tests.browser import open_chromium, visitors
from tests.support import write_table


@pytest.fixture(scope="module")  # Playwright holds the thread's event loop for as long as it is open
def chromium():
    with open_chromium() as browser:
        yield browser


@pytest.fixture
def visit(chromium):
    with visitors(chromium) as visit:
        yield visit


@pytest.fixture(scope="session")
def calls(builtin, tmp_path_factory):
    """An archive of three synthetic recordings of two turns each. Its folder `audio` has one more, not indexed."""
    folder = tmp_path_factory.mktemp("calls")
    *indexed, _ = [recording(folder / "audio" / f"call{seed}.wav", seed) for seed in range(4)]
    speakers = zip(indexed, ["ann", "=1+1", "<img src=x onerror=alert(1)>"], strict=True)
    manifest = write_table(folder / "manifest.csv", ["file", "speaker"], speakers)
    emorank.index([manifest], folder / "archive", emorank.IndexOptions(builtin))
    return emorank.open_archive(folder / "archive")
