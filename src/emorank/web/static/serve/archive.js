// Searching the archive: the map and the filters beside the hits.

import { button, el, fill, loading, notice } from "../dom.js";
import { api, latest } from "./api.js";
import { exportButtons } from "./exports.js";
import { filterCard } from "./filters.js";
import { hitTable } from "./hits.js";
import { densityMap } from "./map.js";
import { counted, select } from "./parts.js";
import { stop } from "./player.js";
import { stepsOver } from "./ranges.js";

const PAGE = 20;
const SETTLE_MS = 250;

export function archiveView(model) {
  const steps = stepsOver(model);
  const [nextSearch, nextGrid] = [latest(), latest()];
  let [near, top, hits, shownQuery, grid, facts, timer] = [null, PAGE, [], null, null, null, 0];

  const filters = filterCard(model, steps, { onChange: () => refresh(), onInput: soon, onAxes });
  const map = densityMap(model, steps, { onPoint: (point) => (aim(point), refresh()), onBox });
  const orders = [
    ...model.attributes.flatMap((by) => [
      [`Highest ${by}`, { by }],
      [`Lowest ${by}`, { by, lowest: true }],
    ]),
    ["Evenly spread", { spread: true }],
  ];
  const order = select(
    orders.map(([label], at) => [at, label]),
    0,
    () => (aim(null), refresh()),
  );
  const nearest = el("option", { value: "near" });
  const onePerFile = el("input", { type: "checkbox", onchange: () => refresh() });
  const [size, matching] = [el("span", { class: "muted" }), el("span", { class: "muted", role: "status" })];
  const results = el("div", {}, loading("Searching…"));
  const problem = el("p", { class: "warning pinned", role: "alert" });
  const heading = el("h2", { tabindex: -1 }, "Hits");
  const exports = exportButtons(
    () => shownQuery,
    (text) => fill(problem, text),
  );
  const more = button("Show more", () => refresh(Math.min(2 * top, model.limits.clips)), { hidden: true });

  const mapCard = el(
    "section",
    { class: "card", "aria-label": "Map" },
    el("div", { class: "heading" }, el("h2", {}, "Map"), size),
    map.element,
    el(
      "p",
      { class: "muted" },
      "Click for the nearest turns, or drag a range. Stronger blue holds more turns, and dots are the hits.",
    ),
  );
  const hitCard = el(
    "section",
    { class: "card", "aria-label": "Hits" },
    el("div", { class: "heading" }, heading, matching, el("div", { class: "actions" }, exports)),
    el(
      "div",
      { class: "actions" },
      el("label", { class: "inline wide" }, "Order", order),
      el("label", { class: "inline" }, onePerFile, "One per file"),
    ),
    problem,
    results,
    more,
  );
  const element = el("div", { class: "archive" }, el("div", { class: "stack" }, mapCard, filters.element), hitCard);

  function query() {
    const point = near && Object.entries(near).map((pair) => pair.join("="));
    const ordering = near ? { near: point.join() } : orders[order.value][1];
    const options = { ...ordering, top, ...(onePerFile.checked && { per_file: 1 }) };
    return String(new URLSearchParams([...Object.entries(options), ...filters.conditions()]));
  }

  function aim(point) {
    near = point;
    if (!point) return nearest.remove();
    nearest.textContent = `Nearest to ${model.spoken(point)}`;
    order.append(nearest);
    order.value = "near";
  }

  function onBox(dragged) {
    filters.setBox(dragged);
    refresh();
  }

  function onAxes() {
    map.setAxes(filters.axes());
    refresh(top);
  }

  function soon() {
    map.showBox(filters.box());
    clearTimeout(timer);
    timer = setTimeout(refresh, SETTLE_MS);
  }

  async function refresh(count = PAGE) {
    clearTimeout(timer);
    top = count;
    map.showBox(filters.box());
    const [signal, asked] = [nextSearch(), query()];
    results.setAttribute("aria-busy", "true");
    try {
      facts ??= describe(await api("api/archive", { signal }));
      ({ hits } = await api(`api/search?${asked}`, { signal }));
      show(asked, hits.length ? hitTable(model, hits, facts.metadata, listeners) : nothing());
    } catch (error) {
      if (signal.aborted) return;
      [hits, matching.textContent] = [[], ""];
      const again = button("Try again", () => refresh());
      return show(null, notice("error", "The search failed", error.message, again));
    }
    await refreshMap();
  }

  /** The ranges of the map's own axes are drawn over it, so moving them needs no new grid. */
  async function refreshMap() {
    const [signal, [x, y]] = [nextGrid(), filters.axes()];
    const asked = String(
      new URLSearchParams([...Object.entries({ x, ...(y && { y }), steps }), ...filters.conditions(filters.axes())]),
    );
    map.element.setAttribute("aria-busy", "true");
    try {
      if (grid?.asked !== asked) grid = { asked, ...(await api(`api/map?${asked}`, { signal })) };
      const [across, up = [0, 1]] = filters.box();
      const inside = grid.counts.slice(...up).flatMap((row) => row.slice(...across));
      const total = inside.reduce((sum, count) => sum + count, 0);
      matching.textContent = `among ${counted(total, "turn")}`;
      map.showCounts(grid.counts);
    } catch (error) {
      if (signal.aborted) return;
      fill(problem, `The map cannot be drawn. ${error.message}`);
    }
    map.element.removeAttribute("aria-busy");
  }

  const listeners = {
    onLike: (point) => (aim(point), heading.focus(), refresh()),
    onLit: map.markHit,
    onProblem: (text) => fill(problem, text),
  };

  function show(asked, content) {
    const losesFocus = results.contains(document.activeElement) || more === document.activeElement;
    const firstNew = top > PAGE ? results.querySelectorAll("tbody tr").length : -1;
    stop();
    shownQuery = asked;
    fill(problem);
    fill(results, content).removeAttribute("aria-busy");
    map.showHits(hits, near);
    more.hidden = hits.length < top || top >= model.limits.clips;
    exports.forEach((control) => (control.disabled = !hits.length));
    if (losesFocus) (results.querySelectorAll(".play")[firstNew] ?? heading).focus();
  }

  function nothing() {
    if (!facts.segments)
      return notice("empty", "The archive is empty", "Add recordings with emorank index, and reload.");
    return notice(
      "empty",
      "No turns match",
      "Widen a range, or drop a condition.",
      button("Reset the filters", filters.reset),
    );
  }

  function describe(found) {
    const [hours, minutes] = [3600, 60].map((unit) => Math.round(found.duration_s / unit));
    const length = hours > 1 ? counted(hours, "hour") : counted(minutes, "minute");
    size.textContent = `${counted(found.files, "file")}, ${length}`;
    filters.showColumns(found.metadata);
    return found;
  }

  map.setAxes(filters.axes());
  const onShow = () => query() === shownQuery || refresh(top);
  return {
    name: "Archive",
    element,
    onShow,
    findLike: (point) => (aim(point), (top = PAGE)),
    focus: () => heading.focus(),
  };
}
