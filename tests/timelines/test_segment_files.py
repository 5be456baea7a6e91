"""Files of segments, as the programs that write them lay them out."""

import json

import pytest

import emorank
from emorank import InputError, Span
from emorank.spans import spans_by_file
from tests.support import pause, write_audio

LONG_TEXTGRID = """File type = "ooTextFile"
Object class = "TextGrid"

xmin = 0
xmax = 9
tiers? <exists>
size = 2
item []:
    item [1]:
        class = "TextTier"
        name = "tones"
        xmin = 0
        xmax = 9
        points: size = 1
        points [1]:
            number = 1.5
            mark = "H*"
    item [2]:
        class = "IntervalTier"
        name = "ann"
        xmin = 0
        xmax = 9
        intervals: size = 2
        intervals [1]:
            xmin = 0
            xmax = 0.5
            text = ""
        intervals [2]:
            xmin = 0.5
            xmax = 4
            text = "say ""2 é""!"
"""
SHORT_TEXTGRID = '"ooTextFile"\n"TextGrid"\n0 9 <exists> 1 ! 7 a comment\n"IntervalTier" "ann" 0 9 1\n0.5 4 "hi"\n'


def read_text(directory, name, text, encoding="utf-8"):
    (directory / name).write_bytes((text if isinstance(text, str) else json.dumps(text)).encode(encoding))
    return emorank.read_spans(directory / name)


@pytest.mark.parametrize(
    ("name", "text", "file", "channel", "labels"),
    [
        ("s.tsv", 'start\tend\ttext\n500\t4000\t"Hi\n', "", None, {"text": '"Hi'}),
        ("s.csv", "start,end\n0 days 00:00:00.500000,0 days 00:00:04\n", "", None, {}),
        ("s.csv", "start,end\nP0DT0H0M0.5S,PT4S\n", "", None, {}),
        ("s.csv", "start,end\n500ms,4 s\n", "", None, {}),
        ("s.csv", "StartTimeMs,end_time_ms\n500,4000\n", "", None, {}),
        ("s.csv", "onset,offset\n0.5,4\n", "", None, {}),
        ("s.csv", "start,duration,offset\n0.5,3.5,77\n", "", None, {"offset": "77"}),
        ("s.jsonl", {"audio_filepath": "a b.wav", "offset": 0.5, "duration": 3.5}, "a b.wav", None, {}),
        (
            "s.jsonl",
            {"id": "u", "recording_id": "a", "start": 0.5, "duration": 3.5, "channel": 1},
            "a",
            2,
            {"id": "u"},
        ),
        ("s.json", [{"start": 0.5, "end": 4, "who": "ann"}], "", None, {"who": "ann"}),
        ("s.json", {"segments": [{"start": 0.5, "end": 4, "text": " Hi", "tokens": [1]}]}, "", None, {"text": "Hi"}),
        ("s.json", {"chunks": [{"timestamp": [0.5, 4], "text": "Hi"}]}, "", None, {"text": "Hi"}),
        ("s.json", {"transcription": [{"offsets": {"from": 500, "to": 4000}}]}, "", None, {}),
        ("s.rttm", "SPEAKER call 2 3 1 0.5 3.5 <NA> <NA> Speaker 1 <NA> <NA>", "call 2 3", 1, {"speaker": "Speaker 1"}),
        ("s.rttm", "SPEAKER\ta\t1\t0.5\t3.5\t<NA>\tadult\tann\t0.9", "a", 1, {"speaker": "ann"}),
        ("s.ctm", ";; note\nmy call B 0.5 3.5 hi 0.9\n", "my call", 2, {"text": "hi"}),
        ("s.stm", "a 1 ann 0.5 4 <o,f0,male> hi there\n", "a", 1, {"speaker": "ann", "text": "hi there"}),
        ("segments", "u-1 a 0.5 4\n", "a", None, {"id": "u-1"}),
        ("s.TextGrid", LONG_TEXTGRID, "", None, {"tier": "ann", "text": 'say "2 é"!'}),
        ("s.TextGrid", SHORT_TEXTGRID, "", None, {"tier": "ann", "text": "hi"}),
    ],
)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "cp1252"])
def test_formats(tmp_path, name, text, file, channel, labels, encoding):
    assert read_text(tmp_path, name, text, encoding) == [Span(0.5, 4, file, channel, labels)]


def test_nemo_rows_without_an_offset_start_at_zero(tmp_path):
    first = '{"audio_filepath": "a.wav", "duration": 2}\n'
    assert read_text(tmp_path, "s.json", first) == [Span(0, 2, "a.wav")]
    both = read_text(tmp_path, "s.json", first + '{"audio_filepath": "a.wav", "duration": 2, "offset": 3}\n')
    assert both == [Span(0, 2, "a.wav"), Span(3, 5, "a.wav")]


def test_a_tsv_of_whole_seconds_is_not_whispers(tmp_path):
    assert read_text(tmp_path, "s.tsv", "start\tend\ttext\n0\t4\thi\n")[0].end_s == 4


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "cp1252"])
def test_webvtt_cues(tmp_path, encoding):
    text = (
        "WEBVTT\nKind: captions\n\nNOTE 10:30 --> lunch\n\nSTYLE\n::cue { color: red }\n\n"
        "intro\n00:00.500 --> 00:04.000 align:start\n \n<v.loud Zoë Lee>one<00:00:01.000><c> two</c></v>\n\n"
        "NOTE between\n\n00:05.000 --> 00:09.000\nleft --> right\n \n10:30 --> 11:00 &lt;b&gt; <laughs>\n"
    )
    assert read_text(tmp_path, "s.vtt", text, encoding) == [
        Span(0.5, 4, labels={"text": "one two", "speaker": "Zoë Lee"}),
        Span(5, 9, labels={"text": "left --> right 10:30 --> 11:00 <b> <laughs>", "speaker": ""}),
    ]


@pytest.mark.parametrize("gap", ["\r\n\r\n", "\n \n", "\n", "\r\r"])
def test_subrip_cues(tmp_path, gap):
    first = '1\n00:00:00,500 --> 00:00:04,000 X1:40\n{\\an8}<font color="red">a --> b</font>\n \nc'
    spans = read_text(tmp_path, "s.srt", first + gap + "2\n00:00:05,000 --> 00:00:09,000\n42\n")
    assert spans == [Span(0.5, 4, labels={"text": "a --> b c"}), Span(5, 9, labels={"text": "42"})]


@pytest.mark.parametrize("rows", ["ann,1,2\nSD,3,4\n", "ann,1,2\nbo,3,4\nSD,5,9\n", "Sum,1,2\nbo,3,4\nSum,4,6\n"])
def test_a_speaker_named_like_a_statistic_is_kept(tmp_path, rows):
    assert len(read_text(tmp_path, "s.csv", "speaker,start,end\n" + rows)) == rows.count("\n")


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("s.csv", "speaker,start,end\nann,1,2\nbo,3,4\nSD,1.41,1.41\n", "row 4: 'SD' looks like a summary"),
        ("s.csv", "speaker,start,end\nann,1,2\nMean,,\n", "row 3: 'Mean' looks like a summary"),
        ("s.csv", "start,end\n23:10,25:30:00\n", "row 2: end is '25:30:00'.*minutes and seconds"),
        ("s.csv", "start,end\n1,1:75\n", "row 2: '1:75' is not a time"),
        ("s.csv", 'start,end\n0,"1,880"\n', "row 2: .*thousands"),
        ("s.csv", "start_ms;end_ms\n0;1.880\n", "row 2: .*thousands"),
        ("s.csv", "start,end\n1,NaT\n", "row 2: a segment needs a start and an end"),
        ("s.csv", "start_ms,duration\n0,1880\n", "only one of .* duration_ms"),
        ("s.srt", "1\n00:00:01,000 -> 00:00:02,000\nhi\n", "row 2: cannot read"),
        ("s.srt", "1\nsoon --> 00:00:02,000\nhi\n", "row 2: 'soon' is not a time"),
        ("s.rttm", "SPEAKER a 1\n", "row 1: cannot read"),
        ("s.json", {"segments": [{"start": 1, "end": 2}, {"text": "x"}]}, "row 2: a segment needs a start"),
        ("s.TextGrid", LONG_TEXTGRID[:-40], "not a complete TextGrid"),
    ],
)
def test_bad_segments_are_named(tmp_path, name, text, message):
    with pytest.raises(InputError, match=message):
        read_text(tmp_path, name, text)


def test_milliseconds_without_a_unit_are_refused(tmp_path):
    files = [str(write_audio(tmp_path / "talk.wav", pause(15)))]
    with pytest.raises(InputError, match=r"run to 4620, but it lasts 15\.0 s.*start_ms"):
        spans_by_file(read_text(tmp_path, "s.csv", "start,end\n0,1880\n2880,4620\n"), files)
    for text in ("start_s,end_s\n0,1880\n", "start,end\n0,60\n"):
        assert len(spans_by_file(read_text(tmp_path, "s.csv", text), files)[files[0]]) == 1


def test_segments_of_an_unknown_file_are_reported(caplog):
    spans = [Span(0, 1, name) for name in ("my_talk", *"abcdef", "my tlak.wav", "https://host/x/my%20talk.wav?k=1")]
    assert spans_by_file(spans, ["my talk.wav"]) == {"my talk.wav": [spans[0], spans[-1]]}
    assert "Not scoring 7 of the segments, which name none of the given recordings: my tlak.wav, a," in caplog.text
