"""Whatever is done to a good file, it is either read or refused with its name."""

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

import emorank
from emorank import EmorankError, ReadOptions, Scale, UsageError
from emorank.ratings.formats.anchors import WHISER_ANCHORS

RATINGS = {
    "long.csv": "file,rater,arousal,speaker,split,session,time,repeat\na,p,1,s,train,1,10:05,\nb,p,7,t,test,1,10:06,\n",
    "order.csv": "file;rater;arousal;order\na;p;1,5;1\nb;p;7;2\na;q;2;1\n",
    "wide.csv": "file,r1_arousal,r2_arousal,arousal_mean,Valence_1\na,1,2,1.5,3\nb,5,,5,4\n",
    "choices.csv": "file_a,file_b,rater,arousal,speaker_a,speaker_b\na,b,p,A,s,t\nb,c,p,tie,t,t\n",
    "winners.csv": "winner,loser,attribute\na,b,arousal\nb,c,valence\n",
    "counted.csv": "file,angry,neutral,angry_level\na,3,1,80\nb,0,2,\n",
    "listed.csv": "file,rater,category,level\na,p,angry,80\nb,p,sad,\n",
    "crema.csv": ",A,N,fileName,meanAngerResp,emoVote\n100001,1,2,1001_A,50,N\n200001,1,0,1001_A,-1,A\n",
    "msp.csv": "FileName,EmoDetail\na,W1; Sad; Sad; A:4.0; V:3.0; D:4.0;\nb,W1; Sad; A:1; V:3; D:4;\n",
    "Ses01F_a.txt": "[6.29 - 8.23]\tSes01F_a_F000\tneu\t[2.5, 2.5, 2.5]\nA-E3:\tval 3; act 2; dom  2;\t()\n",
    "quotes.tsv": 'file\ttext\tarousal\na\t"x\t1\nb\t"y ""z"""\t2\n',
    "segments.csv": "file,start,end,rater,order,arousal\na,0,1.5,p,1,1\na,0:02,PT4S,p,2,7\na,0,1.5,p,3,2\n",
    "mturk.csv": "WorkerId,AssignmentStatus,Input.url,Answer.arousal\nW,Approved,http://h/a.wav,1\nV,Rejected,b,2\n",
    "lines.jsonl": '{"file": "a", "arousal": 1}\n{"file": "b", "arousal": 2.5, "speaker": null}\n',
}
SEGMENTS = {
    "s.csv": "file,start_ms,Duration (s),channel,who\na,500,3.5,1,ann\nb,0:05,4,left,bo\n",
    "s.rttm": "SPEAKER a 1 0.5 3.5 <NA> <NA> ann <NA> <NA>\n",
    "s.srt": "1\n00:00:00,500 --> 00:00:04,000\n<i>ann</i> &amp; bo\n",
    "s.vtt": "WEBVTT\n\n00:00.500 --> 00:04.000\n<v ann>a<00:01.000> b\n",
    "s.ctm": "a 1 0.5 3.5 hi\n",
    "s.stm": "a 1 ann 0.5 4 <o> hi\n",
    "s.json": '{"segments": [{"start": 0.5, "end": 4, "text": "hi"}]}',
    "s.TextGrid": '"ooTextFile" "TextGrid" 0 9 <exists> 1 "IntervalTier" "ann" 0 9 1 0.5 4 "hi"',
    "s.txt": "0.5\t4\tann\n\\\t100\t200\n",
}
PIECES = [*',;\t|"\n\r :-._()[]{}\0é²٣', "", "0", "9", "1e999", "NA", "-->", "&#", "file", "rater", "9" * 5000]
EDITS = st.lists(st.tuples(st.integers(0, 99), st.integers(0, 12), st.sampled_from(PIECES)), min_size=1, max_size=3)
LONG_AND_ALMOST_A_NUMBER = [(90, 0, "9" * 100_000 + "x")]


def edited(folder, name, text, edits):
    """Each edit is a place in percent, the number of characters to cut there, and what to put in."""
    for percent, cut, piece in edits:
        at = len(text) * percent // 100
        text = text[:at] + piece + text[at + cut :]
    (folder / name).write_text(text, encoding="utf-8", newline="")
    return folder / name


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("fuzz")


@pytest.mark.parametrize("name", RATINGS)
@given(edits=EDITS)
@example(edits=LONG_AND_ALMOST_A_NUMBER)
@example(edits=[(44, 0, "9")])  # leaves CREMA-D no row of votes on the voice
def test_ratings(folder, name, edits):
    options = ReadOptions(Scale(1, 7), anchors=WHISER_ANCHORS if name in ("counted.csv", "listed.csv") else None)
    try:
        ratings = emorank.read_ratings(edited(folder, name, RATINGS[name], edits), options)
    except EmorankError as error:
        assert name in str(error) or WHISER_ANCHORS.name in str(error)
    else:
        assert all(ratings.clips) and not np.any((ratings.values < 1) | (ratings.values > 7))
        assert emorank.audit(ratings).clips == len(ratings.clips)


@given(edits=EDITS)
def test_anchors(folder, edits):
    anchors = edited(folder, "anchors.csv", "category,arousal\nangry,6\nneutral,4\n", edits)
    votes = edited(folder, "votes.csv", RATINGS["counted.csv"], [])
    try:
        ratings = emorank.read_ratings(votes, ReadOptions(Scale(1, 7), anchors=anchors))
    except EmorankError as error:
        assert "anchors.csv" in str(error) or "votes.csv" in str(error)
    else:
        assert 1 <= np.nanmin(ratings.values) <= np.nanmax(ratings.values) <= 7


@pytest.mark.parametrize("name", SEGMENTS)
@given(edits=EDITS)
@example(edits=LONG_AND_ALMOST_A_NUMBER)
def test_segments(folder, name, edits):
    try:
        spans = emorank.read_spans(edited(folder, name, SEGMENTS[name], edits))
    except EmorankError as error:
        assert name in str(error)
    else:
        assert spans and all(0 <= span.start_s <= span.end_s < np.inf for span in spans)


@given(st.lists(st.sampled_from([*"17.:-–+ e٣", "9" * 400]), max_size=7).map("".join))
def test_scales(text):
    try:
        scale = Scale.parse(text)
    except UsageError as error:
        assert "such as 1:7" in str(error)
    else:
        assert 0 < scale.span < np.inf
