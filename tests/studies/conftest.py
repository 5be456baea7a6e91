import pytest

from tests.studies.support import write_clips


@pytest.fixture(scope="session")
def manifest(tmp_path_factory):
    """24 clips of 6 speakers."""
    return write_clips(tmp_path_factory.mktemp("clips"), 24)
