// A trial's questions, as groups of radio buttons that can also be answered with one key each.

import { el } from "../dom.js";

const LETTERS = { tie: "S", 10: "T" }; // any other choice is typed as it is shown

export function makeQuestions(study, onChange) {
  const groups = study.questions.map((question, number) => group(study, question, number));
  const inputs = groups.map((fieldset) => [...fieldset.querySelectorAll("input")]);
  const chosen = () => inputs.map((row) => row.findIndex((input) => input.checked));
  // The group takes the focus and not its first choice, which would look like a suggestion.
  const focus = (number, options) => groups[number].focus(options);
  let sign = "";

  return {
    element: el("div", { class: "stack", onchange: onChange }, groups),
    enable() {
      groups.forEach((fieldset) => (fieldset.disabled = false));
      focus(0, { preventScroll: true });
    },
    /** Each attribute's choice, or null while a question is open. */
    answer() {
      const entries = chosen().map((at, number) => [study.questions[number].attribute, study.choices[at]]);
      return chosen().includes(-1) ? null : Object.fromEntries(entries);
    },
    focusOpen: () => focus(chosen().indexOf(-1)),
    /** Answer the question that has the focus, or else the first open one, and move on. */
    press(key) {
      const typed = sign + key.toUpperCase();
      sign = key === "-" && study.choices[0] < 0 ? key : "";
      const at = study.choices.findIndex((choice) => (LETTERS[choice] ?? `${choice}`) === typed);
      if (at < 0 || groups[0].disabled) return false;
      const focused = groups.findIndex((fieldset) => fieldset.contains(document.activeElement));
      const number = focused >= 0 ? focused : chosen().indexOf(-1);
      if (number < 0) return false;
      inputs[number][at].checked = true;
      focus(Math.min(number + 1, groups.length - 1));
      onChange();
      return true;
    },
  };
}

function group({ task, choices }, { text, labels }, number) {
  const labelAt = (at) => (task === "rate" && labels[(at * (labels.length - 1)) / (choices.length - 1)]) || null;
  const options = choices.map((choice, at) => {
    const shown = choice === "tie" ? "Same" : `${choice}`;
    const spoken = labelAt(at) ? `${shown}, ${labelAt(at)}` : shown;
    const input = el("input", { type: "radio", name: `question-${number}`, value: choice, "aria-label": spoken });
    return el("label", {}, input, el("span", { "aria-hidden": "true" }, shown));
  });
  const style = labels.length === choices.length ? "labels" : "labels ends";
  return el(
    "fieldset",
    { class: "question", disabled: true, tabindex: -1 },
    el("legend", {}, text),
    el("div", { class: "choices" }, options),
    task === "rate" &&
      el(
        "div",
        { class: style, "aria-hidden": "true" },
        labels.map((label) => el("span", {}, label)),
      ),
  );
}
