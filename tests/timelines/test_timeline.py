import json
import subprocess
import sys

import numpy as np
import pytest

import emorank
from emorank import InputError, Span
from tests.support import pause, sentence, write_audio

CALL = np.r_[pause(1), sentence(0), pause(2), sentence(3), pause(3)]


@pytest.fixture(scope="module")
def call(tmp_path_factory):
    return write_audio(tmp_path_factory.mktemp("calls") / "call.1.wav", CALL, codec="pcm_f32le")


def test_each_turn_scores_as_it_does_alone(builtin, call):
    slow, fast = builtin.timeline(call)
    assert (slow.start_s, fast.start_s) == pytest.approx((1, 3 + len(sentence(0)) / 16_000), abs=0.1)
    assert slow.values == pytest.approx(builtin.score(sentence(0), 16_000).values, abs=0.1)
    assert [segment.values for segment in builtin.timeline(CALL, 16_000)] == [slow.values, fast.values]


def test_a_stream_gives_each_turn_soon_after_it_ends(builtin, call):
    sent = []

    def chunks():
        for at in range(0, len(CALL), 320):
            sent.append(at / 16_000)
            yield CALL[at : at + 320]

    arrivals = [(segment, sent[-1]) for segment in builtin.stream(chunks(), 16_000)]
    assert [segment.values for segment, _ in arrivals] == [segment.values for segment in builtin.timeline(call)]
    assert all(heard_s - segment.end_s < 2 for segment, heard_s in arrivals)


def test_pcm_on_stdin_is_answered_before_it_ends(builtin):
    builtin.encoder  # noqa: B018
    words = [sys.executable, "-m", "emorank", "score", "-", "--rate", "16000", "--format", "jsonl"]
    with subprocess.Popen(words, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        process.stdin.write(np.int16(CALL * 2**15).tobytes() + b"\0")
        process.stdin.flush()
        rows = [json.loads(process.stdout.readline()) for _ in range(2)]
    assert process.returncode == 0 and rows[0]["start_s"] == pytest.approx(1, abs=0.1)
    assert list(rows[1]) == ["file", "start_s", "end_s", "arousal", "valence", "dominance"]


def test_the_sides_of_a_call_are_scored_apart(builtin, tmp_path, cli):
    sides = np.zeros((8 * 16_000, 2), np.float32)
    sides[32_000 : 32_000 + len(sentence(0)), 0], sides[16_000 : 16_000 + len(sentence(3)), 1] = (
        sentence(0),
        sentence(3),
    )
    path = write_audio(tmp_path / "two.wav", sides, layout="stereo")
    second, first = builtin.timeline(path, channels=True)
    assert (first.channel, second.channel) == (1, 2) and first.start_s == pytest.approx(2, abs=0.1)
    assert second.values == pytest.approx(builtin.score(sentence(3), 16_000).values, abs=0.15)
    assert cli("score", path, "--channels", "--format", "csv")[1].splitlines()[0].endswith("dominance,channel")
    own = builtin.timeline(path, channels=True, segments=[Span(0, 8, channel=2)])
    assert [segment.values for segment in own] == [second.values]


SEGMENTS = {
    "a.csv": "Made by ear\n\nStart (s);End (s);Who\n0,5;4;ann\n\n0:05;00:00:09.0;bo\n",
    "b.tsv": "file\tstart_ms\tduration_ms\twho\nCALL.1.mp3\t500\t3500\tann\nother\t0\t9\tcy\ncall.1\t5000\t4000\tbo\n",
    "c.rttm": ";; note\nSPEAKER call.1 1 0.5 3.5 <NA> <NA> ann <NA> <NA>\nSPEAKER call.1 0 5 4 <NA> <NA> bo <NA>\n",
    "d.srt": "\ufeff1\r\n00:00:00,500 --> 00:00:04,000\r\nann\r\n\r\n2\r\n00:00:05,000 --> 00:00:09,000\r\nbo",
    "e.vtt": "WEBVTT\n\n00:05.000 --> 00:09.000 align:start\nbo\n\n00:00.500 --> 00:04.000\nann\n",
    "g.csv": "to,Start (msec),Duration (min),channel\nann,500,0.0583333333,A\nbo,5000,0.0666666667,left\n",
    "f.txt": "0.500000\t4.000000\tann\n\\\t100\t200\n5.000000\t9.000000\tbo\n",
}


@pytest.mark.parametrize("name", SEGMENTS)
def test_the_users_segments_replace_ours(builtin, call, tmp_path, name):
    (tmp_path / name).write_text(SEGMENTS[name], encoding="utf-8", newline="")
    found = list(builtin.timeline(call, segments=tmp_path / name))
    assert [(s.start_s, s.end_s, *s.labels.values()) for s in found] == [(0.5, 4, "ann"), (5, 9, "bo")]
    assert found[1].values == builtin.score(CALL[80_000:144_000], 16_000).values


def test_own_segments_may_overlap_be_silent_or_lie_past_the_end(builtin, call, caplog):
    spans = [Span(0, 99), Span(0.9, 4), Span(4.1, 5), Span(50, 51)]
    found = list(builtin.timeline(call, segments=spans))
    assert [segment.status for segment in found] == ["ok", "ok", "no_speech", "too_short"]
    assert found[0].values == builtin.score(call).values and found[2].arousal is None
    assert "before 2 of its segments" in caplog.text


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("start,end\n1,2\n3,soon\n", "row 3: 'soon' is not a time"),
        ("start,end\n1|2,3\n", r"row 2: '1\|2' is not a time"),
        ("start,end\n5,2\n", "row 2: .* 5 s to 2 s"),
        ("speaker,start,end\nann,1,2\nbo,3,4\nTotal,4,6\n", "row 4: 'Total' looks like a summary"),
        ("start (frames),end\n1,2\n", "unit of the column"),
        ('start_ms,end_ms\n"5,000",9000\n', "thousands"),
    ],
)
def test_a_bad_segment_is_named(tmp_path, text, message):
    (tmp_path / "s.csv").write_text(text)
    with pytest.raises(InputError, match=message):
        emorank.read_spans(tmp_path / "s.csv")


def test_a_spoken_word_is_not_taken_for_a_summary(tmp_path):
    (tmp_path / "s.csv").write_text("word,start,end\nI,1,2\nmean,2,3\n")
    assert [span.labels["word"] for span in emorank.read_spans(tmp_path / "s.csv")] == ["I", "mean"]


def test_segments_must_say_which_recording_they_mean(cli, call, tmp_path):
    other = write_audio(tmp_path / "other.wav", sentence(1))
    (tmp_path / "s.srt").write_text(SEGMENTS["d.srt"])
    (tmp_path / "s.rttm").write_text(SEGMENTS["c.rttm"].replace("bo", "=bo"))
    assert "could belong to" in cli("score", call, other, "--segments", tmp_path / "s.srt")[2]
    code, out, err = cli("score", call, other, "--segments", tmp_path / "s.rttm", "--format", "csv")
    assert (
        code == 1
        and out.endswith(",ok,'=bo\n")
        and "other.wav: the segments given are for other recordings: call.1" in err
    )


def test_subtitles_labels_and_the_plot(cli, builtin, call, tmp_path):
    assert cli("score", call, "-o", tmp_path / "a.vtt", "--plot", tmp_path / "a.png")[0] == 0
    assert cli("score", call, "--format", "audacity", "-o", tmp_path / "a.txt")[0] == 0
    turns = [time for turn in builtin.timeline(call) for time in (turn.start_s, turn.end_s)]
    for name in ("a.vtt", "a.txt"):
        spans = emorank.read_spans(tmp_path / name)
        assert [time for span in spans for time in (span.start_s, span.end_s)] == pytest.approx(turns, abs=1e-3)
    assert (tmp_path / "a.png").read_bytes().startswith(b"\x89PNG")
    assert cli("score", call.parent, "--format", "vtt")[0] == 2
    marked = emorank.Segment(None, 0, 3661.5, {"arousal": 4}, labels={"text": "<b> --> x\n\ny"})
    assert (
        list(emorank.webvtt([marked]))[1] == "00:00:00.000 --> 01:01:01.500\n&lt;b&gt; --&gt; x\\n\\ny: arousal 4.0\n\n"
    )
