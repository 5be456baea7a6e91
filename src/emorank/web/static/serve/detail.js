// One recording: its timeline, the chosen turn, and the table of turns.

import { button, download, el, fill } from "../dom.js";
import { timelineChart } from "./chart.js";
import { capital, clock, counted, csv, list, refill, scoreCells, sorter, stretch } from "./parts.js";
import { play, problemWith, stop } from "./player.js";

export function detailCard(model, findLike) {
  const element = el("section", { class: "card", hidden: true, "aria-label": "Timeline", tabindex: -1 });
  let silence = null;

  function show(item) {
    silence?.();
    element.hidden = !item;
    if (item) silence = draw(element, model, item, findLike);
    else fill(element);
  }

  return { element, show, focus: () => element.focus() };
}

/** Returns a function that stops this recording, if it is playing. */
function draw(card, model, { file, score: timeline }, findLike) {
  const turns = timeline.segments;
  let [position, playing, chosen] = [0, false, null];
  const toggle = button("", () => (playing ? stop() : playFrom(position < timeline.duration_s - 0.1 ? position : 0)), {
    class: "play large",
  });
  const [time, readout] = [el("span"), el("div", { class: "readout" })];
  const problem = el("p", { class: "warning", role: "alert" });
  const chart = timelineChart(model, timeline, { onChoose: choose, onPlay: playTurn, onSeek: playFrom });

  function onState(now) {
    playing = now;
    toggle.classList.toggle("playing", now);
    toggle.setAttribute("aria-label", now ? "Pause" : "Play the recording");
  }

  function onTime(seconds) {
    position = seconds;
    time.textContent = `${clock(Math.floor(seconds))} / ${clock(timeline.duration_s)}`;
    chart.moveTo(seconds);
  }

  const listeners = { onState, onTime, onProblem: (text) => fill(problem, text) };

  function playFrom(from) {
    function follow(seconds) {
      const heard = turns.find((turn) => turn.start_s <= seconds && seconds < turn.end_s);
      if (heard && heard !== chosen) choose(heard);
      onTime(seconds);
    }
    play(file, { ...listeners, from, onTime: follow });
  }

  function playTurn(turn) {
    if (playing && turn === chosen && position < turn.end_s && position >= turn.start_s) return stop();
    choose(turn);
    play(file, { ...listeners, from: turn.start_s, to: turn.end_s });
  }

  const like = findLike && button("More like this", () => findLike(model.point(chosen)), { class: "small" });

  function choose(turn) {
    chosen = turn;
    chart.mark(turn);
    const place = [el("strong", {}, `Turn ${turns.indexOf(turn) + 1}`), el("span", { class: "muted" }, stretch(turn))];
    const scores = model.attributes.map((name) =>
      el("div", {}, el("span", { class: "muted" }, capital(name)), model.meter(name, turn[name])),
    );
    refill(readout, el("div", {}, place), scores, like);
  }

  function save() {
    const records = turns.map((turn) => ({ ...turn, file: file.name }));
    download(csv(["file", "start_s", "end_s", ...model.attributes], records), "timeline.csv");
  }

  const title = el("h2", { class: "label", title: file.name }, file.name);
  const facts = el(
    "p",
    { class: "muted" },
    time,
    ` · ${counted(turns.length, "turn")}`,
    turns.length > 1 && ". Click one to hear it.",
  );
  const tools = el(
    "div",
    { class: "actions" },
    button("Download turns", save, { class: "quiet small" }),
    chart.zoomButtons,
  );
  fill(
    card,
    el("div", { class: "heading" }, toggle, el("div", { class: "titles" }, title, facts), tools),
    problem,
    timeline.reason ? el("p", { class: "warning" }, `${capital(timeline.reason)}.`) : null,
    chart.element,
    turns.length > 0 && readout,
    turns.length > 1 && turnTable(model, turns, playTurn),
  );
  chart.fit();
  onState(false);
  onTime(0);
  if (turns.length) choose(turns[0]);
  problemWith(file).then((text) => text && fill(problem, text));
  return () => playing && stop();
}

function turnTable(model, turns, playTurn) {
  const body = el("tbody");
  const columns = [
    { label: "Time", kind: "name", key: (turn) => turn.start_s, rising: true },
    ...model.attributes.map((name) => ({ label: capital(name), kind: "score", key: (turn) => turn[name] })),
  ];
  const row = (turn) => {
    const hear = button(stretch(turn), () => playTurn(turn), { class: "label", "aria-label": `Play ${stretch(turn)}` });
    return el("tr", {}, el("td", { class: "name" }, hear), scoreCells(model, turn));
  };
  const arrange = () => fill(body, sorting.sorted(turns).map(row));
  const sorting = sorter(columns, arrange);
  return el(
    "details",
    { ontoggle: arrange },
    el("summary", {}, "All turns, as a table"),
    list("Turns", sorting.headers, body),
  );
}
