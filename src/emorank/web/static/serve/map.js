// The map of an archive: the server counts turns on a grid, so its cost here does not grow with their number.

import { el, fill } from "../dom.js";
import { capital, clamp, percent, styled } from "./parts.js";

const DRAG_PX = 6;
const MOST_DOTS = 200;
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, 1], ArrowDown: [0, -1] };

/** `onPoint` gets scores, and `onBox` each axis's range in steps. A model of one attribute has no y axis. */
export function densityMap(model, steps, { onPoint, onBox }) {
  let [axes, pressed, cursor, chosen] = [[], null, [0.5, 0.5], null];
  const [canvas, dots] = [el("canvas"), el("div")];
  const [box, target, cross] = ["box", "target", "cross"].map((kind) =>
    el("div", { class: kind, hidden: kind !== "cross" }),
  );
  const said = el("span", { class: "unseen", role: "status" });
  const label = "Map. Arrow keys move a cursor, and Enter finds the turns nearest to it.";
  const listeners = { onkeydown, onpointerdown, onpointermove, onpointerup, onpointercancel };
  const field = el(
    "div",
    { class: "field", tabindex: 0, role: "application", "aria-label": label, ...listeners },
    canvas,
    box,
    dots,
    target,
    cross,
  );
  const [across, up] = ["across", "up"].map((kind) => el("div", { class: kind, "aria-hidden": "true" }));
  const element = el("div", { class: "map" }, up, field, across, said);

  const place = (mark, [x, y = 0.5]) => styled(mark, { left: percent(x), top: percent(1 - y) });
  const sharesOf = (scores) => axes.map((name) => model.share(scores[name]));
  const scoresAt = (shares) =>
    Object.fromEntries(
      axes.map((name, at) => [name, Number(model.text(model.low + shares[at] * (model.high - model.low)))]),
    );

  function pointed(event) {
    const { left, bottom, width, height } = field.getBoundingClientRect();
    return [(event.clientX - left) / width, (bottom - event.clientY) / height].map((share) => clamp(share, 0, 1));
  }

  function dragged(event) {
    if (Math.hypot(event.clientX - pressed.clientX, event.clientY - pressed.clientY) < DRAG_PX) return null;
    const [from, to] = [pointed(pressed), pointed(event)];
    return axes.map((_, at) => {
      const first = Math.min(Math.floor(steps * Math.min(from[at], to[at])), steps - 1);
      return [first, Math.max(Math.ceil(steps * Math.max(from[at], to[at])), first + 1)];
    });
  }

  function onpointerdown(event) {
    if (event.button !== 0) return;
    pressed = event;
    field.setPointerCapture(event.pointerId);
  }

  function onpointermove(event) {
    const ranges = pressed && dragged(event);
    if (ranges) drawBox(ranges);
  }

  function onpointercancel() {
    pressed = null;
    drawBox(chosen);
  }

  function onpointerup(event) {
    if (!pressed) return;
    const ranges = dragged(event);
    pressed = null;
    if (ranges) onBox(ranges);
    else onPoint(scoresAt(moveCursor(pointed(event))));
  }

  function onkeydown(event) {
    const move = ARROWS[event.key];
    if (!move && event.key !== "Enter" && event.key !== " ") return;
    event.preventDefault();
    if (!move) return onPoint(scoresAt(cursor));
    moveCursor(cursor.map((share, at) => clamp(share + move[at] / 24, 0, 1)));
    said.textContent = model.spoken(scoresAt(cursor));
  }

  function moveCursor(shares) {
    place(cross, shares.slice(0, axes.length));
    return (cursor = shares);
  }

  function setAxes(names) {
    axes = names;
    element.classList.toggle("strip", axes.length === 1);
    [across, up].forEach((side, at) =>
      fill(side, axes[at] && [model.low, capital(axes[at]), model.high].map((text) => el("span", {}, text))),
    );
    moveCursor(cursor);
  }

  /** On a logarithmic scale, or the rare turns that people look for would not show. */
  function showCounts(counts) {
    Object.assign(canvas, { width: steps, height: counts.length });
    const [pen, most] = [canvas.getContext("2d"), Math.max(...counts.map((row) => Math.max(...row)))];
    const faintest = Math.max(0.6 - 0.15 * Math.log10(most), 0.14); // a small archive has only lone turns
    pen.fillStyle = "#4a7de8";
    counts.forEach((row, y) =>
      row.forEach((count, x) => {
        pen.globalAlpha = count && faintest + (1 - faintest) * (Math.log(count) / Math.log(most + 1)) ** 2;
        pen.fillRect(x, counts.length - 1 - y, 1, 1);
      }),
    );
  }

  const showBox = (ranges) => drawBox((chosen = ranges));

  function drawBox([[left, right], [bottom, top] = [0, steps]]) {
    box.hidden = right - left === steps && top - bottom === steps;
    const sides = { left, right: steps - right, bottom, top: steps - top };
    for (const [side, step] of Object.entries(sides)) box.style[side] = percent(step / steps);
  }

  function showHits(hits, near) {
    fill(
      dots,
      hits.slice(0, MOST_DOTS).map((hit) => place(el("i", { class: "dot" }), sharesOf(hit))),
    );
    target.hidden = !near || !axes.every((name) => name in near);
    if (!target.hidden) place(target, sharesOf(near));
  }

  const markHit = (at, on) => dots.children[at]?.classList.toggle("lit", on);
  return { element, setAxes, showCounts, showBox, showHits, markHit };
}
