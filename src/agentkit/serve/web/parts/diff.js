/** A unified diff, with line numbers. */

import { speltOut } from "../lib/format.js";
import { html } from "../lib/html.js";
import { _ } from "../lib/i18n.js";

/** @type {Record<string, string>} */
const KINDS = { "+": "added", "-": "removed" };

/** @param {{diff: string}} props */
export function Diff({ diff }) {
  const rows = [];
  let oldLine = 0;
  let newLine = 0;
  for (const line of speltOut(diff).split("\n")) {
    const hunk = line.match(/^@@ -(\d+)\S* \+(\d+)/);
    if (hunk) {
      oldLine = Number(hunk[1]);
      newLine = Number(hunk[2]);
      rows.push(html`<div class="hunk"><span /><code>${line}</code></div>`);
      continue;
    }
    const kind = KINDS[line[0]];
    const number = kind === "removed" ? oldLine : newLine;
    if (kind !== "added") oldLine++;
    if (kind !== "removed") newLine++;
    rows.push(
      html`<div class=${kind}><span aria-hidden="true">${number}</span><code>${line}</code></div>`,
    );
  }
  return html`<div class="diff" role="group" aria-label=${_("Changes")}>${rows}</div>`;
}

/** How many lines some diffs add and remove. @param {{diffs: string[]}} props */
export function DiffSize({ diffs }) {
  const lines = diffs.flatMap((diff) => diff.split("\n"));
  const added = lines.filter((line) => line.startsWith("+")).length;
  const removed = lines.filter((line) => line.startsWith("-")).length;
  return html`<span class="diff-size"><ins>+${added}</ins> <del>−${removed}</del></span>`;
}
