"""Which columns are raters, which ratings are repeats, and which names are one person."""

import numpy as np
import pytest

import emorank
from emorank import InputError, SplitOptions, UsageError
from emorank.ratings.splits import make_split
from tests.support import DATA, needs_data, ratings_from


def list_consecutive_pairs(ratings):
    pairs = emorank.find_pairs(ratings, "arousal", emorank.Rule("consecutive", min_votes=1)).sample(99)
    return set(zip(ratings.clips[pairs.winner], ratings.clips[pairs.loser], strict=True))


@pytest.mark.parametrize(
    "names",
    [
        "arousal_1,arousal_2",
        "Rater A arousal,Rater M arousal",
        "arousal_rating_1,arousal_rating_2",
        "annotator_ann_arousal,annotator_bo_arousal",
        "p1_arousal,p5_arousal",
    ],
)
def test_rater_columns_are_recognized_beside_derived_ones(tmp_path, names):
    ratings = ratings_from(tmp_path, f"file,{names},arousal_pred,arousal_zscore,arousal_1_z\na,2,4,7,-1,0\n")
    assert (ratings.consensus.item(), len(ratings.raters)) == (3, 2)


@pytest.mark.parametrize(
    "names",
    ["arousal_low,arousal_high", "arousal_lb,arousal_ub", "arousal_p5,arousal_p95", "arousal_pred,arousal_scrambled"],
)
def test_other_columns_beside_the_attribute_are_not_raters(tmp_path, names):
    ratings = ratings_from(tmp_path, f"file,arousal,{names}\na,3,2,4\nb,5,4,6\n")
    assert ratings.means_only and ratings.consensus.tolist() == [[3], [5]]


def test_a_copy_of_the_mean_is_not_a_rater(tmp_path):
    ratings = ratings_from(tmp_path, "file,r1_arousal,r2_arousal,arousal_gold,arousal\na,2,4,3,3\nb,6,4,5,5\n")
    assert list(ratings.raters) == ["r1", "r2"]


@pytest.mark.parametrize("names", ["ann_arousal,bo_arousal", "r1_arousal,arousal_ann", "arousal_t1,arousal_subjective"])
def test_ambiguous_columns_are_refused(tmp_path, names):
    with pytest.raises(InputError, match=r"unclear whether .* --raters .* --column arousal="):
        ratings_from(tmp_path, f"file,{names}\na,2,4\n")


def test_the_raters_option_selects_columns(tmp_path):
    text = "file,Ann Lee arousal,max_arousal,arousal_other\na,2,4,7\n"
    assert ratings_from(tmp_path, text, raters=["Ann Lee", "Max"]).consensus.item() == 3
    with pytest.raises(UsageError, match="no column such as cy_arousal"):
        ratings_from(tmp_path, text, raters=["max", "cy"])


def test_empty_rater_cells_take_no_rows_and_still_break_the_order(tmp_path):
    text = "file,r1_arousal,r2_arousal\na,1,\nb,,4\nc,7,1\nd,,\n"
    assert len(ratings_from(tmp_path, text).values) == 5  # four ratings, and the unrated clip
    assert list_consecutive_pairs(ratings_from(tmp_path, text, rows_in_order=True)) == {("b", "c")}


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("file,rater,arousal\na,p,2\nb,p,4\na,p,7\n", {"rows_in_order": True}),
        ("file,rater,arousal,order\na,p,7,3\nb,p,4,2\na,p,2,1\n", {}),
        ("file,rater,arousal,time\na,p,7,10:07\nb,p,4,10:06\na,p,2,10:05\n", {}),
        ("file,rater,arousal,session,order\na,p,7,10,1\na,p,2,9,5\nb,p,4,9,6\n", {}),
    ],
)
def test_a_later_rating_is_a_repeat_where_rows_have_an_order(tmp_path, text, options):
    ratings = ratings_from(tmp_path, text, **options)
    assert ratings.consensus.tolist() == [[2], [4]]
    report = emorank.audit(ratings)
    assert (report.raters["p"]["arousal"]["repeat_error"], list(report.set_aside.values())) == (5, [1])


def test_two_ratings_with_the_same_order_are_refused(tmp_path):
    with pytest.raises(InputError, match="row 3: p gives a arousal 7, but 2"):
        ratings_from(tmp_path, "file,rater,arousal,order\na,p,2,1\na,p,7,1\n")


@pytest.mark.parametrize("order_column", ["order", "time", "unused"])
def test_rows_that_where_excludes_leave_a_gap(tmp_path, order_column):
    text = f"file,rater,arousal,kind,{order_column}\na,p,1,Speech,1\nv,p,n/r,video,2\nb,p,4,speech,3\nc,p,7,speech,4\n"
    ratings = ratings_from(tmp_path, text, where={"Kind": "speech"}, rows_in_order=True)
    assert (list_consecutive_pairs(ratings), list(ratings.set_aside.values())) == ({("c", "b")}, [1])
    with pytest.raises(UsageError, match=r"leaves no rows .* Speech, video"):
        ratings_from(tmp_path, text, where={"kind": "sound"})


@needs_data
def test_the_published_emodb_study_equals_its_edited_copy(cli):
    options = "--scale 0:100 --column file=stimFile --column rater=subID --where stimType=sounds --rows-in-order"
    published = [DATA / "emodb" / "study_5_data.csv", *options.split(), "--ignore-directories"]
    edited = [DATA / "emodb" / "ratings.csv", "--scale", "0:100"]
    results = [cli("pairs", *words, "--attribute", "arousal", "--rule", "agreement") for words in (published, edited)]
    assert results[0][:2] == results[1][:2] and results[0][0] == 0


def test_names_that_resemble_missing_values_are_speakers(tmp_path, caplog):
    ratings = ratings_from(tmp_path, "file,arousal,speaker\na,1,Nan\nb,2,Na\nc,3,NaN\nd,4,Unknown\n")
    assert list(ratings.facts["speaker"]) == ["Nan", "Na", "", ""]
    assert "row 4: the speaker 'NaN' counts as unknown" in caplog.text


@pytest.mark.parametrize("spelling", ["Ann\xa0Lee", "Ann  Lee", "Ann Lee\u200b", "Ann\u202fLee"])
def test_invisible_differences_are_one_name(tmp_path, spelling):
    text = f"file,rater,arousal,speaker,split\na,Ann Lee,1,Ann Lee,train\nb,{spelling},2,{spelling},test\n"
    ratings = ratings_from(tmp_path, text)
    assert list(ratings.raters) == ["Ann Lee"] and "share speakers" in emorank.audit(ratings).warnings[0]


@pytest.mark.parametrize(
    ("first", "second"), [("01", "1"), ("1.0", "1"), ("S01", "s_1"), ("José", "Jose"), ("Ann Lee", "ann-lee")]
)
def test_similar_speakers_never_cross_a_split_unreported(tmp_path, first, second):
    ratings = ratings_from(tmp_path, f"file,arousal,speaker,split\na,1,{first},train\nb,2,{second},test\n")
    assert f"two spellings: {first!r} and {second!r}" in emorank.audit(ratings).warnings[0]
    rows = "".join(f"{index},1,{speaker}\n" for index, speaker in enumerate([first, second, *"wxyz"]))
    ratings = ratings_from(tmp_path, "file,arousal,speaker\n" + rows)
    for seed in range(10):
        assert all(mask[0] == mask[1] for mask in make_split(ratings, SplitOptions(), seed).sets.values())


def test_distinct_numbers_are_not_similar(tmp_path):
    text = "file,arousal,speaker,split\na,1,1_11,train\nb,2,11_1,test\nc,1,10,train\nd,2,100,test\n"
    assert emorank.audit(ratings_from(tmp_path, text)).warnings == []


def test_info_joins_speakers_whose_zeros_a_spreadsheet_dropped(tmp_path):
    (tmp_path / "people.csv").write_text("speaker,sex\n7,f\n10,m\n")
    ratings = ratings_from(tmp_path, "file,arousal,speaker\na,1,07\nb,2,10\n", info=tmp_path / "people.csv")
    np.testing.assert_array_equal(ratings.fact("sex"), ["f", "m"])
