// What every page shares: building elements, calling the server, and the usual states.

/** An element. Strings become text and never markup; `on...` attributes are listeners; false and null are dropped. */
export function el(tag, attributes = {}, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (value !== false && value != null) element.setAttribute(name, value === true ? "" : value);
  }
  return fill(element, children);
}

/** Replace an element's children. */
export function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter((child) => child !== false && child != null));
  return element;
}

export function button(label, onclick, attributes = {}) {
  return el("button", { type: "button", onclick, ...attributes }, label);
}

/** A refusal in the server's words. The status is 0 if the server was not reached. */
export class Refusal extends Error {
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

/**
 * Call the server, and give its JSON, or a Blob for anything else. Paths are relative, for proxies' sake.
 * A `signal` ends the call in place of the timeout.
 */
export async function call(path, { token, method, json, body, signal, onHeaders, timeoutMs = 60_000 } = {}) {
  const headers = { ...(token && { Authorization: `Bearer ${token}` }) };
  if (json !== undefined) [headers["Content-Type"], body] = ["application/json", JSON.stringify(json)];
  let response, content;
  try {
    method ??= body === undefined ? "GET" : "POST";
    response = await fetch(path, { method, headers, body, signal: signal ?? AbortSignal.timeout(timeoutMs) });
    onHeaders?.(response.headers);
    if (response.status === 204) return null;
    content = await (response.headers.get("Content-Type") === "application/json" ? response.json() : response.blob());
  } catch {
    throw new Refusal(0, "The server cannot be reached. Check your connection.");
  }
  if (!response.ok) throw new Refusal(response.status, content.detail ?? `The server failed (${response.status}).`);
  return content;
}

/** A value from after the link's #, removed from the address bar so that it is not shown or passed on. */
export function takeFromLink(name) {
  const value = new URLSearchParams(location.hash.slice(1)).get(name);
  if (value !== null) history.replaceState(null, "", location.pathname);
  return value;
}

/** One value kept in "localStorage" or "sessionStorage", or until the page closes where those are forbidden. */
export function remembered(storage, name) {
  const key = `emorank ${location.pathname} ${name}`;
  let value = null;
  try {
    value = window[storage].getItem(key);
  } catch {}
  return {
    get: () => value,
    set(next) {
      value = next;
      try {
        if (next === null) window[storage].removeItem(key);
        else window[storage].setItem(key, next);
      } catch {}
    },
  };
}

export function loading(text = "Loading…") {
  return el("div", { class: "state", role: "status" }, el("div", { class: "spinner" }), el("p", {}, text));
}

/** An empty or final state; with `kind` "error", a failure. */
export function notice(kind, title, text, ...actions) {
  const attributes = { class: `state ${kind}`, role: kind === "error" ? "alert" : "status" };
  return el("div", attributes, el("h2", {}, title), el("p", {}, text), actions);
}

/** Text to pass on, such as a link, with a button that copies it. */
export function copyable(label, text) {
  const field = el("input", { type: "text", readonly: true, value: text, "aria-label": label });
  const copy = button("Copy", async () => {
    field.select();
    // The clipboard needs HTTPS or loopback. Elsewhere the text is left selected.
    const copied = await navigator.clipboard?.writeText(text).then(
      () => true,
      () => false,
    );
    copy.textContent = copied ? "Copied" : "Selected";
    setTimeout(() => (copy.textContent = "Copy"), 2000);
  });
  return el("div", { class: "copyable" }, field, copy);
}

/** Columns from `firstFigure` on are set to the right. */
export function table(label, header, rows, firstFigure = 1) {
  const line = (tag, cells) =>
    el(
      "tr",
      {},
      cells.map((cell, at) => el(tag, { class: at >= firstFigure && "figure" }, cell)),
    );
  const body = [
    el("thead", {}, line("th", header)),
    el(
      "tbody",
      {},
      rows.map((row) => line("td", row)),
    ),
  ];
  return el("div", { class: "scroll", role: "region", tabindex: 0, "aria-label": label }, el("table", {}, body));
}

/** Ask before something that cannot be undone. Resolves to whether the user agreed. */
export function confirmed(title, text, action) {
  const close = (answer) => () => dialog.close(answer);
  const choices = [button("Cancel", close(""), { autofocus: true }), button(action, close("yes"), { class: "danger" })];
  const content = [el("h2", {}, title), el("p", {}, text), el("div", { class: "actions end" }, choices)];
  const dialog = el("dialog", { "aria-label": title }, content);
  document.body.append(dialog);
  dialog.showModal();
  return new Promise((resolve) =>
    dialog.addEventListener("close", () => {
      dialog.remove();
      resolve(dialog.returnValue === "yes");
    }),
  );
}

export function download(blob, name) {
  const url = URL.createObjectURL(blob);
  el("a", { href: url, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(url), 60_000);
}
