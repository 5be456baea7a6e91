import pytest

from emorank import InputError
from emorank.ratings.locate import locate_audio
from tests.support import ratings_from


@pytest.fixture
def locate(tmp_path):
    for name in ("one/a.opus", "one/same.wav", "two/same.wav", "b.1-2.flac", "twice.wav", "twice.mp3"):
        (tmp_path / "audio" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "audio" / name).touch()

    def call(*names):
        ratings = ratings_from(tmp_path, "file,arousal\n" + "".join(f"{name},1\n" for name in names))
        return [
            path and path.relative_to(tmp_path / "audio").as_posix()
            for path in locate_audio(ratings, tmp_path / "audio")
        ]

    return call


@pytest.mark.parametrize(
    ("name", "found"),
    [
        ("a.wav", "one/a.opus"),
        ("A", "one/a.opus"),
        ("b.1-2", "b.1-2.flac"),
        ("two\\same.wav", "two/same.wav"),
        ("audio/one/a.wav", "one/a.opus"),
        ("C:\\Users\\me\\study\\two\\same.wav", "two/same.wav"),
        ("twice.mp3", "twice.mp3"),
        ("https://host/batch/a.wav?Signature=x/y", "one/a.opus"),
        ("https://host/two/same.wav", "two/same.wav"),
        ("two/a.wav", None),
        ("three/b.1-2.wav", None),
        ("nothing.wav", None),
    ],
)
def test_names_find_their_files(locate, name, found):
    assert locate(name) == [found]


def test_an_ambiguous_name_is_an_error(locate):
    with pytest.raises(InputError, match=r"row 2: same\.wav could be one/same\.wav, two/same\.wav"):
        locate("same.wav")


def test_two_names_for_one_file_are_an_error(locate):
    with pytest.raises(InputError, match="are both the file"):
        locate("a.wav", "one/a.wav")


def locate_rows(directory, files, rows, root="audio", **options):
    """Create `files` under audio/, and return the relative path that each clip of `rows` is matched to."""
    for name in files:
        (directory / "audio" / name).parent.mkdir(parents=True, exist_ok=True)
        (directory / "audio" / name).touch()
    ratings = ratings_from(directory, "arousal,file,speaker\n" + "".join(f"1,{row}\n" for row in rows), **options)
    return [
        path and path.relative_to(directory / "audio").as_posix() for path in locate_audio(ratings, directory / root)
    ]


@pytest.mark.parametrize(
    ("files", "rows", "root"),
    [
        (["bob/take1.wav", "bob/take2.wav"], ["take1.wav,ann", "take2.wav,bob"], "audio"),
        (["bob/take1.wav", "bob/take2.wav"], ["take1.wav,ann", "take2.wav,bob"], "audio/bob"),
        (["bob/take1.wav", "ann/take2.wav"], ["take1.wav,ann", "take2.wav,ann"], "audio"),
        (["bob/take1.wav", "bob/take2.wav"], ["/old/ann/take1.wav,", "/old/bob/take2.wav,"], "audio/bob"),
    ],
)
def test_an_absent_file_is_not_matched_to_another_speakers(tmp_path, files, rows, root):
    assert locate_rows(tmp_path, files, rows, root) == [None, files[1]]


def test_the_speaker_chooses_among_files_of_one_name(tmp_path):
    assert locate_rows(tmp_path, ["ann/a.wav", "bob/a.wav"], ["a.wav,Bob"]) == ["bob/a.wav"]


def test_numbered_directories_need_not_be_speakers(tmp_path):
    files = [f"{index % 2 + 1}/{index}.wav" for index in range(9)]
    assert locate_rows(tmp_path, files, [f"{index}.wav,{index % 3 + 1}" for index in range(9)]) == files


def test_directories_can_be_ignored_while_names_stay_unique(tmp_path):
    assert locate_rows(tmp_path, ["a.opus"], ["L/a.wav,"], ignore_directories=True) == ["a.opus"]
    with pytest.raises(InputError, match=r"L/a\.wav and W/a\.wav have the same file name"):
        locate_rows(tmp_path, [], ["L/a.wav,", "W/a.wav,"], ignore_directories=True)


def test_a_no_break_space_in_a_file_name_matches_a_space(tmp_path, caplog):
    assert locate_rows(tmp_path, ["my take.wav"], ["my\xa0take.wav,"]) == ["my take.wav"]
    with pytest.raises(InputError, match="are both the file"):
        locate_rows(tmp_path, [], ["my\xa0take.wav,", "my take.wav,"])
    assert "count as two" in caplog.text
