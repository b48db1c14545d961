/** What has happened in a run, oldest first. */

import { useState } from "preact/hooks";
import { dateAndTime } from "../lib/format.js";
import { html } from "../lib/html.js";
import { _ } from "../lib/i18n.js";
import { Asked, Call } from "./call.js";
import { Data } from "./data.js";
import { Markdown } from "./markdown.js";
import { Pictures } from "./picture.js";
import { Facts, Fold, Status } from "./widgets.js";

const STEPS_AT_FIRST = 150;

/** A long run shows its latest steps. @param {{steps: Step[], run: Run}} props */
export function Timeline({ steps, run }) {
  const [hidden, setHidden] = useState(Math.max(0, steps.length - STEPS_AT_FIRST));
  const showEarlier = () => setHidden(Math.max(0, hidden - 5 * STEPS_AT_FIRST));
  return html`
    <h2 class="unseen">${_("Timeline")}</h2>
    ${
      hidden > 0 &&
      html`
      <button type="button" class="quiet" onClick=${showEarlier}>
        ${_("Show earlier steps ({count})", { count: hidden })}
      </button>`
    }
    <div role="log"><${Steps} steps=${steps.slice(hidden)} run=${run} /></div>`;
}

/** @param {{steps: Step[], run: Run}} props @returns {import("preact").ComponentChild} */
function Steps({ steps, run }) {
  const items = steps.map(
    (step) => html`
      <li key=${step.key}>
        ${drawn(step, run)}
        ${step.steps.length > 0 && html`<${Steps} steps=${step.steps} run=${run} />`}
      </li>`,
  );
  return html`<ol class="steps">${items}</ol>`;
}

/** @param {Step} step @param {Run} run */
function drawn(step, run) {
  const { entry } = step;
  switch (entry.type) {
    case "prompt":
      return html`<${Prompt} entry=${entry} run=${run} />`;
    case "reply":
      return html`<${Markdown} text=${entry.text} run=${run.run} />`;
    case "call":
      return html`<${Call} step=${step} run=${run} />`;
    case "question":
      return html`<${Asked} step=${step} run=${run} />`;
    case "end":
      return html`<${Ending} entry=${entry} />`;
    default:
      return entry.text && html`<p class="notice ${entry.level ?? ""}">${entry.text}</p>`;
  }
}

/** Text that was piped in may be long, and is folded away. @param {{entry: Entry, run: Run}} props */
function Prompt({ entry, run }) {
  const typed = entry.typed ?? entry.text;
  const piped = entry.typed === undefined ? "" : entry.text.replace(typed, "").trim();
  return html`
    <div class="prompt">
      <p class="text" dir="auto">${typed}</p>
      ${piped && html`<${Fold} summary=${_("Text that came with it")} startsOpen=${!typed && piped.length < 2000}><pre>${piped}</pre><//>`}
      <${Pictures} run=${run.run} files=${entry.images} />
      <${Facts}>
        <time datetime=${entry.time}>${dateAndTime(entry.time)}</time>
        ${entry.attachments?.join(", ")}
      <//>
    </div>`;
}

/** @param {{entry: Entry}} props */
function Ending({ entry }) {
  return html`
    ${
      entry.data !== undefined &&
      html`
      <div class="card result">
        <h3>${_("Result")}</h3>
        <${Data} value=${entry.data} />
        <${Fold} summary="JSON"><pre>${JSON.stringify(entry.data, null, 2)}</pre><//>
      </div>`
    }
    ${entry.status !== "done" && html`<p class="ending"><${Status} status=${entry.status} /> ${entry.error}</p>`}`;
}
