// A waveform above a lane for each attribute. Each turn is a button across all of them.

import { button, el, fill } from "../dom.js";
import { capital, clamp, clock, percent, stretch, styled } from "./parts.js";

const TICKS_S = [0.5, 1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 1800, 3600];
const [TICK_PX, TURN_PX, CLOSEST_S] = [80, 24, 8];

export function timelineChart(model, { duration_s: length, segments: turns, peaks }, { onChoose, onPlay, onSeek }) {
  let zoom = 1;
  const mostZoom = Math.max(length / CLOSEST_S, 1);
  const over = (element, turn) =>
    styled(element, { left: percent(turn.start_s / length), width: percent((turn.end_s - turn.start_s) / length) });
  const buttons = turns.map((turn, at) => {
    const said = `Turn ${at + 1}, ${stretch(turn)}: ${model.spoken(model.point(turn))}`;
    return over(
      button("", () => onPlay(turn), { class: "turn", tabindex: -1, "aria-label": said, title: said }),
      turn,
    );
  });
  const lanes = model.attributes.map((name) =>
    el(
      "div",
      { class: `lane ${model.hue(name)}` },
      turns.map((turn) => over(bar(model.share(turn[name])), turn)),
    ),
  );
  const [axis, playhead] = [el("div", { class: "axis", "aria-hidden": "true" }), el("div", { class: "playhead" })];
  const group = { role: "group", "aria-label": "Turns. Arrow keys move among them, and Enter plays one.", onkeydown };
  const plot = el(
    "div",
    { class: "plot", onclick: seek },
    waveform(peaks),
    lanes,
    axis,
    el("div", group, buttons),
    playhead,
  );
  const view = el("div", { class: "view", tabindex: -1 }, plot);
  const names = model.attributes.map((name) =>
    el(
      "div",
      { class: `lane ${model.hue(name)}` },
      el("small", {}, model.high),
      el("strong", { title: name }, capital(name)),
      el("small", {}, model.low),
    ),
  );
  const zoomButtons = [
    button("−", () => zoomTo(zoom / 2), { class: "small square", "aria-label": "Zoom out" }),
    button("+", () => zoomTo(zoom * 2), { class: "small square", "aria-label": "Zoom in" }),
  ];

  function seek(event) {
    if (event.target.closest(".turn")) return;
    const box = plot.getBoundingClientRect();
    onSeek((length * (event.clientX - box.left)) / box.width);
  }

  function onkeydown(event) {
    const at = buttons.indexOf(event.target);
    const next = { ArrowLeft: at - 1, ArrowRight: at + 1, Home: 0, End: turns.length - 1 }[event.key];
    if (next === undefined) return;
    event.preventDefault();
    buttons[next]?.focus();
    if (turns[next]) onChoose(turns[next]);
  }

  function zoomTo(wanted) {
    const centre = view.scrollLeft && (view.scrollLeft + view.clientWidth / 2) / plot.clientWidth;
    zoom = clamp(wanted, 1, mostZoom);
    plot.style.width = `${100 * zoom}%`;
    view.scrollLeft = centre * plot.clientWidth - view.clientWidth / 2;
    [1, mostZoom].forEach((end, at) => zoomButtons[at].setAttribute("aria-disabled", zoom === end));
    drawAxis();
  }

  function drawAxis() {
    if (!plot.clientWidth) return;
    const step = TICKS_S.find((seconds) => (seconds / length) * plot.clientWidth >= TICK_PX) ?? length;
    const times = Array.from({ length: Math.max(Math.round(length / step), 1) }, (_, at) => at * step);
    fill(
      axis,
      times.map((seconds) =>
        styled(el("span", {}, clock(seconds, step < 1 ? 1 : 0)), { left: percent(seconds / length) }),
      ),
    );
  }

  function moveTo(seconds) {
    const [before, x] = [playhead.offsetLeft, (seconds / length) * plot.clientWidth];
    const inView = (at) => view.scrollLeft <= at + 1 && at <= view.scrollLeft + view.clientWidth;
    playhead.style.left = percent(seconds / length);
    // It is followed off the edge or to a new place, but not back to where the user has scrolled from.
    if (!inView(x) && (inView(before) || Math.abs(x - before) > TURN_PX)) view.scrollLeft = x - TURN_PX;
  }

  function mark(chosen) {
    buttons.forEach((control, at) => {
      control.tabIndex = turns[at] === chosen ? 0 : -1;
      control.classList.toggle("chosen", turns[at] === chosen);
    });
  }

  new ResizeObserver(drawAxis).observe(view);
  const element = el(
    "div",
    { class: "chart" },
    el("div", { class: "names", "aria-hidden": "true" }, el("div", { class: "wave" }), names),
    view,
  );
  const fit = () => zoomTo((turns.length * TURN_PX) / (view.clientWidth || innerWidth));
  return { element, zoomButtons: mostZoom > 1 && zoomButtons, fit, moveTo, mark };
}

/** From the middle of the scale to a score. */
function bar(share) {
  const [low, high] = [Math.min(share, 0.5), Math.max(share, 0.5)];
  return styled(el("i", { class: share < 0.5 ? "below" : "above" }), { bottom: percent(low), top: percent(1 - high) });
}

function waveform(peaks) {
  const [picture, shape] = ["svg", "polygon"].map((tag) => document.createElementNS("http://www.w3.org/2000/svg", tag));
  const sorted = [...peaks].sort((a, b) => a - b);
  const loud = Math.max(sorted[Math.floor(0.995 * sorted.length)], 1e-4); // one bang must not flatten the rest
  const edge = (side) =>
    peaks.map((peak, at) => `${at + 0.5},${(side * (1 + 94 * Math.min(peak / loud, 1))).toFixed(1)}`);
  shape.setAttribute("points", [...edge(1), ...edge(-1).reverse()].join(" "));
  const attributes = {
    class: "wave",
    viewBox: `0 -100 ${peaks.length} 200`,
    preserveAspectRatio: "none",
    role: "img",
    "aria-label": "Waveform",
  };
  for (const [name, value] of Object.entries(attributes)) picture.setAttribute(name, value);
  return fill(picture, shape);
}
