// Pieces that both views use: scores, times, and tables.

import { button, el, fill } from "../dom.js";

const HUES = 6;

export const capital = (name) => name[0].toUpperCase() + name.slice(1);
export const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
export const percent = (share) => `${100 * Math.min(Math.max(share, 0), 1)}%`;
export const clamp = (value, low, high) => Math.min(Math.max(value, low), high);

/** The content security policy forbids style attributes, but not this. */
export function styled(element, properties) {
  for (const [name, value] of Object.entries(properties)) element.style.setProperty(name, value);
  return element;
}

export function clock(seconds, digits = 0) {
  const rounded = Number(seconds.toFixed(digits));
  const [hours, minutes] = [Math.floor(rounded / 3600), Math.floor(rounded / 60) % 60];
  const rest = (rounded % 60).toFixed(digits).padStart(digits ? digits + 3 : 2, "0");
  return hours ? `${hours}:${String(minutes).padStart(2, "0")}:${rest}` : `${minutes}:${rest}`;
}

export const stretch = (segment) => `${clock(segment.start_s, 1)}–${clock(segment.end_s, 1)}`;

/** The server's description of its model, with the ways to show its scores. */
export function withDisplay(model) {
  const [low, high] = model.scale;
  const digits = clamp(2 - Math.floor(Math.log10(high - low)), 0, 6);
  const share = (value) => (value - low) / (high - low);
  const text = (value) => value.toFixed(digits);
  const hue = (attribute) => `hue${model.attributes.indexOf(attribute) % HUES}`;
  const meter = (attribute, value) =>
    el(
      "span",
      { class: `meter ${hue(attribute)}` },
      el("span", { class: "value" }, text(value)),
      el("span", { class: "track" }, styled(el("i"), { width: percent(share(value)) })),
    );
  const point = (scores) => Object.fromEntries(model.attributes.map((name) => [name, scores[name]]));
  const spoken = (scores) =>
    Object.entries(scores)
      .map(([name, value]) => `${name} ${text(value)}`)
      .join(", ");
  return { ...model, low, high, share, text, hue, meter, point, spoken };
}

export function scoreCells(model, scores) {
  return model.attributes.map((name) => el("td", { class: "score" }, model.meter(name, scores[name])));
}

export function list(label, header, body) {
  const table = el("table", { "aria-label": label }, el("thead", {}, el("tr", {}, header)), body);
  return el("div", { class: "scroll list" }, table);
}

/**
 * Headers that sort. A column is {label, kind, key(item), rising}; `sorted` puts the items with no key last.
 * `onChange` is called when one is pressed.
 */
export function sorter(columns, onChange) {
  let [chosen, rising] = [null, false];
  const headers = columns.map((column) =>
    el(
      "th",
      { class: column.kind },
      column.key ? button(column.label, () => choose(column), { class: "sort" }) : column.label,
    ),
  );
  function choose(column) {
    [chosen, rising] = [column, column === chosen ? !rising : Boolean(column.rising)];
    headers.forEach((header) => header.removeAttribute("aria-sort"));
    headers[columns.indexOf(column)].setAttribute("aria-sort", rising ? "ascending" : "descending");
    onChange();
  }
  function order(first, second) {
    const [a, b] = [chosen.key(first), chosen.key(second)];
    if (a == null || b == null) return (a == null) - (b == null);
    return (rising ? 1 : -1) * (typeof a === "string" ? a.localeCompare(b, undefined, { numeric: true }) : a - b);
  }
  return { headers, sorted: (items) => (chosen ? [...items].sort(order) : items) };
}

/** `choices` are [value, label]. */
export function select(choices, chosen, onchange) {
  return el(
    "select",
    { onchange },
    choices.map(([value, label]) => el("option", { value, selected: value === chosen }, label)),
  );
}

export const field = (label, control) => el("label", { class: "field" }, label, control);

export const unseen = (text) => el("span", { class: "unseen" }, text);

/** Change an element's children, and leave the keyboard's focus where it was if that survives. */
export function refill(element, ...children) {
  const focused = document.activeElement;
  fill(element, children);
  if (focused !== document.activeElement && focused.isConnected) focused.focus({ preventScroll: true });
}

/** Text that a spreadsheet would run as a formula stays text. */
export function csv(columns, records) {
  const cell = (value) =>
    typeof value === "string" ? `"${value.replace(/^[=+\-@\t\r]/, "'$&").replaceAll('"', '""')}"` : (value ?? "");
  const rows = [columns, ...records.map((record) => columns.map((column) => record[column]))];
  return new Blob(
    rows.map((row) => `${row.map(cell).join(",")}\n`),
    { type: "text/csv" },
  );
}
