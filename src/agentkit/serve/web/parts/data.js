/** JSON for a person: a structured result, or a call's arguments. Every value stays plain text. */

import { speltOut } from "../lib/format.js";
import { html } from "../lib/html.js";

const MAX_DEPTH = 4;

/**
 * With `exact`, invisible characters are spelt out.
 * @param {{value: Json, exact?: boolean, depth?: number}} props
 * @returns {import("preact").ComponentChild}
 */
export function Data({ value, exact = false, depth = 0 }) {
  const shown = (/** @type {string} */ text) => (exact ? speltOut(text) : text);
  if (typeof value === "string" && value) return html`<span class="text">${shown(value)}</span>`;
  if (!value || typeof value !== "object" || !Object.keys(value).length || depth > MAX_DEPTH) {
    return html`<code class="text">${shown(JSON.stringify(value))}</code>`;
  }
  const inner = (/** @type {Json} */ item) =>
    html`<${Data} value=${item} exact=${exact} depth=${depth + 1} />`;
  if (Array.isArray(value)) {
    return html`<ol class="data">${value.map((item) => html`<li>${inner(item)}</li>`)}</ol>`;
  }
  const members = Object.entries(value).map(
    ([key, item]) => html`<div><dt>${shown(key)}</dt><dd>${inner(item)}</dd></div>`,
  );
  return html`<dl class="data">${members}</dl>`;
}
