import time
from contextlib import contextmanager
from dataclasses import replace

import numpy as np
from playwright.sync_api import expect

import emorank
from emorank.web.collect import collect_app
from tests.browser import PHONE, press, serving
from tests.studies.support import exported, new_study, take_part, write_clips
from tests.support import write_table

MARKUP = "<img src=x onerror=alert(1)>"
# Clips play at 16 times their speed, and are kept so that a scripted rater can judge what it was sent.
HURRIED = """
const [play, address] = [HTMLMediaElement.prototype.play, URL.createObjectURL];
HTMLMediaElement.prototype.play = function () { this.playbackRate = 16; return play.call(this) };
URL.createObjectURL = (blob) => address(window.clip = blob);
"""
# As on a phone that plays nothing unasked.
HELD = """
window.play = HTMLMediaElement.prototype.play;
HTMLMediaElement.prototype.play = () => Promise.reject(new DOMException("", "NotAllowedError"));
"""


@contextmanager
def links(study):
    with serving(lambda address: collect_app(study, address, "key")) as url:
        yield f"{url}#join={study.invitation}", f"{url}organiser#token=key"


def heard(page, heading):
    page.wait_for_selector(f"main:has(h2:text-is('{heading}')) fieldset:enabled")


def arousal_of(page):
    """The planted clips' arousal, from the pitch of the sound that the browser was given."""
    samples = page.evaluate("async () => new Int16Array(await clip.slice(44, 38444).arrayBuffer()).join()")
    frames = np.array(samples.split(","), float).reshape(-1, 960) * np.hanning(960)
    cepstra = np.fft.irfft(np.log(np.abs(np.fft.rfft(frames, 2048))[:, :192] + 1), 2048)
    periods = 100 + cepstra[:, 100:320].argmax(axis=1)
    return 5 * np.log2(32_000 / np.median(periods) / 100)


def test_three_raters_give_consecutive_pairs_and_a_trained_model(visit, cli, planted, quick, tmp_path):
    rows = [[f"clip{number:03}", f"s{number % 10}"] for number in range(20)]
    manifest = write_table(tmp_path / "manifest.csv", ["file", "speaker"], rows)
    clips = emorank.ClipOptions(planted.audio, split=emorank.SplitOptions(test_share=0.2))
    study = new_study(manifest, tmp_path / "study", clips, raters_per_clip=3, repeat_share=0, simulated=True)
    with links(study) as (invitation, _):
        pages = [visit(invitation, script=HURRIED) for _ in range(3)]
        for page in pages:
            press(page, "I agree, start")
        for number in range(1, 21):
            for bias, page in zip((-0.4, 0, 0.4), pages, strict=True):
                heard(page, f"Clip {number} of 20")
                page.keyboard.type(f"{np.clip(round(arousal_of(page) + bias), 1, 7)}\n")
        for page in pages:
            expect(page.get_by_text(study.completion_code)).to_be_visible()

    code, out, _ = cli("pairs", study.folder, "--attribute", "arousal", "--rule", "consecutive", "--min-votes", 2)
    pairs = [line.split(",") for line in out.split()[1:]]
    ratings = planted.ratings()
    truth = dict(zip(ratings.clips, ratings.consensus[:, 0], strict=True))
    assert code == 0 and len(pairs) >= 10
    assert np.mean([truth[winner[-11:]] > truth[loser[-11:]] for winner, loser, _ in pairs]) > 0.9

    options = replace(quick, rule=emorank.Rule("consecutive", min_votes=2))
    model = emorank.train(study.folder, study.audio, tmp_path / "model", options).model
    assert model.stored.record["rule"] == "consecutive, 2 votes" and "SIMULATED" in model.stored.record["note"]
    unheard = {name: model.score(next(planted.audio.glob(f"*/{name}"))).arousal for name in ratings.clips[20:60]}
    assert np.corrcoef(list(unheard.values()), [truth[name] for name in unheard])[0, 1] > 0.5


def test_a_rater_practises_loses_the_connection_and_comes_back_by_keyboard(visit, tmp_path):
    write_clips(tmp_path / "clips", 4)
    questions = [emorank.Question("arousal", MARKUP), emorank.Question("valence")]
    options = {"questions": questions, "consent": MARKUP, "scale": emorank.Scale(-3, 3)}
    practice = emorank.ClipOptions(practice=[tmp_path / "clips" / "secret00.wav"])
    study = new_study(tmp_path / "clips", tmp_path / "study", practice, **options)
    study.clock = time.time  # real playback must satisfy the server
    with links(study) as (invitation, _):
        page = visit(invitation)
        expect(page.get_by_text(MARKUP)).to_be_visible()
        press(page, "I agree, start")
        heard(page, "Practice 1 of 1")
        page.keyboard.type("1\n2\n")  # Enter waits for the second answer
        press(page, "Start the test")
        heard(page, "Clip 1 of 3")
        for key in ("Tab", "Space", "ArrowRight", "Tab"):
            page.keyboard.press(key)
        page.route(
            "**/trials/2", lambda route: (route.fetch(), route.abort()), times=1
        )  # stored, but the reply is lost
        page.keyboard.type("-3\n")
        heard(page, "Clip 2 of 3")
        press(page, "Skip")
        heard(page, "Clip 3 of 3")
        page.reload()
        expect(page.get_by_text("You have done 2 of 3")).to_be_visible()

        other = visit(page.get_by_label("Your own link").input_value())
        press(other, "Continue")
        heard(other, "Clip 3 of 3")
        assert "#" not in other.url and other.locator("main img").count() == 0
        other.keyboard.type("730\n")
        expect(other.get_by_text(study.completion_code)).to_be_visible()
        assert [(row["arousal"], row["valence"]) for row in exported(study)] == [("-2", "-3"), ("3", "0")]

        press(other, "Erase my answers")
        press(other, "Erase")
        expect(other.get_by_text("Your answers are erased")).to_be_visible()
        assert study.report().raters == []


def test_pairs_are_chosen_by_touch_on_a_phone_and_only_after_listening(visit, tmp_path):
    write_clips(tmp_path / "clips", 2)
    study = new_study(tmp_path / "clips", tmp_path / "study", task="choose", ask_id="Your number")
    with links(study) as (invitation, _):
        page = visit(invitation, PHONE, HELD, has_touch=True, is_mobile=True)
        page.get_by_label("Your number").fill("P7")
        page.route("**/audio/1", lambda route: route.abort(), times=1)
        page.get_by_text("I agree, start").tap()
        page.get_by_text("Try again").tap()
        expect(page.get_by_role("button", name="Play A")).to_be_visible()
        page.evaluate("() => { HTMLMediaElement.prototype.play = window.play }")
        page.get_by_role("button", name="Play A").tap()
        expect(page.get_by_role("button", name="Play A again")).to_be_visible()
        expect(page.get_by_label("B", exact=True)).to_be_disabled()
        page.get_by_role("button", name="Play B").tap()
        page.get_by_label("B", exact=True).tap()
        assert page.evaluate("document.documentElement.scrollWidth") == PHONE["width"]
        page.get_by_text("Next", exact=True).tap()
        expect(page.get_by_text("Thank you")).to_be_visible()
    assert [row["arousal"] for row in exported(study)] == ["B"] and study.report().raters[0].label == "P7"


def test_the_organiser_follows_a_study_and_manages_its_raters(visit, tmp_path):
    write_clips(tmp_path / "clips", 7)
    (tmp_path / "clips" / f"{MARKUP}.wav").touch()
    study = new_study(tmp_path / "clips", tmp_path / "study", title=MARKUP, ask_id="Name", raters_per_clip=3)
    with links(study) as (invitation, organiser):
        page = visit(organiser.replace("key", invitation.partition("=")[2]))
        expect(page.get_by_text("For the organiser only")).to_be_visible()
        page.goto(organiser)
        expect(page.get_by_text("Nobody has joined yet")).to_be_visible()
        assert page.get_by_label("Invitation link").input_value() == invitation

        for _ in range(3):
            take_part(study, study.join(study.invitation, MARKUP))
        page.reload()
        cells = page.get_by_role("row", name="arousal").get_by_role("cell")
        expect(cells).to_have_text(["arousal", "1.00", *["21 · 100%"] * 2, *["6 · 100%"] * 3])
        assert page.get_by_text(MARKUP).count() == 5 and page.locator("main img").count() == 0
        press(page, "Exclude rater-002")
        expect(cells.last).to_have_text("0 · 0%")
        expect(page.get_by_role("button", name="Include rater-002")).to_be_focused()
        press(page, "Erase rater-003")
        press(page, "Erase")
        expect(page.get_by_text("rater-003")).to_have_count(0)
        with page.expect_download() as download:
            press(page, "Export CSV")
        assert download.value.path().read_text() == study.export() and len(exported(study)) == 8
