// The API's reference, drawn from openapi.json.

import { call, copyable, el, fill, loading, notice } from "../dom.js";

const main = document.querySelector("main");

/** Text in `backticks` is code. */
const prose = (text = "") => text.split("`").map((piece, at) => (at % 2 ? el("code", {}, piece) : piece));

function kindOf(schema) {
  if (schema.anyOf) return kindOf(schema.anyOf[0]);
  if (schema.enum) return schema.enum.join(" | ");
  return schema.items ? `list of ${kindOf(schema.items)}` : [schema.type].flat().join(" or ");
}

function entries(title, rows) {
  const entry = ([name, kind, meaning]) => [
    el("dt", {}, el("code", {}, name), el("span", { class: "muted" }, kind)),
    el("dd", {}, prose(meaning)),
  ];
  return rows.length > 0 && el("div", {}, el("h3", {}, title), el("dl", {}, rows.map(entry)));
}

function parameterRow({ name, required, description, schema }) {
  const usual = ["string", "number"].includes(typeof schema.default) && `default ${schema.default}`;
  const kind = schema.items ? "may be repeated" : kindOf(schema);
  return [name, [kind, required && "required", usual].filter(Boolean).join(", "), description];
}

function answerRows(schema, prefix = "") {
  return Object.entries(schema?.properties ?? {}).flatMap(([key, inner]) => [
    [prefix + key, kindOf(inner), inner.description],
    ...answerRows(inner.items ?? inner, `${prefix}${key}${inner.items ? "[]" : ""}.`),
  ]);
}

function section({ path, method, operation }) {
  const { content } = operation.responses[200];
  const address = new URL(`.${path}`, location.href).href.replace(/%7B(\w+)%7D/, (_, name) => name.toUpperCase());
  const command = [
    "curl",
    operation.security && '-H "Authorization: Bearer $EMORANK_TOKEN"',
    operation["x-curl"],
    address,
  ];
  const bodies = Object.entries(operation.requestBody?.content ?? {}).map(([kind, { schema }]) => {
    const files = Object.keys(schema.properties ?? {}).map((name) => `\`${name}\``);
    return [
      kind,
      "",
      files.length ? `A file in ${files.join(", and one in ")}.` : "The file itself, under any audio type too.",
    ];
  });
  return el(
    "section",
    { class: "card", id: operation.operationId },
    el(
      "div",
      { class: "heading" },
      el("h2", {}, operation.summary),
      el("span", { class: "badge" }, method),
      el("code", {}, path),
    ),
    el("p", {}, prose(operation.description)),
    copyable(`An example of ${method} ${path}`, command.filter(Boolean).join(" ")),
    entries("Body", bodies),
    entries("In the URL", (operation.parameters ?? []).map(parameterRow)),
    entries("Answer", answerRows(content["application/json"]?.schema)),
    el("p", { class: "muted" }, `Gives ${Object.keys(content).join(", ")}.`),
  );
}

function draw({ info, paths }) {
  const calls = Object.entries(paths).flatMap(([path, methods]) =>
    Object.entries(methods).map(([method, operation]) => ({ path, method: method.toUpperCase(), operation })),
  );
  const link = ({ path, method, operation }) => [
    el("dt", {}, el("a", { href: `#${operation.operationId}` }, el("code", {}, `${method} ${path}`))),
    el("dd", {}, operation.summary),
  ];
  const about = info.description.split("\n\n").map((text) => el("p", {}, prose(text)));
  fill(
    main,
    el("section", { class: "card" }, el("h2", {}, `Version ${info.version}`), about, el("dl", {}, calls.map(link))),
    calls.map(section),
  );
  document.getElementById(location.hash.slice(1))?.scrollIntoView();
}

fill(main, loading());
call("openapi.json").then(draw, (error) =>
  fill(main, notice("error", "The reference cannot be loaded", error.message)),
);
