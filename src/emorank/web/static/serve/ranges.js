// The range of each attribute, in steps of the map's grid, so that the map can count what a range holds.

import { el } from "../dom.js";
import { capital, percent, styled } from "./parts.js";

/** As near 60 as gives steps of a round size. */
export function stepsOver({ low, high }) {
  const isRound = (size) => /^[125]\.0{6}e/.test(size.toExponential(6));
  for (let steps = 60; steps >= 30; steps--) if (isRound((high - low) / steps)) return steps;
  return 60;
}

/** Two sliders on one track. */
export function rangeControl(model, name, steps, onInput) {
  const valueAt = (step) => Number((model.low + ((model.high - model.low) * step) / steps).toPrecision(6));
  const sliders = ["Lowest", "Highest"].map((end, at) =>
    el("input", {
      type: "range",
      max: steps,
      value: at * steps,
      "aria-label": `${end} ${name}`,
      oninput: () => moved(at),
    }),
  );
  const [shown, band] = [el("span", { class: "muted" }), el("i")];
  const get = () => sliders.map((slider) => slider.valueAsNumber);

  function moved(at) {
    const [from, to] = get();
    set(at === 0 ? [Math.min(from, to - 1), to] : [from, Math.max(to, from + 1)]);
    onInput();
  }

  function set([from, to] = [0, steps]) {
    [from, to].forEach((step, at) => {
      sliders[at].value = step;
      sliders[at].setAttribute("aria-valuetext", valueAt(step));
    });
    sliders[0].classList.toggle("above", from > steps / 2); // where they overlap, the one with room to move is on top
    shown.textContent = `${valueAt(from)} to ${valueAt(to)}`;
    styled(band, { left: percent(from / steps), width: percent((to - from) / steps) });
  }

  function conditions() {
    const [from, to] = get();
    return [from > 0 && `${name}>=${valueAt(from)}`, to < steps && `${name}<${valueAt(to)}`].filter(Boolean);
  }

  set();
  const track = el("div", { class: "sliders" }, el("span", { class: "track" }, band), sliders);
  const element = el("div", { class: `range ${model.hue(name)}` }, el("strong", {}, capital(name)), shown, track);
  return { element, get, set, conditions };
}
