// Which turns a search and the map take in, and the map's axes.

import { button, el } from "../dom.js";
import { capital, field, select } from "./parts.js";
import { rangeControl } from "./ranges.js";

/** `onInput` is called while a value is still moving, and `onChange` once it is settled. */
export function filterCard(model, steps, { onInput, onChange, onAxes }) {
  const { attributes } = model;
  const ranges = new Map(attributes.map((name) => [name, rangeControl(model, name, steps, onInput)]));
  const shortest = el("input", { type: "number", min: 0, step: "any", placeholder: "Any", oninput: onInput });
  const typed = el("input", {
    type: "text",
    placeholder: "speaker=ann; file~2024",
    spellcheck: "false",
    onchange: onChange,
  });
  const columns = el("p", { class: "muted" });
  const named = attributes.map((name) => [name, capital(name)]);
  const choices = firstAxes(attributes).map((name) => select(named, name, chooseAxis));
  const axisFields = choices.map((choice, at) => field(["Map across", "Map up"][at], choice));
  const others = [
    field("Shortest turn, in seconds", shortest),
    field("Conditions", typed),
    columns,
    attributes.length > 2 && el("div", { class: "pair" }, axisFields),
  ];
  const resetting = el("div", { class: "actions" }, button("Reset", reset, { class: "quiet small" }));
  const element = el(
    "section",
    { class: "card", "aria-label": "Filters" },
    el("div", { class: "heading" }, el("h2", {}, "Filters"), resetting),
    [...ranges.values()].map((range) => range.element),
    el("details", {}, el("summary", {}, "More options"), el("div", { class: "stack" }, others)),
  );

  const axes = () => choices.map((choice) => choice.value);
  const box = () => axes().map((name) => ranges.get(name).get());
  const setBox = (sides) => axes().forEach((name, at) => ranges.get(name).set(sides[at]));

  /** As parameters of a URL, `without` the ranges of some attributes. */
  function conditions(without = []) {
    const onScores = attributes
      .filter((name) => !without.includes(name))
      .flatMap((name) => ranges.get(name).conditions());
    const onLength = shortest.valueAsNumber > 0 ? [`duration_s>=${shortest.valueAsNumber}`] : [];
    const written = typed.value.split(";").filter((text) => text.trim());
    return [...onScores, ...onLength, ...written].map((text) => ["where", text]);
  }

  function chooseAxis({ target }) {
    const other = choices.find((choice) => choice !== target);
    if (other.value === target.value) other.value = attributes.find((name) => name !== target.value);
    onAxes();
  }

  function reset() {
    ranges.forEach((range) => range.set());
    shortest.value = typed.value = "";
    onChange();
  }

  function showColumns(metadata) {
    const names = [...attributes, "duration_s", "file", ...metadata].join(", ");
    columns.textContent = `Separate them with semicolons. ~ means contains, and p90 is a percentile. Columns: ${names}.`;
  }

  return { element, axes, box, setBox, conditions, reset, showColumns };
}

function firstAxes(attributes) {
  const usual = ["valence", "arousal"];
  return usual.every((name) => attributes.includes(name)) ? usual : attributes.slice(0, 2);
}
