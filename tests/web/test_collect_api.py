import sqlite3

import httpx
import pytest

from benchmarks.collect import run_crowd
from emorank.web.collect import collect_app
from tests.browser import PATIENCE_S, serving
from tests.studies.support import new_study, take_part, write_clips

ORGANISER = "organiser-token"
RATER_CALLS = [("GET", "me"), ("DELETE", "me"), ("GET", "trials/1/audio/0"), ("PUT", "trials/1")]
INVITED_CALLS = [("GET", "invitation"), ("POST", "raters")]
ORGANISER_CALLS = [("GET", "organiser/report"), ("GET", "organiser/export"), ("POST", "organiser/invitation")]
ORGANISER_CALLS += [("PATCH", "organiser/raters/rater-001"), ("DELETE", "organiser/raters/rater-001")]


@pytest.fixture
def study(tmp_path):
    with new_study(write_clips(tmp_path, 12), tmp_path / "study", completion_code="C0DE") as study:
        yield study


@pytest.fixture
def call(study):
    with (
        serving(lambda address: collect_app(study, address, ORGANISER)) as url,
        httpx.Client(base_url=url, timeout=PATIENCE_S, trust_env=False) as client,
    ):

        def call(method, path, token, body=None, **headers):
            headers["Authorization"] = f"Bearer {token}".strip()
            return client.request(method, path if path.startswith("/") else f"api/{path}", json=body, headers=headers)

        yield call


def test_each_token_opens_only_its_own_doors(study, call):
    rater, body = study.join(study.invitation), {"answer": None, "excluded": True}
    doors = {rater: RATER_CALLS, study.invitation: INVITED_CALLS, ORGANISER: ORGANISER_CALLS}
    for owner, calls in doors.items():
        strangers = {*doors, "", "guess"} - {owner}
        assert {call(*door, token, body).status_code for door in calls for token in strangers} == {401}
    assert study.step(rater).trial == 1 and len(study.report().raters) == 1
    assert call("GET", "me", rater, Host="other.example").status_code == 400
    assert call("PUT", "trials/1", rater, body, Origin="https://other.example").status_code == 403


def test_a_rater_learns_no_names_and_nothing_of_other_raters(study, call):
    take_part(study)
    responses = [call("GET", "invitation", study.invitation), call("POST", "raters", study.invitation, {})]
    token = responses[-1].json()["token"]
    responses += [call("GET", "me", token)]
    step = responses[-1].json()["step"]
    while trial := step["trial"]:
        assert "C0DE" not in responses[-1].text
        responses += [call("GET", f"trials/{trial}/audio/0", token)]
        responses += [call("PUT", f"trials/{trial}", token, {"answer": {"arousal": 3}})]
        step = responses[-1].json()
    seen = "".join(f"{response.raise_for_status().headers} {response.text}" for response in responses)
    assert step["completion_code"] == "C0DE"
    assert not [word for word in ("secret", "rater-001", "repeat", "sequence", "split") if word in seen]


def test_only_the_current_clip_is_served(study, call):
    token = study.join(study.invitation)
    assert call("GET", "trials/1/audio/0", token).headers["Content-Type"] == "audio/wav"
    for path in ("trials/2/audio/0", "trials/1/audio/1", "trials/1/audio/-1", "trials/1/audio/secret00.wav"):
        assert call("GET", path, token).status_code in (409, 422)
    for path in ("/audio/secret00.wav", "/study.sqlite", "/static/%2e%2e/collect.py"):
        assert call("GET", path, token).status_code == 404


def test_wrong_answers_are_refused_in_words(study, call):
    token = study.join(study.invitation)
    assert "Listen to the end" in call("PUT", "trials/1", token, {"answer": {"arousal": 3}}).json()["detail"]
    for body in ({}, {"answer": {"arousal": 3.5}}, {"answer": {"arousal": True}}, []):
        assert call("PUT", "trials/1", token, body).json()["detail"].startswith("Wrong body")
    assert call("PUT", "trials/1", token, {"answer": {"arousal": "x" * 20_000}}).status_code == 413
    assert call("DELETE", "organiser/raters/nobody", ORGANISER).status_code == 404


def test_a_new_invitation_ends_the_old_one_and_keeps_the_raters(study, call):
    old = study.invitation
    token = study.join(old)
    call("POST", "organiser/invitation", ORGANISER)
    new = call("GET", "organiser/report", ORGANISER).json()["invitation"].partition("#join=")[2]
    assert [call("POST", "raters", sent, {}).status_code for sent in (old, new)] == [401, 200]
    assert call("GET", "me", token).status_code == 200


def test_an_answer_that_cannot_be_stored_is_not_acknowledged(study, call, caplog):
    token = study.join(study.invitation)
    with sqlite3.connect(study.folder / "study.sqlite") as database:
        database.execute("CREATE TRIGGER full BEFORE UPDATE ON raters BEGIN SELECT RAISE(FAIL, 'disk is full'); END")
    database.close()
    response = call("PUT", "trials/1", token, {"answer": None})
    assert response.status_code == 503 and "sqlite" not in response.text and "disk is full" in caplog.text
    assert study.step(token).trial == 1


def test_fifty_raters_lose_and_double_nothing_though_the_server_is_killed(tmp_path):
    outcome = run_crowd(tmp_path, raters=50, clips=4, kill=True)
    assert sorted(outcome.stored) == sorted(outcome.acknowledged) and len(outcome.stored) == 200
    assert outcome.exit_code == 0  # SIGTERM stops it in good order
