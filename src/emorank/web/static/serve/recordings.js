// The user's own files: adding them, their table, and choosing one to follow or two to compare.

import { button, download, el, fill } from "../dom.js";
import { api, form } from "./api.js";
import { comparisonCard } from "./compare.js";
import { detailCard } from "./detail.js";
import { recordButton } from "./microphone.js";
import { capital, clock, counted, csv, list, refill, scoreCells, sorter, unseen } from "./parts.js";
import { playButton, stop } from "./player.js";

const AT_ONCE = 3; // a browser has six connections, and a comparison or a search must still find one
const TIMELINE = "api/timeline?peaks=12000"; // it has the whole file's scores too
const FORM_BYTES = 1000;
const UNSCORED = { no_speech: "No speech was found.", too_short: "Too short to score." };

const isReadable = (file) =>
  file.stream().getReader().read().then(
    () => true,
    () => false,
  );

export function recordingsView(model, findLike) {
  let [items, ticked, opened, running] = [[], [], null, 0];
  const megabytes = `${model.limits.bytes / 1e6} MB`;
  const [detail, comparison] = [detailCard(model, findLike), comparisonCard(model)];
  const [problem, listProblem] = [0, 1].map(() => el("p", { class: "warning", role: "alert" }));
  const [body, progress] = [el("tbody"), el("span", { class: "muted", role: "status" })];
  const columns = [
    { label: unseen("Play"), kind: "lead" },
    { label: "File", kind: "name", key: (item) => item.file.name, rising: true },
    { label: "Length", kind: "length", key: (item) => item.score?.duration_s },
    ...model.attributes.map((name) => ({ label: capital(name), kind: "score", key: (item) => item.score?.[name] })),
    { label: "Compare", kind: "tail" },
  ];
  const sorting = sorter(columns, arrange);

  const picker = el("input", { type: "file", multiple: true, hidden: true, onchange: picked });
  const choose = button("Choose files", () => picker.click(), { class: "primary" });
  const record = recordButton(model.limits.duration_s, {
    onFile: (file) => add([file]),
    onProblem: (text) => fill(problem, text || null),
  });
  const limits = `Audio or video, up to ${megabytes} and ${counted(model.limits.duration_s / 60, "minute")} each.`;
  const intake = el(
    "section",
    { class: "card intake" },
    el(
      "div",
      {},
      el("h2", {}, "Drop recordings here"),
      el("p", { class: "muted" }, `${limits} The server keeps nothing.`),
    ),
    el("div", { class: "actions" }, choose, record, picker),
  );
  const tools = [
    button("Download table", save, { class: "quiet small" }),
    button("Clear", () => remove(...items), { class: "quiet small" }),
  ];
  const table = el(
    "section",
    { class: "card" },
    el("div", { class: "heading" }, el("h2", {}, "Files"), progress, el("div", { class: "actions" }, tools)),
    listProblem,
    list("Files", sorting.headers, body),
  );
  const element = el("div", { class: "stack" }, intake, problem, detail.element, table, comparison.element);

  function picked() {
    add([...picker.files]);
    picker.value = "";
  }

  function add(files) {
    const added = files.map((file) => ({ file, row: el("tr"), ending: new AbortController() }));
    added.forEach((item, at) => {
      item.wanted = at === 0;
      if (item.file.size > model.limits.bytes - FORM_BYTES) item.error = `Too large: the limit is ${megabytes}.`;
    });
    items.push(...added);
    added.forEach(draw);
    advance();
  }

  function advance() {
    for (const item of items.filter((item) => !item.started && !item.error).slice(0, AT_ONCE - running)) score(item);
    arrange();
  }

  async function score(item) {
    [item.started, running] = [true, running + 1];
    draw(item);
    try {
      item.score = await api(TIMELINE, { body: form({ file: item.file }), signal: item.ending.signal });
    } catch (error) {
      // To the browser, a file that it cannot read is one more failure of the network.
      const unread = error.status === 0 && !(await isReadable(item.file));
      item.error = unread ? "This is a folder, or has moved. Add the files themselves." : error.message;
      item.passing = !unread && error.status !== 413 && error.status !== 422;
    }
    running--;
    draw(item);
    if (items.includes(item) && item.score?.status === "ok" && (item.wanted || !opened)) open(item);
    advance();
  }

  function retry(item) {
    Object.assign(item, { started: false, error: null });
    advance();
  }

  function open(item) {
    opened = item;
    items.forEach((each) => each.row.classList.toggle("chosen", each === item));
    detail.show(item);
  }

  function turnTo(item) {
    items.forEach((each) => (each.wanted = false)); // a file that is still being scored must not take its place
    open(item);
    detail.focus();
  }

  function tick(item) {
    ticked = item.box.checked ? [...ticked, item].slice(-2) : ticked.filter((each) => each !== item);
    items.forEach((each) => each.box && (each.box.checked = ticked.includes(each)));
    comparison.show(ticked);
  }

  function remove(...gone) {
    stop();
    const next = gone[0].row.nextElementSibling ?? gone[0].row.previousElementSibling;
    gone.forEach((item) => item.ending.abort());
    items = items.filter((item) => !gone.includes(item));
    if (ticked.some((item) => gone.includes(item)))
      comparison.show((ticked = ticked.filter((item) => items.includes(item))));
    if (gone.includes(opened)) open(items.find((item) => item.score?.status === "ok") ?? null);
    fill(listProblem);
    arrange();
    (items.length ? next.querySelector(".remove") : choose).focus();
  }

  function draw(item) {
    const { file, score } = item;
    const removal = button("×", () => remove(item), { class: "quiet remove", "aria-label": `Remove ${file.name}` });
    if (score?.status !== "ok") {
      const waiting = item.started ? "Scoring…" : "Waiting…";
      const again =
        item.error && item.passing ? button("Try again", () => retry(item), { class: "quiet small" }) : null;
      const note = item.error ?? UNSCORED[score?.status] ?? waiting;
      return fill(
        item.row,
        el("td", { class: "lead" }, note === "Scoring…" && el("div", { class: "spinner" })),
        el("td", { class: "name" }, el("span", { class: "label", title: file.name }, file.name)),
        el("td", { class: `note ${item.error ? "bad" : ""}`, colspan: model.attributes.length + 1 }, note, again),
        el("td", { class: "tail" }, removal),
      );
    }
    item.box = el("input", { type: "checkbox", "aria-label": `Compare ${file.name}`, onchange: () => tick(item) });
    const follow = button(file.name, () => turnTo(item), { class: "label", title: file.name });
    const onProblem = (text) => fill(listProblem, `${file.name}: ${text}`);
    fill(
      item.row,
      el(
        "td",
        { class: "lead" },
        playButton(file.name, () => (fill(listProblem), file), { onProblem }),
      ),
      el("td", { class: "name" }, follow),
      el("td", { class: "length" }, clock(score.duration_s)),
      scoreCells(model, score),
      el("td", { class: "tail" }, el("label", { class: "tick" }, item.box), removal),
    );
  }

  function arrange() {
    const rows = sorting.sorted(items).map((item) => item.row);
    const moved = rows.length !== body.children.length || rows.some((row, at) => row !== body.children[at]);
    if (moved) refill(body, rows); // doing so needlessly would swallow a click
    const left = items.filter((item) => !item.score && !item.error).length;
    const hint = items.filter((item) => item.box).length > 1 ? "Tick two to compare them." : "";
    progress.textContent = left ? `${left} of ${items.length} still to score` : hint;
    table.hidden = !items.length;
    intake.classList.toggle("alone", !items.length);
  }

  function save() {
    const done = sorting.sorted(items).filter((item) => item.score || item.error);
    const records = done.map((item) => ({ status: "unreadable", ...item.score, file: item.file.name }));
    download(csv(["file", "duration_s", ...model.attributes, "status"], records), "scores.csv");
  }

  arrange();
  return { name: "Recordings", element, add };
}
