import csv
import io
import json
from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import emorank
from benchmarks.made_up_archive import made_up_archive
from emorank import UsageError
from tests.archive.support import recording
from tests.support import samples_of, write_table


@pytest.fixture(scope="module")
def archive(tmp_path_factory):
    return emorank.open_archive(made_up_archive(tmp_path_factory.mktemp("made") / "it's [a] *=x", 60, 50))


@pytest.fixture(scope="module")
def every(archive):
    hits = archive.search(top=None)
    assert len(hits) == 3000
    return hits


def places(hits):
    return [(hit.file, hit.start_s) for hit in hits]


def test_highest_lowest_and_nearest(archive, every):
    assert places(archive.search(by="Arousal", top=7)) == places(sorted(every, key=lambda hit: -hit.arousal)[:7])
    assert places(archive.search(by="valence", lowest=True)) == places(sorted(every, key=lambda hit: hit.valence)[:20])
    near = archive.search(near={"arousal": 6, "valence": 2}, top=5)
    assert places(near) == places(sorted(every, key=lambda hit: np.hypot(hit.arousal - 6, hit.valence - 2))[:5])
    assert near[0].labels["distance"] == pytest.approx(np.hypot(near[0].arousal - 6, near[0].valence - 2))


@pytest.mark.parametrize(
    "asked",
    [
        {"by": "arousal", "within": "file", "top": 3},
        {"within": "speaker", "top": 40, "per_file": 2, "where": "arousal>5"},
        {"top": None, "where": "speaker=s1"},
    ],
)
def test_too_many_hits_are_refused_before_they_are_sorted(archive, asked, monkeypatch):
    hits = archive.search(**asked)
    assert archive.search(**asked, limit=len(hits)) == hits
    monkeypatch.delattr("emorank.archive.sql.Statement.search")
    with pytest.raises(UsageError, match=f"Over {len(hits) - 1} segments match"):
        archive.search(**asked, limit=len(hits) - 1)


def test_a_grid_counts_what_a_histogram_does(archive, every):
    kept = [(hit.arousal, hit.valence) for hit in every if hit.dominance > 4]
    expected = np.histogramdd(np.array(kept), 12, [archive.settings.scale] * 2)[0]
    assert (archive.density(["arousal", "Valence"], 12, ["dominance>4"]) == expected).all()
    assert (archive.density(["arousal"], 12, ["dominance>4"]) == expected.sum(axis=1)).all()
    assert archive.size == (60, 3000, 60 * 50 * 8)


@pytest.mark.parametrize(
    ("where", "keep"),
    [
        (["arousal>5", "valence <= 3,5"], lambda hit: hit.arousal > 5 and hit.valence <= 3.5),
        (["duration_s=2:3"], lambda hit: 2 <= hit.end_s - hit.start_s <= 3),
        (["Speaker=S1", "speaker=s2"], lambda hit: hit.labels["speaker"] in ("s1", "s2")),
        (["speaker!=s1", "file~00001"], lambda hit: hit.labels["speaker"] != "s1" and "00001" in hit.file),
        (["age>=100"], lambda hit: int(hit.labels["age"]) >= 100),
        (["day<=2024-01-10"], lambda hit: hit.labels["day"][:10] <= "2024-01-10"),
    ],
)
def test_conditions(archive, every, where, keep):
    assert 0 < len(expected := list(filter(keep, every))) < len(every)
    assert places(archive.search(where=where, top=None)) == places(expected)


def test_percentiles_are_of_the_chosen_files(archive, every):
    own = [hit for hit in every if hit.labels["speaker"] == "s3"]
    low, high = np.percentile([hit.arousal for hit in own], [80, 95])
    found = archive.search(where=["arousal=p80:p95", "speaker=s3"], top=None)
    assert places(found) == places(hit for hit in own if low <= hit.arousal <= high)


def test_groups_and_caps(archive, every):
    ordered, seen, expected = sorted(every, key=lambda hit: -hit.arousal), Counter(), []
    for hit in ordered:
        seen[hit.file] += 1
        expected += [hit] * (seen[hit.file] <= 2)
    assert places(archive.search(by="arousal", per_file=2, top=100)) == places(expected[:100])
    speakers = sorted({hit.labels["speaker"] for hit in every})
    best = [hit for name in speakers for hit in [h for h in expected if h.labels["speaker"] == name][:3]]
    assert places(archive.search(by="arousal", within="speaker", per_file=2, top=3)) == places(best)

    values = {name: np.array([h.arousal for h in every if h.labels["speaker"] == name]) for name in speakers}
    standing = [(h.arousal - (own := values[h.labels["speaker"]]).mean()) / own.std(ddof=1) for h in every]
    found = archive.search(by="arousal", relative_to="speaker", top=10)
    assert [hit.labels["relative"] for hit in found] == pytest.approx(sorted(standing, reverse=True)[:10], abs=1e-4)


def test_a_spread_sample_is_even_where_the_archive_is_not(archive, every):
    ends = [extreme(hit.arousal for hit in every) for extreme in (min, max)]
    sample = archive.search(by="arousal", spread=True, top=12)
    assert np.histogram([hit.arousal for hit in sample], 6, ends)[0].tolist() == [2] * 6
    assert (
        sample
        == archive.search(by="arousal", spread=True, top=12)
        != archive.search(by="arousal", spread=True, top=12, seed=1)
    )
    wide = archive.search(spread=True, top=60, per_file=1, where="duration_s>1")
    assert len({hit.file for hit in wide}) == 60
    wide = archive.search(spread=True, top=60)
    assert np.std([hit.valence for hit in wide]) > 1.3 * np.std([hit.valence for hit in every])
    assert set(Counter(h.labels["speaker"] for h in archive.search(spread=True, within="speaker", top=4)).values()) == {
        4
    }


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"by": "anger"}, "arousal, valence, dominance"),
        ({"where": "mood=sad"}, "The columns are: .*speaker"),
        ({"where": "arousal>high"}, "arousal<p10"),
        ({"where": "arousal>p200"}, "p0 to p100"),
        ({"where": "day>last week"}, "a number or a date"),
        ({"where": "day>2024-13-45"}, "2024-13-45"),
        ({"where": "speaker=\udce9"}, "Cannot read the condition"),
        ({"by": "arousal", "near": {"valence": 2}}, "one order"),
        ({"within": "room"}, "file, channel, speaker"),
    ],
)
def test_a_wrong_query_says_what_would_do(archive, options, message):
    with pytest.raises(UsageError, match=message):
        archive.search(**options)


def test_values_that_cannot_be_compared_are_not_passed_over_silently(tmp_path, caplog):
    files = [recording(tmp_path / f"{seed}.wav", seed, turns=1) for seed in range(3)]
    rows = zip(files, ["31", "40s", ""], ["31/01/2024", "14/03/2024", ""], strict=True)
    emorank.index(write_table(tmp_path / "m.csv", ["file", "age", "day"], rows), tmp_path / "a")
    archive = emorank.open_archive(tmp_path / "a")
    assert len(archive.search(where="age>30")) == 1 and "such as '40s'" in caplog.text and "1 files" in caplog.text
    with pytest.raises(UsageError, match="year first"):
        archive.search(where="day>2024-02-01")


WORDS = "arousal channel duration_s file speaker age day < > = ! ~ p : , . - + e 0 1 9 2024-01-10 T ' \" $ \\ ٣"
PIECES = st.lists(st.sampled_from([*WORDS.split(), " ", "\0", "\n"]) | st.text(max_size=2), max_size=5).map("".join)


@given(st.tuples(st.sampled_from(WORDS.split()[:7]), st.sampled_from(["<", ">=", "=", "!=", "~", ""]), PIECES))
def test_any_condition_gives_hits_or_a_refusal(archive, every, parts):
    try:
        hits = archive.search(by="arousal", where="".join(parts), top=3)
    except UsageError as error:
        assert len(str(error)) > 20
    else:
        assert set(places(hits)) <= set(places(every))


AWKWARD = ['=cmd|\' "x",y', "'); DROP TABLE files; --", "Ærø 東京 {0} $1 %s?"]


def test_awkward_names_and_metadata_stay_text_in_queries_and_exports(cli, builtin, tmp_path):
    files = [recording(tmp_path / f"{text}.wav", seed) for seed, text in enumerate(AWKWARD)]
    column = '=who "is>it", $x'
    write_table(tmp_path / "m.csv", ["file", column], [(f"{text}.wav", text) for text in AWKWARD])
    assert cli("index", tmp_path / "m.csv", "--archive", tmp_path / "a")[0] == 0
    for file, text in zip(files, AWKWARD, strict=True):
        out = cli("search", tmp_path / "a", "--where", f"{column}={text}", "--within", column, "--format", "jsonl")[1]
        assert [(row["file"], row[column]) for row in map(json.loads, out.splitlines())] == [(str(file), text)] * 2

    code, out, _ = cli("search", tmp_path / "a", "--by", "arousal", "--export", tmp_path / "hits", "--format", "csv")
    manifest = list(csv.reader(io.StringIO((tmp_path / "hits" / "manifest.csv").read_text("utf-8-sig"))))
    assert code == 0 and [row[1:] for row in manifest[1:]] == list(csv.reader(io.StringIO(out)))[1:]
    assert len(manifest) == 7 and not any(cell.startswith("=") for row in manifest for cell in row)
    for name, source, start_s, end_s, *_ in manifest[1:]:
        original = samples_of(tmp_path / source)[round(float(start_s) * 16_000) :]
        clip = samples_of(tmp_path / "hits" / name)
        assert len(clip) / 16_000 == pytest.approx(float(end_s) - float(start_s), abs=1e-3)
        assert min(np.abs(np.roll(original, by)[: len(clip)] - clip)[2:-2].max() for by in (-1, 0, 1)) == 0

    assert cli("search", tmp_path / "a", "--export", tmp_path / "hits")[0] == 2
    recording(files[0], 99)
    code, _, err = cli("search", tmp_path / "a", "--export", tmp_path / "again")
    assert code == 1 and "has changed" in err and len(list((tmp_path / "again").glob("*.wav"))) == 4


def test_keywords_amend_a_query(archive):
    assert archive.search(emorank.Query(by="arousal"), top=3) == archive.search(by="arousal", top=3)
