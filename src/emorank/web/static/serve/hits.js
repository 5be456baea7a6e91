// The rows of a search's hits.

import { button, el } from "../dom.js";
import { api } from "./api.js";
import { capital, list, scoreCells, stretch, unseen } from "./parts.js";
import { playButton } from "./player.js";

const MOST_FACTS = 3;

export function hitTable(model, hits, metadata, { onLike, onLit, onProblem }) {
  const header = [
    el("th", { class: "lead" }, unseen("Play")),
    el("th", { class: "name" }, "Turn"),
    model.attributes.map((name) => el("th", { class: "score" }, capital(name))),
    el("th", { class: "tail" }, unseen("Similar turns")),
  ];

  function row(hit, at) {
    const name = hit.file.split(/[\\/]/).pop();
    const facts = metadata.filter((column) => hit[column]).map((column) => `${column} ${hit[column]}`);
    const place = [stretch(hit), hit.channel && `channel ${hit.channel}`, ...facts.slice(0, MOST_FACTS)].filter(
      Boolean,
    );
    const onState = (playing) => (line.classList.toggle("chosen", playing), onLit(at, playing));
    const sound = () => (onProblem(null), api(hit.audio_url));
    const hear = playButton(`${name}, ${stretch(hit)}`, sound, {
      onState,
      onProblem: (text) => onProblem(`${name}: ${text}`),
    });
    const line = el(
      "tr",
      { onclick: (event) => event.target.closest("button") || hear.click() },
      el("td", { class: "lead" }, hear),
      el(
        "td",
        { class: "name", title: [hit.file, ...facts].join("\n") },
        el("span", { class: "label" }, name),
        el("span", { class: "label muted" }, place.join(" · ")),
      ),
      scoreCells(model, hit),
      el(
        "td",
        { class: "tail" },
        button("More like this", () => onLike(model.point(hit)), { class: "quiet small" }),
      ),
    );
    return line;
  }

  return list("Hits", header, el("tbody", { class: "hits" }, hits.map(row)));
}
