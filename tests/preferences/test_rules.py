from fractions import Fraction
from itertools import permutations, product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import emorank
from emorank import InputError, Rule
from emorank.preferences import agreement
from tests.support import DATA, needs_data, ratings_from


def from_lists(folder, clips, **options):
    return ratings_from(
        folder,
        "file,rater,arousal\n"
        + "".join(f"c{c:02},r{r},{float(x)}\n" for c, xs in enumerate(clips) for r, x in enumerate(xs)),
        **options,
    )


def listed(pairs):
    return [
        (w, lo, round(s, 6)) for part in pairs for w, lo, s in zip(part.winner, part.loser, part.strength, strict=True)
    ]


def literally(clips, rule, margin):
    """The definitions, in exact arithmetic."""
    for (i, first), (j, second) in permutations(enumerate(clips), 2):
        if rule == "consensus":
            strength = sum(first) / len(first) - sum(second) / len(second)
            wins = strength > 0 and strength >= margin
        else:
            strength = Fraction(
                sum(a > b and a - b >= margin for a, b in product(first, second)), len(first) * len(second)
            )
            wins = strength >= Fraction(3, 5)
        if wins:
            yield i, j, round(float(strength), 6)


def test_the_papers_example_is_13_up_2_down_5_equal(tmp_path):
    first, second = (
        agreement.Profiles(np.array(x, float), np.array([0]), np.array([len(x)]))
        for x in ([3, 4, 3, 5], [2, 2, 3, 3, 4])
    )
    up, down = agreement.count_upward(first, second, 1).item(), agreement.count_upward(second, first, 1).item()
    assert (up, down, 20 - up - down) == (13, 2, 5)
    assert listed(emorank.find_pairs(from_lists(tmp_path, [first.values, second.values]), "arousal", "agreement")) == [
        (0, 1, 0.65)
    ]


RATING = st.one_of(st.integers(1, 7).map(Fraction), st.integers(10, 70).map(lambda x: Fraction(x, 10)))


@given(
    clips=st.lists(st.lists(RATING, min_size=1, max_size=5), min_size=1, max_size=10),
    rule=st.sampled_from(["consensus", "agreement"]),
    margin=st.sampled_from([0, Fraction(1, 10), 1, 2]),
    block=st.sampled_from([1, 3, 256]),
)
def test_rules_match_their_definitions(tmp_path_factory, clips, rule, margin, block):
    clips = clips + clips[:2]  # some share their ratings
    expected = sorted(literally(clips, rule, margin))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(agreement, "_MOST_IN_BLOCK", block)
        pairs = emorank.find_pairs(
            from_lists(tmp_path_factory.mktemp("r"), clips), "arousal", Rule(rule, float(margin))
        )
        assert sorted(listed(pairs)) == expected
        sample = listed([pairs.sample(4)])
    assert pairs.count == len(expected)
    assert pairs.covered == len({clip for pair in expected for clip in pair[:2]})
    assert np.argwhere(pairs.among(np.arange(len(clips)))).tolist() == [list(pair[:2]) for pair in expected]
    assert len(set(sample)) == min(4, len(expected)) and set(sample) <= set(expected)


def test_sampling_is_uniform(tmp_path):
    pairs = emorank.find_pairs(from_lists(tmp_path, [[1, 1]] * 4 + [[4, 5], [7, 7]]), "arousal", "agreement")
    _, counts = np.unique([listed([pairs.sample(1, seed)])[0] for seed in range(900)], axis=0, return_counts=True)
    assert len(counts) == pairs.count == 9 and counts.min() > 70 and counts.max() < 130


def test_agreement_refuses_means(tmp_path):
    with pytest.raises(InputError, match="only means"):
        emorank.find_pairs(ratings_from(tmp_path, "file,arousal\na,1\nb,4.5\n"), "arousal", "agreement")


@needs_data
@pytest.mark.parametrize(
    ("words", "counts"),
    [
        (["agreement"], [7_086_812, 4_848_669, 5_284_789]),
        (["consensus"], [13_619_180, 13_077_354, 13_248_007]),
        (["consensus", "--margin", 1], [5_773_772, 3_278_837, 3_876_698]),
    ],
)
def test_the_reference_counts(cli, words, counts):
    for attribute, count in zip(("arousal", "valence", "dominance"), counts, strict=True):
        code, out, _ = cli(
            "pairs", DATA / "whiser" / "labels_detailed.csv", "--attribute", attribute, "--count", "--rule", *words
        )
        assert code == 0 and out.startswith(f'{{"pairs": {count}, "clips": 5427, "coverage": ')
