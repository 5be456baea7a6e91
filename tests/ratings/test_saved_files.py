"""The table reader on files as spreadsheets and other programs save them."""

import csv
import datetime
import json

import duckdb
import openpyxl
import pandas as pd
import pytest

import emorank
from emorank import InputError, ReadOptions, Scale
from emorank.ratings.sheet import read_sheet
from tests.support import SEVEN, ratings_from

THOUSANDS = Scale(0, 10_000_000)


def read_rows(path):
    sheet = read_sheet(path, lambda cells: "file" in cells, "a file column")
    return [list(row) for row in zip(*(column.cells() for column in sheet.columns), strict=True)]


def write_workbook(path, rows, **hidden_sheets):
    book = openpyxl.Workbook()
    for name, sheet_rows in {"visible": rows, **hidden_sheets}.items():
        sheet = book.active if name == "visible" else book.create_sheet(name, 0)
        sheet.sheet_state = name
        for row in sheet_rows:
            sheet.append(row)
    book.active = len(hidden_sheets)
    book.save(path)
    return path


@pytest.mark.parametrize("separator", ["\t", "|"])
@pytest.mark.parametrize(
    "rows",
    [
        [["a", '"It opens', "1"], ["b", "plain", "2"], ["c", 'and closes."', "3"], ["d", "plain", "4"]],
        [["a", '"Never closed', "1"], ["b", "plain", "2"]],
        [["a", '"Hello," she said', "1"], ["b", '5" disk', "2"]],
        [["a", '"two', 'cells"']],
        [["a", "x", '"last'], ['b"', "y", "2"]],
    ],
)
def test_literal_quotes_merge_no_rows_or_cells(tmp_path, rows, separator):
    (tmp_path / "t.tsv").write_text("".join(separator.join(row) + "\n" for row in [["file", "text", "age"], *rows]))
    assert read_rows(tmp_path / "t.tsv") == rows


@pytest.mark.parametrize("quoting", [csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
def test_quoted_tsv_round_trips(tmp_path, quoting):
    rows = [["a", 'say "hi"', "1"], ["b", "two\nlines", "2"], ["c", "a\ttab", "end\nof row"], ["d\ne", "x", "4"]]
    with (tmp_path / "t.tsv").open("w", newline="") as file:
        csv.writer(file, delimiter="\t", quoting=quoting).writerows([["file", "text", "age"], *rows])
    assert read_rows(tmp_path / "t.tsv") == rows


def test_a_quote_over_ragged_tsv_rows_is_refused(tmp_path):
    (tmp_path / "t.tsv").write_text('file\ttext\tage\na\t"opens\nb\tcloses"\t2\n')
    with pytest.raises(InputError, match=r"row 2: a quote opens .* 2 lines"):
        read_rows(tmp_path / "t.tsv")


def test_a_quoted_csv_cell_that_looks_like_rows_is_reported(tmp_path, caplog):
    (tmp_path / "t.csv").write_text('file,text,age\na,"opens,1\nb,closes",2\n')
    assert len(read_rows(tmp_path / "t.csv")) == 1 and "spans 2 lines that look like rows" in caplog.text


@pytest.mark.parametrize(
    ("separator", "cells", "expected"),
    [
        (",", ["1,125", "2,5"], [1.125, 2.5]),
        (";", ["1,125", "3"], [1.125, 3]),
        (",", ["1.125", "850"], [1.125, 850]),
        (",", ["0,125", "3"], [0.125, 3]),
        (",", ["1,000", "1,000,000"], [1000, 1_000_000]),
        (",", ["1,000", "1,234.5"], [1000, 1234.5]),
        (";", ["1.000", "1.234,5"], [1000, 1234.5]),
        (";", ["1\xa0000", "2'000"], [1000, 2000]),
    ],
)
def test_the_column_decides_between_decimals_and_thousands(tmp_path, separator, cells, expected):
    text = f"file{separator}arousal\n" + "".join(f'{row}{separator}"{cell}"\n' for row, cell in enumerate(cells))
    assert ratings_from(tmp_path, text, scale=THOUSANDS).consensus[:, 0].tolist() == expected


@pytest.mark.parametrize(
    "text",
    [
        'file,arousal\na,"1,000"\nb,5\n',
        'file,arousal\na,"1,000"\nb,2.5\n',
        "file\tarousal\na\t1,000\nb\t850\n",
        "file;arousal\na;1.000\nb;2,5\n",
        "file;arousal\na;1.000\nb;850\n",
    ],
)
def test_an_ambiguous_number_is_refused(tmp_path, text):
    with pytest.raises(InputError, match=r"row 2: arousal is '1.000', where .* Write 1000 or 1\.0000"):
        ratings_from(tmp_path, text, scale=THOUSANDS)


@pytest.mark.parametrize("column", ["file", "rater", "speaker", "arousal"])
@pytest.mark.parametrize("error_value", ["#DIV/0!", "#REF!", "#NAME?"])
def test_error_cells_are_refused(tmp_path, column, error_value):
    row = {"file": "a", "rater": "p", "speaker": "s", "arousal": 3}
    path = write_workbook(
        tmp_path / "r.xlsx", [list(row), list(row.values()), [*(row | {column: error_value}).values()]]
    )
    with pytest.raises(InputError, match=f"row 3: .*{column} is '{error_value[:-1]}.*error value"):
        emorank.read_ratings(path, SEVEN)


def test_not_available_cells_are_counted(tmp_path, caplog):
    path = write_workbook(tmp_path / "r.xlsx", [["file", "arousal"], ["a", 3], ["b", "#N/A"]])
    assert emorank.read_ratings(path, SEVEN).counts.tolist() == [[1], [0]]
    assert "row 3: arousal is #N/A, which counts as empty (cells: 1)" in caplog.text


def test_hidden_sheets_are_not_tables(tmp_path):
    current, old = ([["file", "arousal"], ["a", value]] for value in (3, 7))
    path = write_workbook(tmp_path / "r.xlsx", current, hidden=old, veryHidden=old)
    assert emorank.read_ratings(path, SEVEN).consensus.item() == 3
    with pytest.raises(InputError, match="only on hidden sheets: hidden"):
        emorank.read_ratings(write_workbook(path, [["Notes"]], hidden=old), SEVEN)


@pytest.mark.parametrize(
    ("value", "number_format", "expected_s"),
    [
        (datetime.time(1, 30), "h:mm", 90),
        (datetime.time(1, 30), "[$-409]hh:mm;@", 90),
        (datetime.timedelta(hours=25, minutes=30), "[h]:mm", 1530),
        (datetime.time(1, 30), "h:mm:ss", 5400),
        (datetime.time(0, 2), "mm:ss", 120),
        (datetime.time(0, 1, 30, 500_000), "mm:ss.0", 90.5),
    ],
)
def test_a_time_cell_is_read_as_displayed(tmp_path, value, number_format, expected_s):
    book = openpyxl.Workbook()
    for cell, content in {"B3": "start", "C3": "end", "B4": 0, "C4": value}.items():
        book.active[cell] = content
    book.active["C4"].number_format = number_format
    book.save(tmp_path / "s.xlsx")
    assert emorank.read_spans(tmp_path / "s.xlsx")[0].end_s == expected_s


@pytest.mark.parametrize(
    ("encoding", "prefix"), [("cp1252", ""), ("utf-16-le", "\ufeff"), ("utf-16-be", "\ufeff"), ("utf-8", "\ufeff")]
)
@pytest.mark.parametrize("padding_rows", [0, 30_000])
def test_encodings(tmp_path, encoding, prefix, padding_rows):
    text = prefix + "file\tarousal\tspeaker\r\n" + "\t\t\r\n" * padding_rows + "a\t3\tZoë O’Brien €\r\n"
    (tmp_path / "r.txt").write_bytes(text.encode(encoding))
    assert emorank.read_ratings(tmp_path / "r.txt", SEVEN).facts["speaker"].item() == "Zoë O’Brien €"


def test_hugging_face_audio_values_give_their_paths(tmp_path):
    query = (
        "SELECT {'bytes': 'RIFF'::BLOB, 'path': 'a.wav'} AS audio, 3 AS arousal, 'x'::BLOB AS raw, 7.0::DOUBLE AS spk"
    )
    duckdb.sql(query).write_parquet(str(tmp_path / "r.parquet"))
    (tmp_path / "r.json").write_text(json.dumps([{"audio": {"path": "a.wav"}, "arousal": 3, "spk": 7.0}], indent=2))
    for name in ("r.parquet", "r.json"):
        ratings = emorank.read_ratings(tmp_path / name, ReadOptions(Scale(1, 7)))
        assert (ratings.clips.item(), {k: v.item() for k, v in ratings.facts.items()}) == ("a.wav", {"speaker": "7"})


@pytest.mark.parametrize("unit", ["ms", "ns"])
def test_parquet_timedeltas_keep_their_unit(tmp_path, unit):
    times = {name: pd.to_timedelta([value], unit="ms").as_unit(unit) for name, value in (("start", 500), ("end", 1880))}
    pd.DataFrame({"file": ["a.wav"], **times}).set_index(["file", "start", "end"]).to_parquet(tmp_path / "s.parquet")
    assert emorank.read_spans(tmp_path / "s.parquet") == [emorank.Span(0.5, 1.88, "a.wav")]
