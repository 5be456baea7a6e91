import numpy as np
import pytest

from emorank import SplitOptions, UsageError
from emorank.ratings.splits import find_leaks, make_folds, make_split, only_test
from tests.support import ratings_from


def corpus(folder, speaker=lambda n: f"s{n % 20}", split=None):
    rows = [f"c{n:03},{n % 7 + 1},{speaker(n)},{split(n) if split else ''}\n" for n in range(200)]
    return ratings_from(folder, "file,arousal,speaker,split\n" + "".join(rows))


def speakers(ratings, clips):
    return set(ratings.facts["speaker"][clips])


@pytest.mark.parametrize("seed", range(3))
def test_made_splits_share_no_speaker(tmp_path, seed):
    ratings = corpus(tmp_path)
    split = make_split(ratings, SplitOptions(), seed)
    parts = [speakers(ratings, clips) for clips in (split.train, split.dev, split.tested)]
    assert list(map(len, parts)) == [14, 3, 3] and len(set.union(*parts)) == 20
    assert np.array_equal(split.tested, make_split(ratings, SplitOptions(), seed).tested)


def test_a_given_test_set_is_kept_and_dev_is_carved_from_training(tmp_path):
    ratings = corpus(tmp_path, split=lambda n: "Test" if n % 20 < 2 else "TRAIN")
    split = make_split(ratings, SplitOptions(), 0)
    assert speakers(ratings, split.tested) == {"s0", "s1"} and split.dev_carved
    assert not speakers(ratings, split.dev) & speakers(ratings, split.train | split.tested)


def test_test_speakers_by_pattern(tmp_path):
    ratings = corpus(tmp_path)
    assert speakers(ratings, make_split(ratings, SplitOptions(test_speakers=["*3", "s7"]), 0).tested) == {
        "s3",
        "s13",
        "s7",
    }


def test_unknown_is_not_a_speaker(tmp_path):
    with pytest.raises(UsageError, match="--split-by clip"):
        make_split(corpus(tmp_path, lambda n: "Unknown"), SplitOptions(), 0)
    assert make_split(corpus(tmp_path, lambda n: "Unknown"), SplitOptions(by="clip"), 0).tested.sum() == 30
    ratings = corpus(tmp_path, lambda n: "unknown" if n % 2 else f"s{n % 20}")
    split = make_split(ratings, SplitOptions(), 0)
    assert "" not in speakers(ratings, split.dev | split.tested)


def test_several_test_sets_are_never_merged(tmp_path):
    ratings = corpus(tmp_path, split=lambda n: {0: "Test1", 1: "Test2", 2: "Development"}.get(n % 20, "Train"))
    with pytest.raises(UsageError, match="test1, test2"):
        only_test(make_split(ratings, SplitOptions(), 0).tests, "r")
    split = make_split(ratings, SplitOptions(test_set="Test2"), 0)
    assert speakers(ratings, split.tested) == {"s1"} and "s0" not in speakers(ratings, split.learned)


def test_folds_test_each_speaker_once(tmp_path):
    ratings = corpus(tmp_path)
    folds = make_folds(ratings, "speaker", np.ones(200, bool), 4, 0)
    assert (sum(fold.tested.astype(int) for fold in folds) == 1).all()
    assert not any(speakers(ratings, fold.tested) & speakers(ratings, fold.learned) for fold in folds)


def test_leaks_name_the_speakers_and_the_clips(tmp_path):
    ratings, sounds = corpus(tmp_path), np.arange(1, 201)
    test = np.arange(200) % 20 == 0
    assert find_leaks(ratings, ~test, test, sounds) == []
    test[1], sounds[0] = True, sounds[5]
    voices, audio = find_leaks(ratings, ~test, test, sounds)
    assert voices.endswith("s1.") and audio.endswith("c000.")


def test_a_mistyped_test_speaker_is_an_error(tmp_path):
    with pytest.raises(UsageError, match="sO matches none"):
        make_split(corpus(tmp_path), SplitOptions(test_speakers=["s1", "sO"]), 0)


def test_a_mapped_speaker_column_wins_over_one_of_that_name(tmp_path):
    rows = "".join(f"c{n},1,loudspeaker{n},s{n % 10}\n" for n in range(100))
    ratings = ratings_from(tmp_path, f"file,arousal,Speaker,Talker\n{rows}", columns={"speaker": "Talker"})
    split = make_split(ratings, SplitOptions(), 0)
    assert not find_leaks(ratings, split.learned, split.tested)


def test_one_test_speaker_needs_no_list(tmp_path):
    ratings = corpus(tmp_path, speaker=lambda n: str(n % 20))
    assert set(ratings.facts["speaker"][make_split(ratings, SplitOptions(test_speakers="12"), 0).tested]) == {"12"}
