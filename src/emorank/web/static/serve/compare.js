// Two recordings side by side.

import { button, el, fill, loading, notice } from "../dom.js";
import { api, form, latest } from "./api.js";
import { capital, clamp, percent, styled } from "./parts.js";
import { playButton } from "./player.js";

export function comparisonCard(model) {
  const element = el("section", { class: "card", hidden: true, "aria-label": "Comparison", "aria-live": "polite" });
  const nextSignal = latest();

  async function show(items) {
    const signal = nextSignal();
    element.hidden = items.length < 2;
    if (element.hidden) return;
    fill(element, loading("Comparing…"));
    try {
      const found = await api("api/compare", { body: form({ a: items[0].file, b: items[1].file }), signal });
      draw(items, found.p_a_higher);
    } catch (error) {
      if (signal.aborted) return;
      fill(
        element,
        notice(
          "error",
          "They cannot be compared",
          error.message,
          button("Try again", () => show(items)),
        ),
      );
    }
    element.scrollIntoView({ block: "nearest" });
  }

  function draw(items, chances) {
    const problem = el("p", { class: "warning", role: "alert" });
    const sides = items.map(({ file }, at) =>
      el(
        "div",
        {},
        playButton("AB"[at], () => file, { onProblem: (text) => fill(problem, `${file.name}: ${text}`) }),
        el("span", { class: "badge" }, "AB"[at]),
        el("span", { class: "label", title: file.name }, file.name),
      ),
    );
    fill(
      element,
      el(
        "div",
        { class: "heading" },
        el("h2", {}, "Comparison"),
        el("span", { class: "muted" }, "The chance that listeners would rate each one higher."),
      ),
      el("div", { class: "sides" }, sides),
      problem,
      model.attributes.map((name) => duel(name, chances[name])),
    );
  }

  function duel(name, chance) {
    const first = clamp(Math.round(100 * chance), 1, 99); // no model is ever sure
    return el(
      "div",
      { class: `duel ${model.hue(name)}` },
      el("span", { class: first > 50 && "ahead" }, `A ${first}%`),
      el("strong", {}, capital(name)),
      el("span", { class: first < 50 && "ahead" }, `B ${100 - first}%`),
      el(
        "span",
        { class: `track ${first < 50 ? "second" : ""}` },
        styled(el("i"), { width: percent(Math.max(chance, 1 - chance)) }),
      ),
    );
  }

  return { element, show };
}
