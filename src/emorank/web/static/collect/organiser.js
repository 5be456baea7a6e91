// The organiser's page: the invitation, progress, agreement, pairs under each rule, and the raters.

import {
  button,
  call,
  confirmed,
  copyable,
  download,
  el,
  fill,
  loading,
  notice,
  remembered,
  table,
  takeFromLink,
} from "../dom.js";

const REFRESH_MS = 10_000;
const token = remembered("sessionStorage", "organiser");
const [main, tools] = [document.querySelector("main"), document.querySelector("#tools")];
const problem = el("p", { class: "warning", role: "alert" });
let drawn = null;

const ask = (path, options) => call(`api/organiser/${path}`, { token: token.get(), ...options });
const card = (title, ...content) => el("section", { class: "card" }, title && el("h2", {}, title), content);
const caption = (text) => el("p", { class: "muted" }, text);
const count = (number) => number.toLocaleString("en");
const figure = (number) => number?.toFixed(2) ?? "–";
const percent = (share) => `${Math.floor(100 * share + 1e-9)}%`;

async function refresh() {
  token.set(takeFromLink("token") ?? token.get());
  try {
    const report = await ask("report");
    fill(problem);
    if (JSON.stringify(report) !== drawn) draw(report);
  } catch (error) {
    if (drawn && error.status !== 401) return fill(problem, `These figures may be out of date. ${error.message}`);
    drawn = null;
    fill(tools);
    const [title, retry] =
      error.status === 401 ? ["For the organiser only"] : ["The study did not load", button("Try again", refresh)];
    fill(main, card(null, notice("error", title, error.message, retry)));
  }
}

/** A listener that does some work and then redraws, or shows why it failed. */
const acting = (work) => async () => {
  try {
    await work();
    await refresh();
  } catch (error) {
    fill(problem, error.message).scrollIntoView({ block: "nearest" });
  }
};

function draw(report) {
  const controls = () => [...main.querySelectorAll("button, input, [tabindex]")];
  const key = (control) => control.dataset.key ?? control.getAttribute("aria-label") ?? control.textContent;
  const focused = controls().includes(document.activeElement) && key(document.activeElement);
  if (!drawn)
    fill(
      tools,
      button(
        "Export CSV",
        acting(async () => download(await ask("export"), "ratings.csv")),
      ),
    );
  drawn = JSON.stringify(report);
  document.title = `${report.title}: organiser`;
  document.querySelector("h1").textContent = report.title;
  fill(main, problem, warnings(report), tiles(report), invitation(report), agreement(report), raters(report));
  controls()
    .find((control) => key(control) === focused)
    ?.focus({ preventScroll: true });
}

function warnings({ simulated, left_out }) {
  const clips = Object.entries(left_out).map(([name, reason]) => `${name} (${reason})`);
  const more = clips.length > 5 ? ` and ${count(clips.length - 5)} more` : "";
  const texts = [
    simulated && "These raters are simulated: no listener gave these answers.",
    clips.length && `Left out of the study: ${clips.slice(0, 5).join(", ")}${more}.`,
  ];
  return texts.filter(Boolean).map((text) => el("p", { class: "warning" }, text));
}

function tiles(report) {
  const tile = (name, value, below) => el("div", { class: "card" }, caption(name), el("strong", {}, value), below);
  const counted = report.raters.filter((rater) => !rater.excluded);
  const items = report.task === "rate" ? "Clips" : "Pairs";
  return el(
    "div",
    { class: "tiles" },
    tile("Progress", percent(report.progress), el("progress", { value: report.progress, "aria-label": "Progress" })),
    tile("Answers", count(report.answers), caption(`of ${count(report.items * report.raters_per_clip)} needed`)),
    tile(
      `${items} complete`,
      count(report.complete),
      caption(`of ${count(report.items)}, at ${report.raters_per_clip} raters each`),
    ),
    tile("Raters", count(counted.length), caption(`${count(counted.filter(hasFinished).length)} finished`)),
  );
}

function invitation(report) {
  const renew = acting(async () => {
    const text = "The present link stops working. Raters who have joined can go on.";
    if (await confirmed("Replace the invitation?", text, "Replace")) await ask("invitation", { method: "POST" });
  });
  return card(
    "Invite raters",
    copyable("Invitation link", report.invitation),
    report.only_here &&
      caption("This link works on this computer only. To invite others, start with --public-url or --host."),
    el(
      "div",
      { class: "actions apart" },
      el("p", {}, "Completion code: ", el("strong", {}, report.completion_code)),
      button("Replace the link", renew, { class: "small" }),
    ),
  );
}

function agreement({ answers, attributes, task }) {
  const title = "Agreement and pairs";
  if (!answers) return card(title, notice("", "No answers yet", "Figures appear here as raters answer."));
  const rules = Object.keys(Object.values(attributes)[0].rules);
  const pairs = ({ pairs, coverage }) => [count(pairs), el("span", { class: "muted" }, ` · ${percent(coverage)}`)];
  const rows = Object.entries(attributes).map(([name, found]) => [
    name,
    figure(found.alpha),
    ...rules.map((rule) => pairs(found.rules[rule])),
  ]);
  return card(
    title,
    table(title, ["Attribute", "Alpha", ...rules.map((rule) => rule[0].toUpperCase() + rule.slice(1))], rows),
    caption(
      "Krippendorff's alpha is 1 for full agreement and 0 for chance. Under each rule are its pairs, and the share " +
        "of the answered clips that are in one." +
        (task === "rate" ? " CL1, CL2 and CL3 are the consecutive rule with at least 1, 2 and 3 votes." : ""),
    ),
  );
}

function raters(report) {
  if (!report.raters.length) return card("Raters", notice("", "Nobody has joined yet", "Send raters the link above."));
  const rates = report.task === "rate";
  const header = [
    "Rater",
    "Status",
    "Answered",
    "Skipped",
    ...(rates ? ["Tau", "Repeat error"] : ["Repeats changed"]),
    "Last answer",
  ];
  const rows = report.raters.map((rater) => [
    [rater.name, rater.label ? el("span", { class: "muted label", title: rater.label }, rater.label) : null],
    status(rater),
    `${count(rater.answered)} of ${count(rater.total)}`,
    count(rater.skipped),
    ...(rates
      ? [figure(rater.tau), figure(rater.repeat_error)]
      : [rater.repeat_error === null ? "–" : percent(rater.repeat_error)]),
    rater.answered
      ? new Date(1000 * rater.seen_at).toLocaleString([], { dateStyle: "medium", timeStyle: "short" })
      : "–",
    raterActions(rater),
  ]);
  const meaning = rates
    ? "Tau compares a rater with the mean of the others. Repeat error is how far, in points, a hidden repeat lies from their first answer."
    : "Some pairs come again unannounced, with A and B swapped. A careful rater seldom changes their choice.";
  return card(
    "Raters",
    table("Raters", [...header, el("span", { class: "unseen" }, "Actions")], rows, 2),
    caption(meaning),
  );
}

const hasFinished = (rater) => rater.answered + rater.skipped >= rater.total;

function status(rater) {
  const [text, tone] = rater.excluded
    ? ["Excluded", "bad"]
    : hasFinished(rater)
      ? ["Finished", "good"]
      : ["Started", ""];
  return el("span", { class: `badge ${tone}` }, text);
}

function raterActions({ name, excluded }) {
  const action = (label, key, style, work) =>
    button(label, acting(work), {
      class: `quiet small ${style}`,
      "aria-label": `${label} ${name}`,
      "data-key": `${key} ${name}`,
    });
  return [
    action(excluded ? "Include" : "Exclude", "exclude", "", () =>
      ask(`raters/${name}`, { method: "PATCH", json: { excluded: !excluded } }),
    ),
    action("Erase", "erase", "danger", async () => {
      const text = "The rater and all their answers are removed from the study's file. This cannot be undone.";
      if (await confirmed(`Erase ${name}?`, text, "Erase")) await ask(`raters/${name}`, { method: "DELETE" });
    }),
  ];
}

async function keepFresh() {
  const start = performance.now();
  if (!document.hidden && drawn && !document.querySelector("dialog")) await refresh();
  // A large study's report is slow to make, and the raters come first.
  setTimeout(keepFresh, Math.max(REFRESH_MS, 20 * (performance.now() - start)));
}

fill(main, card(null, loading()));
addEventListener("hashchange", refresh);
keepFresh();
refresh();
