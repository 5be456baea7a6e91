// The app's frame: the token, and the tabs.

import { button, el, fill, loading, notice, takeFromLink } from "../dom.js";
import { api, token } from "./api.js";
import { archiveView } from "./archive.js";
import { withDisplay } from "./parts.js";
import { stop } from "./player.js";
import { recordingsView } from "./recordings.js";

const [main, nav] = ["main", "nav"].map((tag) => document.querySelector(tag));
const docs = el("a", { href: "docs" }, "API");
let views = null;

async function start() {
  fill(nav, docs);
  fill(main, loading());
  try {
    const model = withDisplay(await api("api/model"));
    // A restarted server has a new token. The recordings on the page outlive that, unless the model changed too.
    if (views?.key !== model.fingerprint + model.archive) views = makeViews(model);
    fill(nav, views.tabs, docs);
    fill(main, views.panels);
  } catch (error) {
    if (error.status !== 401)
      fill(main, notice("error", "The app cannot start", error.message, button("Try again", start)));
  }
}

function makeViews(model) {
  const archive = model.archive && archiveView(model);
  const findLike = (scores) => (archive.findLike(scores), show(1), archive.focus());
  const all = [recordingsView(model, archive && findLike), archive].filter(Boolean);
  const tabs = all.map((view, at) => button(view.name, () => show(at)));
  function show(chosen) {
    stop();
    all.forEach((view, at) => {
      view.element.hidden = at !== chosen;
      tabs[at].setAttribute("aria-current", at === chosen ? "page" : "false");
    });
    all[chosen].onShow?.();
  }
  const dropped = (files) => (show(0), all[0].add(files));
  show(archive ? 1 : 0);
  const scale = model.percentiles ? "percentiles" : `from ${model.low} to ${model.high}`;
  const about = `Scores are ${scale}, by the model ${model.name}. They estimate how a voice sounds, not what its speaker feels.`;
  const panels = [...all.map((view) => view.element), el("p", { class: "muted footnote" }, about)];
  return { key: model.fingerprint + model.archive, tabs, panels, dropped };
}

function askForToken() {
  if (main.querySelector(".token")) return;
  const field = el("input", { type: "password", required: true, autocomplete: "off", pattern: "\\s*[!-~]+\\s*" });
  function onsubmit(event) {
    event.preventDefault();
    token.set(field.value.trim().split("#token=").pop());
    start();
  }
  stop();
  fill(nav, docs);
  fill(
    main,
    el(
      "form",
      { class: "card token", onsubmit },
      el("h2", {}, "This server needs a token"),
      el("p", { class: "muted" }, "Open the link that emorank serve printed when it started, or paste the token here."),
      el("p", { class: "warning", role: "alert" }, token.get() && "That token is wrong, or the server has restarted."),
      el("label", { class: "field" }, "Token", field),
      el("button", { class: "primary" }, "Open"),
    ),
  );
  field.focus();
}

function takeToken() {
  const given = takeFromLink("token");
  if (given) token.set(given);
  return given;
}

function onDrag(event) {
  if (!event.dataTransfer.types.includes("Files")) return;
  event.preventDefault(); // or the browser would leave the page to open the file
  document.body.classList.toggle("dragging", event.type === "dragover");
  if (event.type === "drop") views?.dropped([...event.dataTransfer.files]);
}

for (const type of ["dragover", "dragleave", "drop"]) addEventListener(type, onDrag);
addEventListener("unauthorised", askForToken);
addEventListener("hashchange", () => takeToken() && start());
addEventListener("keydown", (event) => event.key === "Escape" && stop());
takeToken();
start();
