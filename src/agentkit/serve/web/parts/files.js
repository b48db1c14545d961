/** What a run has left behind: its changes to the project, and files of its own. */

import { useState } from "preact/hooks";
import { get, path, post } from "../lib/api.js";
import { size, speltOut } from "../lib/format.js";
import { useAction, useCan, useLoaded } from "../lib/hooks.js";
import { html } from "../lib/html.js";
import { _ } from "../lib/i18n.js";
import { flattened } from "../lib/steps.js";
import { Diff, DiffSize } from "./diff.js";
import { download, fetchFile, isPicture, Picture } from "./picture.js";
import { Fold, MoreButton, Pending, Problem, Some } from "./widgets.js";

const FILES_AT_FIRST = 12;
const MAX_SHOWN_BYTES = 500_000;

/**
 * `version` rises whenever the run may have changed its files.
 * @param {{run: Run, steps: Step[], project?: string, version: number, reload(): void}} props
 */
export function RunFiles({ run, steps, project, version, reload }) {
  const [limit, setLimit] = useState(FILES_AT_FIRST);
  const route = path`runs/${run.run}/files?limit=${limit}`;
  /** @type {import("../lib/hooks.js").Loaded<RunFiles>} */
  const { data } = useLoaded(route, () => get(route), version);
  const changes = [...changesByFile(steps, project)];
  const more = data ? data.total - data.files.length : 0;
  /** @param {[string, Change]} change */
  const drawChange = ([file, change]) => html`<${ChangedFile} file=${file} ...${change} />`;
  return html`
    ${
      (changes.length > 0 || !!data?.undo.length) &&
      html`
      <section class="card">
        <h2>${_("Changed files")}</h2>
        <${Some} class="plain" items=${changes} step=${FILES_AT_FIRST} draw=${drawChange} />
        <${Undo} run=${run} files=${data?.undo ?? []} reload=${reload} />
      </section>`
    }
    ${
      !!data?.total &&
      html`
      <section class="card">
        <h2>${_("The run's files")}</h2>
        <ul class="plain">
          ${data.files.map((file) => html`<li key=${file.path}><${File} run=${run.run} file=${file} /></li>`)}
        </ul>
        ${more > 0 && html`<${MoreButton} count=${more} onClick=${() => setLimit(limit * 5)} />`}
      </section>`
    }`;
}

/** A file's diffs, oldest first. @typedef {{diffs: string[], isUndone: boolean}} Change */

/** @param {Change & {file: string}} props */
function ChangedFile({ file, diffs, isUndone }) {
  const summary = html`
    <code>${speltOut(file)}</code> <${DiffSize} diffs=${diffs} />${" "}
    ${isUndone && html`<span class="badge">${_("Latest changes undone")}</span>`}`;
  return html`<${Fold} summary=${summary}>${diffs.map((diff) => html`<${Diff} diff=${diff} />`)}<//>`;
}

/** @param {Step[]} steps @param {string} [project] */
function changesByFile(steps, project) {
  /** @type {Map<string, Change>} */
  const changes = new Map();
  for (const { entry, outcome } of flattened(steps)) {
    for (const file of entry.restored ?? []) {
      const change = changes.get(file);
      if (change) change.isUndone = true;
    }
    if (!outcome?.diff) continue;
    const whole = String(entry.arguments?.file_path ?? entry.arguments?.notebook_path);
    const file =
      project && whole.startsWith(`${project}/`) ? whole.slice(project.length + 1) : whole;
    changes.set(file, {
      diffs: [...(changes.get(file)?.diffs ?? []), outcome.diff],
      isUndone: false,
    });
  }
  return changes;
}

/** @param {{run: Run, files: string[], reload(): void}} props */
function Undo({ run, files, reload }) {
  const undoing = useAction();
  const canUndo = useCan("run") && !run.owner && files.length > 0;
  if (!canUndo) return null;
  const undo = () => undoing.run(() => post(path`runs/${run.run}/undo`).then(reload));
  return html`
    <div class="buttons">
      <button type="button" disabled=${undoing.isBusy || run.status === "running"} onClick=${undo}>
        ${_("Undo the latest changes")}
      </button>
      <small>${speltOut(files.join(", "))}</small>
    </div>
    <${Problem} text=${undoing.error} />`;
}

/** @param {{run: string, file: RunFiles["files"][0]}} props */
function File({ run, file }) {
  const saving = useAction();
  const name = speltOut(file.path.replace("files/", ""));
  const summary = html`<code>${name}</code> <small>${size(file.size)}</small>`;
  const isText = !isPicture(file.path) && file.size <= MAX_SHOWN_BYTES;
  return html`
    <${Fold} summary=${summary} startsOpen=${isPicture(file.path)}>
      ${isPicture(file.path) && html`<${Picture} run=${run} file=${file.path} name=${name} />`}
      ${isText && html`<${Text} run=${run} file=${file} />`}
      <div class="buttons">
        <button type="button" onClick=${() => saving.run(() => download(run, file.path))}>${_("Download")}</button>
      </div>
      <${Problem} text=${saving.error} />
    <//>`;
}

/** @param {{run: string, file: RunFiles["files"][0]}} props */
function Text({ run, file }) {
  const load = async () => ({ text: await (await fetchFile(run, file.path)).text() });
  const loaded = useLoaded(file.path, load, file.size);
  if (!loaded.data) return html`<${Pending} of=${loaded} />`;
  return loaded.data.text.includes("\0") ? null : html`<pre>${loaded.data.text}</pre>`;
}
