// The rater's page: consent, practice, the trials, a break, and the completion code.

import { button, call, confirmed, copyable, el, fill, loading, notice, remembered, takeFromLink } from "../dom.js";
import { makeTrial } from "./trial.js";

const token = remembered("localStorage", "rater");
// It stays in the address bar: it is no one's own, and a phone may hand the page on to another browser.
const invitation = () => new URLSearchParams(location.hash.slice(1)).get("join");
const [main, tools] = [document.querySelector("main"), document.querySelector("#tools")];
let study, trial;

function show(content, ...controls) {
  trial?.close();
  trial = null;
  fill(tools, controls);
  fill(main, content);
  const heading = main.querySelector("h2");
  heading?.setAttribute("tabindex", -1);
  heading?.focus({ preventScroll: true });
  scrollTo(0, 0);
}

const card = (...content) => el("section", { class: "card" }, content);

async function start({ joined = false } = {}) {
  const earlier = token.get();
  token.set(takeFromLink("rater") ?? earlier);
  if (!token.get() && !invitation()) {
    return show(card(notice("", "You need an invitation", "Open the whole link that the organiser sent you.")));
  }
  show(card(loading()));
  try {
    const found = await call(token.get() ? "api/me" : "api/invitation", { token: token.get() ?? invitation() });
    study = found.study;
    document.title = document.querySelector("h1").textContent = study.title;
    if (!found.step) showConsent();
    else if (joined || !found.step.trial) showStep(found.step);
    else showBreak(found.step, "Welcome back");
  } catch (error) {
    if (error.status !== 401) {
      return show(
        card(
          notice(
            "error",
            "The study did not load",
            error.message,
            button("Try again", () => start()),
          ),
        ),
      );
    }
    if (token.get() && invitation()) return leave(); // a token from an earlier study at this address
    token.set(earlier); // a mistyped link must not sign anyone out
    show(card(notice("error", "This link does not work", error.message)));
  }
}

function showConsent() {
  const field = el("input", { type: "text", required: true, maxlength: 100, autocomplete: "off" });
  const problem = el("p", { class: "warning", role: "alert" });
  const agree = el("button", { class: "primary" }, "I agree, start");
  async function onsubmit(event) {
    event.preventDefault();
    agree.disabled = true;
    try {
      token.set((await call("api/raters", { token: invitation(), json: { label: field.value } })).token);
      start({ joined: true });
    } catch (error) {
      fill(problem, error.message);
      agree.disabled = false;
    }
  }
  const steps = [
    study.task === "rate"
      ? "You will hear short clips, and rate each one."
      : "You will hear pairs of clips, and choose between them.",
    "Use headphones if you can, somewhere quiet.",
    "Each answer is saved at once, so you can stop and come back.",
  ];
  show(
    el(
      "form",
      { class: "card", onsubmit },
      el("h2", {}, "Before you start"),
      el(
        "ul",
        { class: "steps" },
        steps.map((text) => el("li", {}, text)),
      ),
      el("hr"),
      el("h3", {}, "Consent"),
      el("p", { class: "consent" }, study.consent),
      study.ask_id ? el("label", { class: "field" }, study.ask_id, field) : null,
      problem,
      el("div", { class: "actions" }, agree, el("span", { class: "muted" }, "If you do not agree, close this page.")),
    ),
  );
}

function showStep(step) {
  if (!step.trial) return showEnd(step);
  const onStep = (next) => (step.stage === "practice" && next.stage === "test" ? showReady(next) : showStep(next));
  const made = makeTrial(study, step, token.get(), { onStep, onLost: () => start() });
  show(
    made.content,
    button("Take a break", () => showBreak(step, "Taking a break"), { class: "quiet" }),
  );
  trial = made;
}

function showReady(step) {
  const text = `From here on, your answers count. There are ${step.total} to give.`;
  const go = button("Start the test", () => showStep(step), { class: "primary" });
  show(card(notice("", "That was the practice", text, go)));
  go.focus();
}

function showBreak(step, title) {
  const text =
    step.stage === "test"
      ? `You have done ${step.done} of ${step.total}, and they are saved.`
      : "You are in the practice round.";
  const go = button("Continue", () => start({ joined: true }), { class: "primary" });
  show([card(notice("", title, text, go)), ownCard(step)]);
  go.focus();
}

function showEnd(step) {
  const code = step.completion_code;
  const [title, text] =
    step.stage === "closed"
      ? ["This study is closed to you", "The organiser has ended your part in it. Contact them if that is a surprise."]
      : code
        ? ["Thank you", "Your answers are saved. Your completion code is:"]
        : [
            "You have reached the end",
            "You skipped more than half, so there is no completion code. Contact the organiser.",
          ];
  show([card(notice("", title, text, code && el("strong", { class: "code" }, code))), ownCard(step)]);
}

function ownCard(step) {
  const problem = el("p", { class: "warning", role: "alert" });
  async function withdraw() {
    if (!(await confirmed("Erase your answers?", "You leave the study, and this cannot be undone.", "Erase"))) return;
    try {
      await call("api/me", { token: token.get(), method: "DELETE" });
      token.set(null);
      show(card(notice("", "Your answers are erased", "You can close this page.")));
    } catch (error) {
      fill(problem, error.message);
    }
  }
  async function signOut() {
    if (await confirmed("Sign out?", "Your answers are kept. To come back, you will need your own link.", "Sign out"))
      leave();
  }
  return card(
    el("h3", {}, `You are ${step.rater}`),
    el(
      "p",
      { class: "muted" },
      "This browser remembers you. On another device, use your own link, and keep it private.",
    ),
    copyable("Your own link", `${location.origin}${location.pathname}#rater=${token.get()}`),
    problem,
    el(
      "div",
      { class: "actions apart" },
      button("Sign out", signOut, { class: "quiet" }),
      button("Erase my answers", withdraw, { class: "quiet danger" }),
    ),
  );
}

function leave() {
  token.set(null);
  start();
}

addEventListener("hashchange", () => start());
start();
