import pytest

import emorank
from emorank import InputError, Rule
from tests.support import ratings_from


@pytest.fixture
def pairs(tmp_path):
    """From rows written `file rater session order arousal`, the pairs as {"ab": votes} where a beats b."""

    def call(*rows, header="file,rater,session,order,arousal", without=(), options=None, **rule):
        ratings = ratings_from(
            tmp_path, "\n".join([header, *(row.replace(" ", ",").replace("_", " ") for row in rows)]), **options or {}
        )
        within = ~(ratings.clips == without) if without else None
        found = emorank.find_pairs(ratings, "arousal", Rule("consecutive", **rule), within).sample(99)
        return dict(zip(ratings.clips[found.winner] + ratings.clips[found.loser], found.strength, strict=True))

    return call


def test_only_neighbours_vote_and_ties_do_not(pairs):
    assert pairs("c p 1 3 5", "a p 1 1 2", "b p 1 2 5", "d p 1 4 1") == {"ba": 1, "cd": 1}


def test_the_margin(pairs):
    assert pairs("a p 1 1 2", "b p 1 2 3", "c p 1 3 5", margin=2) == {"cb": 1}


@pytest.mark.parametrize("rest", [["b p 2 3 7"], ["b q 1 3 7"], ["b p 1 4 7"], ["x p 1 3 ", "b p 1 4 7"]])
def test_no_gap_is_bridged(pairs, rest):
    assert pairs("z p 1 1 1", "a p 1 2 2", *rest) == {"az": 1}


def test_neighbours_are_found_before_clips_are_filtered(pairs):
    assert pairs("a p 1 1 1", "b p 1 2 4", "c p 1 3 7", without="b") == {}


def test_opposing_votes_cancel_unless_raw(pairs):
    rows = [
        row
        for rater, (a, b) in zip("pqr", [(5, 1), (6, 2), (1, 4)], strict=True)
        for row in (f"a {rater} 1 1 {a}", f"b {rater} 1 2 {b}")
    ]
    assert pairs(*rows) == {"ab": 1}
    assert pairs(*rows, min_votes=2) == {}
    assert pairs(*rows, raw_votes=True) == {"ab": 2, "ba": 1}
    assert pairs(*rows, raw_votes=True, min_votes=2) == {"ab": 2}


def test_a_row_entered_twice_changes_nothing(pairs):
    assert pairs("a p 1 1 1", "b p 1 2 4", "b p 1 2 4", "c p 1 3 7") == {"ba": 1, "cb": 1}


def test_one_rater_has_one_vote(tmp_path):
    ratings = ratings_from(tmp_path, "winner,loser,rater\na,b,p\na,b,p\na,b,p\nb,a,q\n", attributes=["arousal"])
    assert emorank.find_pairs(ratings, "arousal", "judged").count == 0


@pytest.mark.parametrize(
    "times",
    [
        ("9.5", "10", "100"),
        ("2027-01-31T23:59:58Z", "2027-02-01T00:59:59+01:00", "2027-02-01T00:00:01Z"),
        ("31/01/2027_23:59", "01/02/2027_00:01", "01/02/2027_10:00"),
        ("1/31/2027_11:59:00_AM", "1/31/2027_1:00:00_PM", "2/1/2027_1:00:00_AM"),
        ("31.01.2027_09:00:00", "31.01.2027_10:00:00", "01.02.2027_08:00:00"),
    ],
)
def test_times_in_many_spellings(pairs, times):
    rows = [f"c p {times[2]} 7", f"a p {times[0]} 1", f"b p {times[1]} 4"]
    assert pairs(*rows, header="file,rater,time,arousal") == {"ba": 1, "cb": 1}


@pytest.mark.parametrize(
    ("header", "rows", "message"),
    [
        ("file,rater,time,arousal", ["a p 01/02/2027_10:00 1", "b p 02/01/2027_10:00 4"], "day or the month"),
        ("file,rater,time,arousal", ["a p 10:00 1", "b p 10:00 4"], "row 3: p has the same time"),
        ("file,rater,time,arousal", ["a p 10:00 1", "b p noon 4"], "row 3: the time is 'noon'"),
        ("file,rater,order,arousal", ["a p 10 1", "b p 20 4"], "never rises by 1"),
        ("file,rater,arousal", ["a p 1", "b p 4"], "--rows-in-order"),
    ],
)
def test_an_unknown_order_is_refused(pairs, header, rows, message):
    with pytest.raises(InputError, match=message):
        pairs(*rows, header=header)


def test_row_order_counts_when_the_user_says_so(pairs):
    assert pairs("b p 4", "x q 1", "a p 1", header="file,rater,arousal", options={"rows_in_order": True}) == {"ba": 1}


def test_sessions_that_interleave_in_time_are_not_bridged(pairs):
    heard = [("a", 1, 1), ("b", 2, 2), ("c", 1, 4), ("d", 1, 6)]
    rows = [f"{name} p {session} 2027-01-31T10:0{x} {x}" for name, session, x in heard]
    assert pairs(*rows, header="file,rater,session,time,arousal") == {"dc": 1}
