"""Tables of numbers, as people save and type them."""

import json
from unittest.mock import Mock

import duckdb
import numpy as np
import openpyxl
import pytest

import emorank
from emorank import InputError, UsageError
from tests.support import SEVEN, ratings_from

HEADER = ["file", "rater", "arousal", "valence", "speaker"]
ROWS = [["s/a.wav", 1, 2.5, 3, "x"], ["s/a.wav", 2, 3.5, None, "x"], ["b.wav", 1, 6, 1, "y"], ["b.wav", 2, 7, 2, "y"]]
CLEAN = "\n".join(",".join("" if cell is None else str(cell) for cell in row) for row in [HEADER, *ROWS]) + "\n"


def check(ratings):
    assert (ratings.attributes, list(ratings.clips)) == (("arousal", "valence"), ["b.wav", "s/a.wav"])
    assert ratings.consensus.tolist() == [[6.5, 1.5], [3, 3]]  # the empty cell is missing, and not a zero
    assert (list(ratings.facts["speaker"]), list(ratings.raters)) == (["y", "x"], ["1", "2"])


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace(",", ";").replace(".5", ",5"),
        "sep=;\n" + CLEAN.replace(",", ";"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", " , "),
        CLEAN.replace("2.5", '"2,5"'),
        CLEAN.replace("2.5", "２．５"),
        CLEAN.replace("file,rater,arousal,valence,speaker", " File Name ,RATER_ID,Arousal (1-7),Valence,Speaker ID"),
        "Listening test, March\n,,,,\n\n" + CLEAN.replace("\n", "\n,,,,\n\n"),
        '"Pilot" ratings\nAudio, rated in May\nFile:,study.xlsx\n' + CLEAN,
        CLEAN.replace("s/a", ".\\s\\a"),
        CLEAN.replace("3.5,", "3.5,NA"),
        CLEAN.replace("\n", ",,\n"),
        CLEAN + "b.wav,2,7,2,y\n",
    ],
)
def test_variants_give_the_clean_result(tmp_path, text):
    check(ratings_from(tmp_path, text))


def test_xlsx(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Read me first"])
    sheet = book.create_sheet("ratings")
    for row in [["A title"], [], HEADER, *ROWS]:
        sheet.append(row)
    book.save(tmp_path / "r.xlsx")
    check(emorank.read_ratings(tmp_path / "r.xlsx", SEVEN))
    sheet["C5"] = 99
    book.save(tmp_path / "r.xlsx")
    with pytest.raises(InputError, match="row 5: arousal is 99"):
        emorank.read_ratings(tmp_path / "r.xlsx", SEVEN)


def test_a_cell_merged_down_holds_for_each_row(tmp_path):
    book = openpyxl.Workbook()
    for row in [["A title"], [], HEADER, *ROWS]:
        book.active.append(row)
    for cells in ("A1:E2", "A4:A5", "E4:E5", "E6:E9"):
        book.active.merge_cells(cells)
    book.active["A7"] = "c.wav"
    book.save(tmp_path / "r.xlsx")
    ratings = emorank.read_ratings(tmp_path / "r.xlsx", SEVEN)
    assert (list(ratings.facts["speaker"]), ratings.consensus[:, 0].tolist()) == (["y", "y", "x"], [6, 7, 3])


def test_one_person_is_not_silently_counted_as_two(tmp_path, caplog):
    rows = "a,Zo\u00eb,1,Jos\u00e9\nb,Zoe\u0308,2,Jose\u0301\nc,Zo\u00eb,3,Ann\nd,Zo\u00eb,4,ann\n"
    ratings = ratings_from(tmp_path, "file,rater,arousal,speaker\n" + rows)
    assert (list(ratings.raters), list(ratings.facts["speaker"])) == (["Zoë"], ["José", "José", "Ann", "ann"])
    assert "speakers 'Ann' and 'ann' count as two" in caplog.text


def test_parquet(tmp_path):
    (tmp_path / "r.csv").write_text(CLEAN)
    duckdb.read_csv(str(tmp_path / "r.csv")).write_parquet(str(tmp_path / "it's [1].parquet"))
    check(emorank.read_ratings(tmp_path / "it's [1].parquet", SEVEN))


def test_json_lines(tmp_path):
    records = [{k: v for k, v in zip(HEADER, row, strict=True) if v is not None} for row in ROWS]
    check(ratings_from(tmp_path, "\n\n".join(map(json.dumps, records)), "r.jsonl"))


@pytest.mark.parametrize(
    "names",
    ["r1_arousal,r2_arousal,r1_valence,r2_valence", "a1_A,a2_A,a1_V,a2_V", "Arousal_1,Arousal_2,Valence 1,valence2"],
)
def test_a_column_per_rater(tmp_path, names):
    ratings = ratings_from(tmp_path, f"file,{names},arousal_mean,arousal_std\na.wav,1,2,3,,1.5,9\nb.wav,5,7,4,6,6,9\n")
    assert ratings.consensus.tolist() == [[1.5, 3], [6, 5]]
    assert len(ratings.raters) == 2 and not ratings.means_only


@pytest.mark.parametrize(
    ("columns", "cells", "raters"),
    [
        ("arousal_mean,arousal_ci95", "6,1", 0),
        ("arousal_M,arousal_SE", "6,1", 0),
        ("arousal,arousal_words", "6,loud", 0),
        ("arousal_1,arousal_conf_1,arousal_2,r2_arousal_confidence,arousal_rt2", "7,1,5,1,2", 2),
        ("ann_arousal,sean_arousal,arousal_mean", "7,5,6", 2),
    ],
)
def test_summaries_are_not_taken_for_raters(tmp_path, columns, cells, raters):
    ratings = ratings_from(tmp_path, f"file,{columns}\na,{cells}\n")
    assert (ratings.consensus.item(), len(ratings.raters)) == (6, raters)


def test_a_set_column_is_the_split_only_if_it_reads_like_one(tmp_path):
    assert "split" in ratings_from(tmp_path, "file,arousal,Set\na,1,Train\nb,2,Test\n").facts
    assert "split" not in ratings_from(tmp_path, "file,arousal,Set\na,1,A\nb,2,B\n").facts


def test_means_only(tmp_path):
    ratings = ratings_from(tmp_path, "file,mean arousal,arousal_sd\na.wav,1.5,1\nb.wav,4.25,2\n")
    assert ratings.means_only and ratings.consensus.tolist() == [[1.5], [4.25]]


def test_unnamed_raters_and_an_unused_column(tmp_path):
    ratings = ratings_from(tmp_path, "file,arousal,dominance\na,1,\na,2,\nb,4,\nb,4,\n")
    assert (ratings.attributes, ratings.counts.tolist(), ratings.means_only) == (("arousal",), [[2], [2]], False)


def test_own_attributes_and_mapped_columns(tmp_path):
    text = "Stimulus,Who,Warmth,Q2,arousal\na.wav,p,2,3,x\n"
    columns = {"file": "stimulus", "rater": "Who", "naturalness": "Q2"}
    ratings = ratings_from(tmp_path, text, attributes=["warmth", "Naturalness"], columns=columns)
    assert (ratings.attributes, ratings.consensus.tolist()) == (("warmth", "naturalness"), [[2, 3]])


def test_repeats_stay_out_of_the_consensus(tmp_path):
    ratings = ratings_from(tmp_path, "file,rater,arousal,repeat\na.wav,p,2,\na.wav,q,4,no\na.wav,p,7,yes\n")
    assert ratings.consensus.tolist() == [[3]] and np.nansum(ratings.repeats) == 7


def test_facts_come_from_names_and_from_another_table(tmp_path):
    (tmp_path / "people.csv").write_text("Speaker;Sex\n07;f\n08;m\n")
    ratings = ratings_from(
        tmp_path, "file,arousal\n07_a,1\n08_a,2\n09_a,3\n", speaker_pattern=r"^(\d+)_", info=tmp_path / "people.csv"
    )
    assert (list(ratings.fact("speaker")), list(ratings.fact("sex"))) == (["07", "08", "09"], ["f", "m", ""])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN.replace(",6,", ",six,"), "ratings.csv, row 4: arousal is 'six'"),
        (CLEAN.replace(",6,", ",inf,"), "row 4: arousal is 'inf'"),
        ("Title\n\n" + CLEAN.replace(",6,", ",99,"), "row 6: arousal is 99, outside the scale 1:7"),
        (CLEAN + "b.wav,2,5,2,y\n", "row 6: 2 gives b.wav arousal 5, but 7 in row 5"),
        (CLEAN + "b.wav,3,5,2,z\n", "row 6: the speaker of b.wav is 'z', but 'y' in row 4"),
        (CLEAN + ",3,5,2,z\n", "row 6: the file is empty"),
        (CLEAN.replace("2.5", "2,5"), "row 2: 6 cells under a header of 5"),
        (CLEAN.replace("b.wav,1", '"b.wav,1'), "row 4: .*quotes"),
        ("file,arousal\na,1\nb,2\nc,3\nb,4\n", "row 5: this row gives b arousal 4, but 2 in row 3"),
        ("file,arousal,arousal.1,arousal.2\na,7,1,1\n", "row 2: arousal is not the mean of arousal.1, arousal.2"),
        ("file,arousal,arousal_r1,arousal_r3\na,5,2,6\n", "--column arousal=arousal"),
        ("file,arousal\na,1\na.wav,2\n", "row 3: a.wav is also written a"),
        ("file,arousal,split\na,1,holdout\n", "row 2: the split is 'holdout'"),
        ("file,arousal,Arousal\na,1,2\n", "several columns named"),
        ("file,warmth\na,1\n", "ratings of arousal .* --attributes.*file, warmth"),
        ("stimulus,arousal\na,1\n", "--column file=NAME.*stimulus, arousal"),
        ("file,r1_arousal,r2_arousal\na,1,2\nb,3,4\nAverage:,2,3\n", "row 4: 'Average:' looks like a summary"),
        ("file,r1_arousal,r2_arousal,arousal\na,1,3,2\nTotal,1,3,\nSum,1,3,9\n", "row 4: 'Sum' looks like a summary"),
        ("file,arousal\n", "no rows"),
        ("", "It is empty"),
    ],
)
def test_bad_tables_name_the_row_and_the_value(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        ratings_from(tmp_path, text)


def test_the_scale_is_never_guessed(tmp_path):
    with pytest.raises(UsageError, match=r"from 1 to 99.*--scale"):
        ratings_from(tmp_path, CLEAN.replace(",6,", ",99,"), scale=None)


@pytest.mark.parametrize(
    ("name", "message"), [("r.csv", "not UTF-8"), ("r.xlsx", "as a workbook"), ("r.parquet", "as Parquet")]
)
def test_other_bytes_are_refused(tmp_path, name, message):
    (tmp_path / name).write_bytes(CLEAN.encode("utf-16-le"))
    with pytest.raises(InputError, match=message):
        emorank.read_ratings(tmp_path / name, SEVEN)


def test_ctrl_c_while_parquet_is_read_is_an_interruption(tmp_path, monkeypatch):
    (tmp_path / "r.parquet").touch()
    monkeypatch.setattr(duckdb.DuckDBPyConnection, "execute", Mock(side_effect=RuntimeError("Query interrupted")))
    with pytest.raises(KeyboardInterrupt):
        emorank.read_ratings(tmp_path / "r.parquet")
