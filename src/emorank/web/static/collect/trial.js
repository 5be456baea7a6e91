// One trial: listen, answer or skip, and keep trying until the server has stored it.

import { button, call, el, fill, loading, notice } from "../dom.js";
import { makePlayer } from "./player.js";
import { makeQuestions } from "./questions.js";

const MOST_WAIT_MS = 8000;

/** `onStep` gets the next step, and `onLost` is called if this trial is no longer the rater's. */
export function makeTrial(study, step, token, { onStep, onLost }) {
  const path = `api/trials/${step.trial}`;
  const stage = el("div", {}, loading("Loading the audio…"));
  const hint = el("p", { class: "muted", role: "status" }, "\u00a0");
  const problem = el("p", { class: "warning", role: "alert" });
  const questions = makeQuestions(study, draw);
  const next = button("Next", submit, { class: "primary next" });
  // The second click of a double click would land on the next trial's button.
  const skip = button("Skip", (event) => event.detail > 1 || send(null), { class: "quiet" });
  let player = null;
  let [heard, sending, closed] = [false, false, false];

  function draw() {
    next.textContent = sending ? "Saving…" : "Next";
    next.setAttribute("aria-disabled", sending || !questions.answer());
    skip.setAttribute("aria-disabled", sending);
  }

  async function load() {
    fill(stage, loading("Loading the audio…"));
    try {
      const sides = study.task === "rate" ? [0] : [0, 1];
      const blobs = await Promise.all(sides.map((side) => call(`${path}/audio/${side}`, { token })));
      if (closed) return;
      player = makePlayer(blobs, { onHeard, onProblem: (text) => fill(problem, text) });
      fill(stage, player.element);
      fill(hint, study.task === "rate" ? "Listen to the end, then answer." : "Listen to both, then answer.");
      player.toggle();
    } catch (error) {
      if (await isLost(error)) return;
      fill(stage, notice("error", "The audio did not load", error.message, button("Try again", load)));
    }
  }

  function onHeard() {
    heard = true;
    fill(hint, "Go by how it sounds. You can listen again.");
    questions.enable();
  }

  function submit() {
    if (questions.answer()) send(questions.answer());
    else if (heard) questions.focusOpen();
  }

  async function send(answer) {
    if (sending) return;
    sending = true;
    questions.element.inert = true; // what is on the screen stays what is being sent
    draw();
    for (let waitMs = 500; !closed; waitMs = Math.min(2 * waitMs, MOST_WAIT_MS)) {
      try {
        const following = await call(path, { token, method: "PUT", json: { answer }, timeoutMs: 20_000 });
        return closed || onStep(following);
      } catch (error) {
        if (error.status > 0 && error.status < 500) {
          if (!(await isLost(error))) fill(problem, error.message);
          break;
        }
        fill(problem, `This answer is not saved yet. ${error.message} Trying again…`);
        await new Promise((resolve) => setTimeout(resolve, waitMs));
      }
    }
    sending = questions.element.inert = false;
    draw();
  }

  /** After a refusal: has another window, or the organiser, moved this rater on? */
  async function isLost(error) {
    const now = error.status === 409 && (await call("api/me", { token }).catch(() => null));
    const lost = error.status === 401 || (now && now.step.trial !== step.trial);
    if (lost && !closed) onLost();
    return lost || closed;
  }

  function onKey(event) {
    const onButton = event.target.closest?.("button") && (event.key === "Enter" || event.key === " ");
    if (event.ctrlKey || event.metaKey || event.altKey || onButton || sending) return;
    // Space selects a radio button, so playing has a letter. A held key must not answer several questions.
    if (event.key === "Enter") event.repeat || submit();
    else if (event.key.toUpperCase() === "P") event.repeat || player?.toggle();
    else if (event.repeat || !questions.press(event.key)) return;
    event.preventDefault();
  }

  document.addEventListener("keydown", onKey);
  draw();
  load();
  const actions = el("div", { class: "actions apart" }, skip, next);
  return {
    content: [
      counter(study, step),
      el("section", { class: "card trial" }, stage, hint, questions.element, problem, actions),
      keys(study),
    ],
    close() {
      closed = true;
      document.removeEventListener("keydown", onKey);
      player?.close();
    },
  };
}

function counter({ task }, { stage, done, total }) {
  const unit = stage === "practice" ? "Practice" : task === "rate" ? "Clip" : "Pair";
  const bar = el("progress", { max: total, value: done, "aria-label": "Your progress" });
  return el("div", { class: "counter" }, el("h2", {}, `${unit} ${done + 1} of ${total}`), bar);
}

function keys({ task, choices }) {
  const key = (name) => el("kbd", {}, name);
  const digits = choices.filter((choice) => Math.abs(choice) <= 9).map(String);
  const numbers = digits.length ? [key(digits[0]), " to ", key(digits.at(-1)), " answer · "] : [];
  const answering = task === "choose" ? [key("A"), " ", key("B"), " choose · ", key("S"), " same · "] : numbers;
  const ten = choices.includes(10) && [key("T"), " ten · "];
  return el("p", { class: "muted keys" }, key("P"), " play · ", answering, ten, key("Enter"), " next");
}
