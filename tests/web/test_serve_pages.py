import copy
import csv
import re
import zipfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from playwright.sync_api import expect

import emorank
from emorank.web.serve.app import serve_app
from emorank.web.serve.limits import Limits
from tests.browser import PHONE, open_chromium, press, serving, tab_to
from tests.support import pause, sentence, voice, write_audio

MARKUP = "<img src=x onerror=alert(1)>"
# `heard` gains the start and the end of each stretch that really played.
LISTENING = """
window.heard = [];
const play = HTMLMediaElement.prototype.play;
HTMLMediaElement.prototype.play = function () {
  this.onpause ??= () => heard.push([this.from, this.currentTime]);
  return play.call(this).then(() => (this.from = this.currentTime));
};
"""
DROP = """([name, bytes]) => {
  const dataTransfer = new DataTransfer();
  dataTransfer.items.add(new File([new Uint8Array(bytes)], name));
  document.body.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true, cancelable: true }));
}"""


@pytest.fixture(scope="module")
def chromium(tmp_path_factory):
    """Its fake microphone speaks a synthetic sentence."""
    speech = write_audio(tmp_path_factory.mktemp("microphone") / "speech.wav", sentence(0))
    with open_chromium("--use-fake-device-for-media-stream", f"--use-file-for-fake-audio-capture={speech}") as browser:
        yield browser


@pytest.fixture(scope="module")
def url(builtin, calls):
    with serving(lambda address: serve_app(builtin, address, calls, limits=Limits(max_mb=0.5))) as url:
        yield url


def first_heard(page):
    return page.wait_for_function("() => heard[0]").json_value()


def saved(page, name):
    with page.expect_download() as download:
        press(page, name)
    return download.value.path()


def rows_of(path):
    return list(csv.DictReader(path.read_text().splitlines()))


def fits(page):
    return page.evaluate("() => document.documentElement.scrollWidth <= innerWidth")


def test_from_upload_to_timeline_to_playback_by_keyboard(visit, url, builtin, calls):
    clips = sorted(Path(calls.location).with_name("audio").iterdir())[:3]
    page = visit(url, script=LISTENING)
    press(page, "Recordings")
    with page.expect_file_chooser() as chooser:
        press(page, "Choose files")
    chooser.value.set_files(clips)
    expect(page.get_by_text("Tick two to compare them.")).to_be_visible()
    expect(page.get_by_role("heading", name=clips[0].name)).to_be_visible()

    _, second = builtin.timeline(clips[0])
    tab_to(page, page.get_by_role("button", name="Turn 1,"))
    page.keyboard.press("ArrowRight")
    page.keyboard.press("Enter")
    start, end = first_heard(page)
    assert second.start_s - 0.01 <= start < second.end_s <= end
    expect(page.locator(".readout .value").first).to_have_text(f"{round(second.arousal, 4):.2f}")

    press(page, "Valence ↕")
    ranked = [Path(score.file).name for score in builtin.rank(clips, "valence")]
    expect(page.locator("td.name:visible")).to_have_text(ranked)
    assert [row["file"] for row in rows_of(saved(page, "Download table"))] == ranked
    for name in ranked[:2]:
        tab_to(page, page.get_by_label(f"Compare {name}"))
        page.keyboard.press("Space")
    chance = builtin.compare(*(clips[0].with_name(name) for name in ranked[:2]))["valence"]
    expect(page.locator(".duel", has_text="Valence")).to_contain_text(f"A {min(round(100 * chance), 99)}%")

    page.get_by_role("button", name="More like this").first.click()
    expect(page.locator(".hits tr").first).to_contain_text(re.compile(rf"{clips[0].name}0:0{int(second.start_s)}"))


def test_from_search_to_playback_and_export(visit, url, calls):
    page, hits = visit(url, script=LISTENING), calls.search(by="arousal")
    names = page.locator(".hits .name > :first-child")
    expect(names).to_have_text([Path(hit.file).name for hit in hits])
    expect(page.get_by_text("among 6 turns")).to_be_visible()
    expect(page.get_by_text(f"speaker {MARKUP}")).to_have_count(2)
    page.locator(".hits .name").first.click()
    assert first_heard(page)[1] == pytest.approx(hits[0].end_s - hits[0].start_s, abs=0.01)

    page.get_by_role("button", name="More like this").last.click()
    near = calls.search(near=hits[-1].values)
    expect(page.locator(".hits .score:nth-child(3)")).to_have_text([f"{round(hit.arousal, 4):.2f}" for hit in near])
    assert [row["file"] for row in rows_of(saved(page, "Export table"))] == [hit.file for hit in near]
    assert len(zipfile.ZipFile(saved(page, "Export clips")).namelist()) == len(near) + 1

    edge = round((hits[0].arousal + hits[-1].arousal) / 2, 1)
    page.get_by_label("Lowest arousal", exact=True).fill(str(round(10 * (edge - 1))))
    above = sum(hit.arousal >= edge for hit in hits)
    expect(page.get_by_text(f"among {above} turn")).to_be_visible()
    expect(names).to_have_count(above)

    tab_to(page, page.get_by_role("application"))
    for key in ["ArrowUp"] * 4 + ["Enter"]:
        page.keyboard.press(key)
    expect(page.locator("option:checked", has_text="Nearest")).to_have_text("Nearest to valence 4.00, arousal 5.00")
    box = page.get_by_role("application").bounding_box()
    page.mouse.move(box["x"] + 2, box["y"] + box["height"] - 2)
    page.mouse.down()
    page.mouse.move(box["x"] + 9, box["y"] + box["height"] - 9)
    page.mouse.up()
    expect(page.get_by_role("heading", name="No turns match")).to_be_visible()
    page.get_by_role("button", name="Reset the filters").click()
    expect(names).to_have_count(6)

    page.get_by_text("More options").click()
    page.get_by_label("Conditions").fill("joy>3")
    page.keyboard.press("Enter")
    expect(page.locator(".state.error")).to_contain_text("Cannot read the condition 'joy>3'")


def test_the_microphone(visit, url):
    page = visit(url, script=LISTENING, permissions=["microphone"])
    press(page, "Recordings")
    press(page, "Record")
    page.get_by_role("button", name=re.compile(r"Stop recording 0:(?!0[01])")).click()
    page.get_by_role("button", name="Turn 1,").click()
    expect(page.get_by_role("heading", name="Recording 1.webm")).to_be_visible()
    page.wait_for_function("() => parseFloat(document.querySelector('.playhead').style.left) > 20")
    page.keyboard.press("Escape")
    assert first_heard(page)[1] > 0


def test_bad_files_say_why_and_names_stay_text_on_a_phone(visit, url, tmp_path):
    page = visit(url, PHONE)
    expect(page.locator(".hits tr")).to_have_count(6)
    assert fits(page)
    unplayable = write_audio(tmp_path / "a.wv", np.r_[pause(0.2), voice(1)], codec="wavpack")
    page.evaluate(DROP, [f"{MARKUP * 3}.wv", list(unplayable.read_bytes())])
    expect(page.get_by_role("heading", name=f"{MARKUP * 3}.wv")).to_be_visible()
    expect(page.get_by_text("This browser cannot play this format.")).to_be_visible()

    (tmp_path / "notes.txt").write_text("not audio")
    files = [write_audio(tmp_path / f"{seconds}.wav", pause(seconds)) for seconds in (1, 20)]
    page.set_input_files("input[type=file]", [*files, tmp_path / "notes.txt"])
    notes = ["No speech was found.", "Too large: the limit is 0.5 MB.", "Cannot read notes.txt: it is damaged"]
    folder = {"items": [], "files": [str(tmp_path)], "dragOperationsMask": 1}
    drag = page.context.new_cdp_session(page)
    for kind in ("dragEnter", "dragOver", "drop"):
        drag.send("Input.dispatchDragEvent", {"type": kind, "x": 100, "y": 100, "data": folder})
    expect(page.locator(".note")).to_contain_text([*notes, "This is a folder"])
    page.get_by_role("button", name="Record", exact=True).click()
    expect(page.get_by_text("The microphone is blocked.")).to_be_visible()
    assert fits(page) and page.locator("main img").count() == 0
    page.get_by_role("button", name="Clear").click()
    expect(page.get_by_role("button", name="Choose files")).to_be_focused()
    expect(page.get_by_role("region", name="Timeline")).to_be_hidden()


def test_another_models_attribute_and_scale_behind_a_token(visit, builtin, tmp_path):
    model, head = copy.copy(builtin), builtin.stored.head
    model.attributes, model.scale = ("warmth",), emorank.Scale(-50, 50)
    head = replace(head, tensors={name: tensor[:1] for name, tensor in head.tensors.items()})
    model.stored = replace(builtin.stored, attributes=model.attributes, scale=model.scale, head=head)
    clip = write_audio(tmp_path / "a.wav", voice(1))
    emorank.index([clip], tmp_path / "archive", emorank.IndexOptions(model))
    with serving(lambda address: serve_app(model, address, emorank.open_archive(tmp_path / "archive"), "key")) as url:
        page = visit(f"{url}#token=old")
        expect(page.get_by_text("That token is wrong")).to_be_visible()
        page.keyboard.type("key\n")
        expect(page.get_by_text("among 1 turn")).to_be_visible()
        expect(page.locator(".range")).to_have_text(["Warmth-50 to 50"])
        page.evaluate(DROP, [clip.name, list(clip.read_bytes())])
        (turn,) = model.timeline(clip)
        expect(page.locator(".readout .value")).to_have_text([f"{turn.warmth:.0f}"])
        assert page.url == url

        page.get_by_role("link", name="API").click()
        expect(page.locator("#score dt code")).to_contain_text(["warmth"])
        expect(page.get_by_label("An example of POST /api/score")).to_have_value(
            f'curl -H "Authorization: Bearer $EMORANK_TOKEN" -F file=@call.mp3 {url}api/score'
        )
