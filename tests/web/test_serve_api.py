import csv
import http.client
import io
import json
import shutil
import sys
import tempfile
import threading
import time
import wave
import zipfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from pathlib import Path

import httpx
import numpy as np
import pytest

import emorank
from emorank.files import content_hash
from emorank.web.address import Address
from emorank.web.serve.app import serve_app
from emorank.web.serve.limits import Limits
from tests.archive.support import recording
from tests.browser import PATIENCE_S, serving
from tests.support import pause, voice, write_audio

SMALL = Limits(max_mb=1, max_minutes=0.5)


@contextmanager
def client_of(model, archive=None, token=None, limits=SMALL):
    with (
        serving(lambda address: serve_app(model, address, archive, token, limits)) as url,
        httpx.Client(base_url=url, timeout=PATIENCE_S, trust_env=False) as client,
    ):
        yield client


@pytest.fixture(scope="module")
def client(builtin, calls):
    with client_of(builtin, calls) as client:
        yield client


@pytest.fixture(scope="module")
def clips(calls):
    return sorted(Path(calls.location).with_name("audio").iterdir())


def refusal(response):
    return f"{response.status_code} {response.json()['detail']}"


def begun(client, length, sent=b""):
    """An upload whose body has not all been sent."""
    connection = http.client.HTTPConnection("127.0.0.1", client.base_url.port, PATIENCE_S)
    connection.request("POST", "/api/score", sent, {"Content-Length": str(length)})
    return closing(connection)


def until_holding(client, count):
    deadline = time.monotonic() + PATIENCE_S
    while client.get("/health").json()["requests"] != count:
        assert time.monotonic() < deadline
        time.sleep(0.01)


def test_emotions_are_added_on_request(client, builtin, clips):
    score, content = builtin.score(clips[0]), clips[0].read_bytes()
    expected, options = score.get_emotion_cells(), {"emotions": True}
    whole, timeline = (
        client.post(f"/api/{call}", params=options, content=content).json() for call in ("score", "timeline")
    )
    for answer in (whole, timeline):
        assert {name: answer[name] for name in expected} == pytest.approx(expected, abs=1e-4)
    assert timeline["segments"][0]["emotion"] == builtin.timeline(clips[0]).segments[0].emotion
    assert set(client.get("/api/search", params=options).json()["hits"][0]) >= set(expected)
    assert client.get("/api/model").json()["emotions"] == list(builtin.emotions)
    with client_of(emorank.load("acted-v4")) as old_client:
        answer = old_client.post("/api/score", params=options, content=content)
    assert refusal(answer).startswith("422 The model acted-v4 has no emotion head")


def test_a_form_and_a_raw_body_get_the_librarys_scores(client, builtin, clips):
    score, content = builtin.score(clips[0]), clips[0].read_bytes()
    expected = {"duration_s": score.duration_s, **score.values, "status": "ok", "reason": ""}
    form = client.post("/api/score", files={"anything": ("../é; x.wav", content)}).json()
    assert form == pytest.approx({"file": "../é; x.wav", **expected}, abs=1e-4)
    as_curl_labels_it = {"Content-Type": "application/x-www-form-urlencoded"}
    assert client.post("/api/score", content=content, headers=as_curl_labels_it).json() == form | {"file": None}


def test_a_timeline_has_the_librarys_turns_in_each_format(client, builtin, clips):
    def ask(**parameters):
        return client.post("/api/timeline", files={"file": ("=a.wav", clips[0].read_bytes())}, params=parameters)

    timeline, found = builtin.timeline(clips[0]), ask(peaks=35).json()
    assert [(turn["start_s"], turn["arousal"]) for turn in found["segments"]] == [
        (round(turn.start_s, 4), round(turn.arousal, 4)) for turn in timeline
    ]
    assert len(found["peaks"]) == 35 and found["peaks"][0] == 0 < found["peaks"][6]
    assert ask(format="vtt").text == "".join(emorank.webvtt(timeline))
    header, *rows = csv.reader(io.StringIO(ask(format="csv").text))
    assert header == ["file", "start_s", "end_s", *builtin.attributes]
    assert len(rows) == 2 and not rows[0][0].startswith("=")


def test_a_timeline_has_the_whole_files_scores_from_the_same_encoding(client, builtin, clips, monkeypatch):
    scored = client.post("/api/score", content=clips[0].read_bytes()).json()
    monkeypatch.delattr("emorank.Model.score")
    assert scored.items() <= client.post("/api/timeline", content=clips[0].read_bytes()).json().items()


def test_channels_are_scored_apart(client, tmp_path):
    path = write_audio(tmp_path / "call.wav", np.c_[pause(1), voice(1)], layout="stereo")
    found = client.post("/api/timeline?channels=true&peaks=5", content=path.read_bytes()).json()
    assert [turn["channel"] for turn in found["segments"]] == [2] and len(found["peaks"]) == 5


def test_a_comparison_goes_by_the_fields_and_names_a_silent_file(client, builtin, clips, tmp_path):
    first, second = ((clip.name, clip.read_bytes()) for clip in clips[:2])
    found = client.post("/api/compare", files={"b": second, "a": first}).json()
    assert (found["a"], found["p_a_higher"]) == (first[0], pytest.approx(builtin.compare(*clips[:2]), abs=1e-4))
    silent = ("hush.wav", write_audio(tmp_path / "hush.wav", pause(1)).read_bytes())
    assert refusal(client.post("/api/compare", files={"a": silent, "b": first})).startswith("422 hush.wav has no score")
    scored = client.post("/api/score", files={"file": silent}).json()
    assert (scored["status"], scored["arousal"]) == ("no_speech", None)


@pytest.mark.parametrize(
    ("path", "sent", "expected"),
    [
        ("score", {}, "422 Send one audio file"),
        ("score?format=csv", {}, "422 Wrong query.format"),
        ("timeline?chanels=true", {}, "422 Wrong query.chanels"),
        ("score", {"content": b"not audio" * 9}, "422 Cannot read the upload: it is damaged or is not audio"),
        ("score", {"files": {"file": ("a.wav", b"")}}, "422 Cannot read a.wav: the file is empty"),
        ("score", {"files": {"file": (None, "call.mp3")}}, "422 The field 'file' holds text"),
        ("score", {"files": {"a": ("a", b"1"), "b": ("b", b"2")}}, "422 Send one audio file"),
        ("score", {"json": {"file": "call.mp3"}}, "415 The server takes audio, and never a path"),
        (
            "score",
            {"content": b"--x\r\n", "headers": {"Content-Type": "multipart/form-data; boundary=x"}},
            "422 The mu",
        ),
        ("score", {"content": b"--x--", "headers": {"Content-Type": "multipart/form-data"}}, "422 The multipart body"),
        ("compare", {"content": b"one"}, "422 Send two audio files"),
        ("timeline?peaks=999999", {"content": b"x"}, "422 Wrong query.peaks"),
    ],
)
def test_wrong_uploads_are_explained(client, path, sent, expected):
    assert refusal(client.post(f"/api/{path}", **sent)).startswith(expected)


def test_an_upload_never_leads_to_another_file(client, clips):
    playlist = f"#EXTM3U\n#EXT-X-TARGETDURATION:4\n#EXTINF:4,\n{clips[0]}\n#EXT-X-ENDLIST\n"
    for name, text in (("a.m3u8", playlist), ("a.ffconcat", f"ffconcat version 1.0\nfile '{clips[0]}'\n")):
        assert refusal(client.post("/api/score", files={"file": (name, text)})).startswith("422 Cannot read")
    assert refusal(client.post("/api/score", files={"file": (str(clips[0]), b"x")})).startswith("422 Cannot read")


def test_size_and_length_are_limited(client, tmp_path):
    with begun(client, SMALL.most_bytes + 1) as connection:
        assert connection.getresponse().status == 413
    long = write_audio(tmp_path / "long.flac", pause(31), codec="flac").read_bytes()
    assert refusal(client.post("/api/score", content=long)).startswith("413 The upload is too long: the limit is 0.5 m")


@pytest.mark.parametrize("unnamed", [True, False])
def test_uploads_are_not_kept(client, clips, tmp_path, monkeypatch, unnamed):
    monkeypatch.setattr("emorank.web.serve.uploads._UNNAMED", unnamed and sys.platform == "linux")
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    for content, status in ((clips[0].read_bytes(), 200), (b"broken", 422)):
        assert client.post("/api/score", files={"file": ("a.wav", content)}).status_code == status
    with begun(client, 1000, b"half"):
        until_holding(client, 1)
    until_holding(client, 0)
    assert not list(tmp_path.iterdir())


def test_a_full_queue_refuses_before_the_body_and_drops_those_who_leave(clips, monkeypatch):
    model, content, released, decoded = emorank.load(jobs=1), clips[0].read_bytes(), threading.Event(), []

    def held(path, **_):
        decoded.append(path)
        released.wait(PATIENCE_S)
        return emorank.Recording(pause(1))

    monkeypatch.setattr(emorank, "read_recording", held, raising=False)
    with client_of(model, limits=Limits(queue=1)) as client, ThreadPoolExecutor(1) as pool:
        try:
            working = pool.submit(client.post, "/api/score", content=content)
            while not (decoded or working.done()):
                time.sleep(0.01)
            with begun(client, 4, b"wait"):
                until_holding(client, 2)
                with begun(client, len(content)) as refused:
                    response = refused.getresponse()
                    assert (response.status, response.headers["Retry-After"]) == (503, "1")
            until_holding(client, 1)
        finally:
            released.set()
        assert working.result().status_code == client.post("/api/score", content=content).status_code == 200
    assert len(decoded) == 2


def test_a_crowd_gets_the_same_answers_from_other_processes_which_may_be_killed(clips, calls, tmp_path, helpers):
    bodies = [clips[0].read_bytes(), b"broken", write_audio(tmp_path / "pause.wav", pause(1)).read_bytes()]

    def answers():
        asked = [client.post(f"/api/{call}", content=body) for call in ("score", "search") for body in bodies]
        return [(response.status_code, response.json()) for response in asked]

    with client_of(emorank.load(jobs=2), calls) as client:
        alone = answers()
        assert [status for status, _ in alone] == [200, 422, 200, 200, 422, 422] and not helpers
        with begun(client, 1000, b"half"), begun(client, 1000, b"half"):
            until_holding(client, 2)
            assert answers() == alone
            helpers[0].kill()
            assert answers() == alone and len(helpers) == 2


def test_a_stalled_upload_loses_its_place_and_there_is_no_search_without_an_archive(builtin):
    with client_of(builtin, limits=Limits(stall_s=0.01)) as client, begun(client, 1000, b"half") as connection:
        assert connection.getresponse().status == 408
        assert client.get("/health").json()["requests"] == 0
        assert "--archive" in refusal(client.get("/api/search"))


def test_a_token_guards_every_call_for_data(builtin, calls):
    with client_of(builtin, calls, "key") as client:
        paths = client.get("/openapi.json").json()["paths"]
        guarded = [(method, path) for path in paths for method in paths[path] if path != "/health"]
        assert len(guarded) == 10
        for method, path in guarded:
            assert client.request(method, path, headers={"Authorization": "Bearer kez"}).status_code == 401
        with begun(client, 1000) as connection:
            assert connection.getresponse().status == 401
        assert client.get("/api/search", headers={"Authorization": "Bearer key"}).status_code == 200
        assert client.get("/health").status_code == 200
        assert client.get("/health", headers={"Host": "other.example"}).status_code == 400
    for address in (Address("0.0.0.0"), Address(public_url="https://example.org")):
        with pytest.raises(emorank.UsageError, match="needs a token"):
            serve_app(builtin, address)


def test_a_search_gives_the_commands_hits_and_their_audio(client, calls, cli):
    asked = {"by": "valence", "lowest": True, "where": ["speaker!=ann", "duration_s>0.3"], "top": 3}
    hits, expected = client.get("/api/search", params=asked).json()["hits"], calls.search(**asked)
    assert [(hit["file"], hit["start_s"]) for hit in hits] == [(hit.file, round(hit.start_s, 4)) for hit in expected]
    table = cli("search", calls.location, "--by", "valence", "--format", "csv")[1]
    assert client.get("/api/search?by=valence&format=csv").text == table
    with wave.open(io.BytesIO(client.get(hits[0]["audio_url"]).content)) as clip, wave.open(hits[0]["file"]) as whole:
        start, end = (round(16_000 * seconds) for seconds in (expected[0].start_s, expected[0].end_s))
        whole.setpos(start)
        assert clip.readframes(10**6) == whole.readframes(end - start)


def test_an_example_is_an_upload(client, calls, builtin, clips):
    hits = client.post("/api/search?top=2", content=clips[3].read_bytes()).json()["hits"]
    expected = calls.search(near=builtin.score(clips[3]).values, top=2)
    assert [hit["distance"] for hit in hits] == [round(hit.labels["distance"], 4) for hit in expected]


def test_no_request_reaches_audio_outside_the_archive(client, clips):
    assert refusal(client.get("/api/search", params={"like": clips[3]})).startswith("422 Wrong query.like")
    outside = content_hash(clips[3]).to_bytes(8, signed=True).hex()
    assert "not in the archive" in refusal(client.get(f"/api/audio/{outside}?start_s=0&end_s=1"))
    assert client.get(f"/api/audio/{clips[3].name}?start_s=0&end_s=1").status_code == 422


@pytest.mark.parametrize(
    ("asked", "expected"),
    [
        ("search?by=joy", "422 Unknown attribute 'joy'. Choose from: arousal"),
        ("search?lowest=true", "422 lowest and relative_to need by"),
        ("search?near=arousal", "422 'arousal' is not a point"),
        ("search?near=arousal=1e300", "422 near takes numbers"),
        ("search?where=1;DROP TABLE files", "422 Cannot read the condition"),
        ("search?top=10001", "422 Wrong query.top"),
        ("clips?top=501", "422 Wrong query.top"),
        ("map?x=arousal&steps=201", "422 A grid has"),
        ("{audio}?start_s=0&end_s=61", "422 Ask for 60 s or less"),
        ("{audio}?start_s=2&end_s=1", "422 A clip starts"),
        ("{audio}?start_s=50&end_s=51", "404 Cannot play this recording: it ends before"),
        ("{audio}?start_s=0&end_s=1&channel=2", "404 Cannot play this recording: it has no channel 2"),
    ],
)
def test_wrong_searches_are_explained(client, asked, expected):
    audio = client.get("/api/search?top=1").json()["hits"][0]["audio_url"].partition("?")[0].removeprefix("api/")
    assert refusal(client.get(f"/api/{asked.format(audio=audio)}")).startswith(expected)


def test_a_table_of_no_hits_has_the_same_columns(client):
    some, none = (client.get(f"/api/search?format=csv&where=arousal>{least}").text for least in (0, 9))
    assert none.splitlines() == some.splitlines()[:1]


def test_groups_cannot_pass_the_limit_on_hits(client, monkeypatch):
    monkeypatch.setattr("emorank.web.serve.searching.MOST_HITS", 5)
    assert refusal(client.get("/api/search?by=arousal&within=file&top=2")).startswith("422 Over 5 segments match")


def test_it_follows_the_archive_and_its_recordings_as_they_change(builtin, clips, tmp_path):
    def index():
        emorank.index([tmp_path / "audio"], tmp_path / "archive", emorank.IndexOptions(builtin))

    kept, changed = recording(tmp_path / "audio" / "a.wav", 0, turns=1), tmp_path / "audio" / "b.wav"
    index()
    with client_of(builtin, emorank.open_archive(tmp_path / "archive")) as client:
        assert client.get("/api/map?x=arousal").json()["segments"] == 1
        recording(changed, 1, turns=1)
        index()
        assert client.get("/api/map?x=arousal").json()["segments"] == 2
        shutil.copy(clips[3], changed)
        assert "it has changed" in refusal(client.get(client.get("/api/search").json()["hits"][1]["audio_url"]))

        response = client.get("/api/clips")
        bundle = zipfile.ZipFile(io.BytesIO(response.content))
        (row,) = csv.DictReader(io.StringIO(bundle.read("manifest.csv").decode("utf-8-sig")))
        assert row["source_file"] == str(kept) and bundle.read(row["file"]).startswith(b"RIFF")
        assert response.headers["Emorank-Left-Out"] == "1" and b"b.wav: it has changed" in bundle.read("left-out.txt")
        assert refusal(client.get("/api/clips?where=file~b.wav")).startswith("404 None of these recordings")

        (tmp_path / "archive" / "files.parquet").write_text("damaged")
        assert (
            refusal(client.get("/api/search")) == "500 The server cannot read or write its own files. Its log says why."
        )


def test_openapi_describes_what_is_sent(client, clips):
    def check(value, schema):
        if isinstance(value, dict):
            assert set(schema["required"]) <= set(value) <= {*schema["properties"], "speaker"}
            for key in value.keys() & schema["properties"].keys():
                check(value[key], schema["properties"][key])
        elif isinstance(value, list):
            for item in value:
                check(item, schema["items"])
        else:
            kinds = {str: "string", bool: "boolean", float: "number", int: "integer|number"}[type(value)]
            assert any(kind in json.dumps(schema["type"]) for kind in kinds.split("|"))

    paths, one = client.get("/openapi.json").json()["paths"], {"a": ("a.wav", clips[0].read_bytes())}
    uploads = {"/api/score": one, "/api/timeline?peaks=2": one, "/api/compare": one | {"b": one["a"]}}
    for url in (*uploads, "/api/search?near=arousal=4", "/api/map?x=arousal", "/api/archive", "/api/model", "/health"):
        method = "post" if url in uploads else "get"
        described = paths[url.partition("?")[0]][method]["responses"]["200"]["content"]["application/json"]
        check(client.request(method, url, files=uploads.get(url)).json(), described["schema"])
