"""The corpora's own formats, category votes and A/B judgements. The samples here are made up."""

import numpy as np
import pytest

import emorank
from emorank import InputError, UsageError
from tests.support import DATA, needs_data, ratings_from

DETAILED = """FileName,EmoDetail
a.1_2.wav,"W1; Happy; Happy,Other-glad; so glad; A:5.000000; V:6.000000; D:4.000000;"
a.1_2.wav,W2; Other-odd, rather; A:3.000000; V:5.000000; D:1.000000;
b.wav,W1; Sad; ; A:1.000000; V:2.000000; D:3.000000;
c.wav,W1; Sad; Sad; A:2.000000; V:2.000000; D:3.000000;
"""
CONSENSUS = """FileName,EmoClass,EmoAct,EmoVal,EmoDom,SpkrID,Gender,Split_Set
a.1_2.wav,H,4.0,5.5,2.5,12,Female,Development
b.wav,S,1.0,2.0,3.0,Unknown,Unknown,NA
c.wav,S,2.0,2.0,3.0,13,Male,NA
"""
IEMOCAP = """% [START_TIME - END_TIME] TURN_NAME EMOTION [V, A, D]

[6.2901 - 8.2357]\tSes01F_impro01_M000\tneu\t[2.5000, 3.0000, 1.5000]
C-E2:\tNeutral;\t()
A-E3:\tval 3; act 2; dom  2;\t(calm; fine)
A-E4:\tval 2; act 4; dom ;\t()
A-M1:\tval 5; act 5; dom  5;\t()
"""


@pytest.mark.parametrize("name", ["labels_consensus.csv", "labels_concensus.csv", "Labels_Consensus.csv"])
def test_msp_with_its_speakers_and_partitions(tmp_path, name):
    labels = tmp_path / "Labels"
    labels.mkdir()
    (labels / name).write_text(CONSENSUS)
    (tmp_path / "Partitions.txt").write_text("Development; a.1_2.wav\n\nTest1; b.wav\nTest2; c.wav\nTest3; d.wav\n")
    detailed = ratings_from(labels, DETAILED, "labels_detailed.csv", scale=None)
    for ratings in (detailed, emorank.read_ratings(labels / name)):
        assert ratings.consensus.tolist() == [[4, 5.5, 2.5], [1, 2, 3], [2, 2, 3]]
        assert ratings.scale == emorank.Scale(1, 7)
        assert list(ratings.facts["speaker"]) == ["12", "", "13"]
        assert list(ratings.facts["split"]) == ["dev", "test1", "test2"]
    with pytest.raises(InputError, match="order of listening"):
        emorank.find_pairs(detailed, "arousal", "consecutive")


def test_a_bad_msp_row_is_named(tmp_path):
    with pytest.raises(InputError, match="row 6: EmoDetail is 'W1; Sad'"):
        ratings_from(tmp_path, DETAILED + "d.wav,W1; Sad\n")


def test_iemocap_goes_by_name_and_leaves_out_self_ratings(tmp_path):
    folder = tmp_path / "Session1" / "dialog" / "EmoEvaluation"
    folder.mkdir(parents=True)
    (folder / "Ses01F_impro01.txt").write_text(IEMOCAP)
    ratings = emorank.read_ratings(tmp_path)
    assert dict(zip(ratings.attributes, ratings.consensus[0], strict=True)) == {
        "arousal": 3,
        "valence": 2.5,
        "dominance": 2,
    }
    assert (ratings.scale, list(ratings.facts["speaker"])) == (emorank.Scale(1, 5), ["Ses01M"])


@pytest.mark.parametrize(
    ("old", "new", "reason"),
    [
        ("act 4", "act 6", "values outside the scale 1:5"),
        ("act 4", "act 0", "values outside the scale 1:5"),
        ("act 4", "act ?", "values that are not numbers"),
        ("A-E4", "A-E3", "repeats of a rater's earlier rating"),
    ],
)
def test_iemocap_stray_values_are_set_aside_and_counted(tmp_path, caplog, old, new, reason):
    ratings = ratings_from(tmp_path, IEMOCAP.replace(old, new), "Ses01F_impro01.txt", scale=None)
    assert (ratings.consensus[0, ratings.column("arousal")], ratings.set_aside) == (2, {reason: 1})
    assert f"{reason}: 1" in caplog.text


def test_many_values_outside_a_corpus_scale_are_refused(tmp_path):
    rows = "".join(f"{index}.wav,W1; Sad; A:80; V:20; D:50;\n" for index in range(5))
    with pytest.raises(InputError, match="row 2: arousal is 80, outside the scale 1:7"):
        ratings_from(tmp_path, "FileName,EmoDetail\n" + rows, scale=None)


def test_an_msp_worker_who_rated_a_clip_twice_counts_once(tmp_path):
    ratings = ratings_from(tmp_path, DETAILED + "b.wav,W1; Sad; ; A:7; V:7; D:7;\n", scale=None)
    assert (ratings.consensus[1].tolist(), list(ratings.set_aside.values())) == ([1, 2, 3], [1])


@pytest.mark.parametrize("columns", [{}, {"file": "Input.clip_url", "arousal": "Answer.arousal"}])
def test_mturk_batch_results(tmp_path, columns):
    text = (
        "HITId,WorkerId,AssignmentStatus,Input.clip_url,Input.arousal,Answer.arousal,Approve,Reject\n"
        "h1,W1,Approved,https://host/batch/my%20a.wav?Signature=1,1,2\n"
        "h1,W2,Submitted,https://host/batch/my%20a.wav?Signature=2,1,4\n"
        "h1,W3,Rejected,https://host/batch/my%20a.wav,1,spam\n"
        "h1,W4,Submitted,https://host/batch/my%20a.wav,1,7,,Too fast\n"
    )
    ratings = ratings_from(tmp_path, text, columns=columns)
    assert (ratings.consensus.item(), ratings.set_aside) == (3, {"rejected assignments": 2})
    assert ratings.clips.item() == "https://host/batch/my a.wav"


@pytest.fixture
def anchors(tmp_path):
    (tmp_path / "anchors.csv").write_text("Category;Arousal\nAngry;6\nNeutral;4\nBored;2,5\n")
    return tmp_path / "anchors.csv"


@pytest.mark.parametrize(
    "text",
    [
        "file,anger,neutral,bored,angry_level\na,2,1,0,25\nb,0,,1,\n",
        "file,emotion,level\na,ANGRY,25\na,A,25\na,neutral,90\nb,bored,\n",
    ],
)
def test_votes_stand_at_their_anchors(tmp_path, anchors, text):
    ratings = ratings_from(tmp_path, text, anchors=anchors)
    assert ratings.consensus.tolist() == [[5], [2.5]]  # (5.5 + 5.5 + 4) / 3
    assert "derived from category votes" in ratings.note


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("file,emotion\na,angry\nb,smug\n", "row 3: the category 'smug' has no anchor"),
        ("file,angry,neutral,sad\na,1,1,1\n", "no anchor for the votes under sad"),
        ("file,angry,neutral\na,0.5,0.5\n", "row 2: angry has 0.5 votes"),
        ("file,angry,neutral,n\na,3,1,4\n", "neutral, n all read as votes for neutral"),
    ],
)
def test_votes_are_never_dropped_silently(tmp_path, anchors, text, message):
    with pytest.raises(InputError, match=message):
        ratings_from(tmp_path, text, anchors=anchors)


@pytest.mark.parametrize(
    "text",
    [
        "winner,loser,attribute\na,b,Warmth\nc,b,warmth\nc,b,warmth\n",
        "file_a,file_b,warmth\na,b,A\nb,c,b\nc,b,a\na,c,tie\n",
    ],
)
def test_judgements(tmp_path, text):
    ratings = ratings_from(tmp_path, text, attributes=["warmth"])
    pairs = emorank.find_pairs(ratings, "warmth", "judged").sample(9)
    found = set(zip(ratings.clips[pairs.winner], ratings.clips[pairs.loser], pairs.strength, strict=True))
    assert (found, ratings.scale) == ({("a", "b", 1), ("c", "b", 2)}, None)
    with pytest.raises(InputError, match="--rule judged"):
        emorank.find_pairs(ratings, "warmth", "agreement")


def test_judgements_must_name_their_attribute(tmp_path):
    with pytest.raises(UsageError, match="--attributes arousal"):
        ratings_from(tmp_path, "winner,loser\na,b\n")


@needs_data
def test_whisers_ratings_average_to_its_own_consensus():
    detailed, means = (
        emorank.read_ratings(DATA / "whiser" / f"labels_{kind}.csv") for kind in ("detailed", "consensus")
    )
    assert (len(detailed.clips), len(detailed.raters), len(detailed.values)) == (5427, 33, 27156)
    np.testing.assert_allclose(detailed.consensus, means.consensus, atol=1e-5)


@needs_data
def test_crema_d_takes_the_voice_only_votes():
    ratings = emorank.read_ratings(DATA / "crema-d" / "processedResults" / "tabulatedVotes.csv")
    assert (len(ratings.clips), len(set(ratings.facts["speaker"]))) == (6704, 82)
    clip = list(ratings.clips).index("1001_IEO_NEU_XX")  # ten neutral votes, and a happy one at level 98
    assert ratings.consensus[clip, 1] == pytest.approx(3.97 + (5.15 - 3.97) * 1.48 / 11)


def test_an_unknown_column_of_counts_is_reported_and_its_clips_stay(tmp_path, anchors, caplog):
    ratings = ratings_from(tmp_path, "file,angry,neutral,anxious\na,1,0,9\nb,0,0,10\n", anchors=anchors)
    assert "no anchor for anxious" in caplog.text and ratings.counts.tolist() == [[1], [0]]


def test_a_strange_choice_is_not_a_tie(tmp_path):
    with pytest.raises(InputError, match="row 3: arousal is '>'"):
        ratings_from(tmp_path, "file_a,file_b,arousal\na,b,A\nb,c,>\n")


def test_a_repeated_judgement_is_no_vote(tmp_path):
    ratings = ratings_from(tmp_path, "file_a,file_b,rater,arousal,repeat\na,b,ann,A,\na,b,ann,B,yes\n")
    pairs = emorank.find_pairs(ratings, "arousal", "judged").sample(9)
    assert ratings.clips[pairs.winner].tolist() == ["a"]
