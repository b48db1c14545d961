/** One call in a timeline: what it was, who settled it and why, and what came of it. */

import { speltOut, timeOfDay } from "../lib/format.js";
import { html } from "../lib/html.js";
import { _ } from "../lib/i18n.js";
import { Data } from "./data.js";
import { Diff, DiffSize } from "./diff.js";
import { Markdown } from "./markdown.js";
import { Pictures } from "./picture.js";
import { Fold } from "./widgets.js";

/** @param {{step: Step, run: Run}} props */
export function Call({ step, run }) {
  const { entry, outcome } = step;
  const isWaiting = entry.question !== undefined && entry.question === run.question?.id;
  const [tone, verdict] = isWaiting ? ["parked", _("Waiting")] : verdictOf(step, run);
  const isPersons = entry.decided_by === "person";
  const summary = html`
    <span class="what">
      <span>${speltOut(entry.label ?? "")}</span>
      ${outcome?.diff && html`<${DiffSize} diffs=${[outcome.diff]} />`}
      <span class="verdict ${tone}">${verdict}</span>
    </span>
    <time datetime=${step.time}>${timeOfDay(step.time)}</time>`;
  return html`
    <${Fold} class="call" summary=${summary}>
      <div class="inside">
        ${outcome?.diff ? html`<${Diff} diff=${outcome.diff} />` : html`<${Data} value=${entry.arguments ?? {}} exact />`}
        ${outcome?.text && outcome.status !== "denied" && html`<pre>${speltOut(outcome.text)}</pre>`}
        ${outcome && html`<p class="muted">${_("Ended at {time}", { time: timeOfDay(outcome.time) })}</p>`}
      </div>
    <//>
    ${entry.reason && !isPersons && !isWaiting && html`<p class="why">${speltOut(entry.reason)}</p>`}
    ${outcome?.status === "error" && html`<p class="why">${speltOut(outcome.summary ?? "")}</p>`}
    ${step.questions.map((asked) => html`<${Asked} step=${asked} run=${run} isAboutCall />`)}
    ${entry.tool === "TodoWrite" && html`<${Tasks} tasks=${entry.arguments?.todos} />`}
    <${Pictures} run=${run.run} files=${outcome?.images} />`;
}

/** A call's tone and verdict. A person's own is told beneath it. @param {Step} step @param {Run} run */
function verdictOf({ entry, outcome }, run) {
  if (entry.verdict === "invalid") return ["failed", _("Wrong arguments")];
  if (entry.verdict === "park") return ["refused", _("Not run")];
  if (entry.verdict === "deny") {
    /** @type {Record<string, string>} */
    const refusals = {
      gate: _("Refused by a limit"),
      mode: _("Refused by the mode"),
      nobody: _("Refused: nobody answered"),
    };
    return ["refused", refusals[entry.decided_by ?? ""] ?? _("Refused")];
  }
  /** @type {Record<string, string>} */
  const permissions = {
    mode: _("Allowed by the mode"),
    rule: _("Allowed by a rule"),
    earlier_yes: _("Allowed by an earlier yes"),
  };
  const allowed = permissions[entry.decided_by ?? ""] ?? _("Allowed");
  if (outcome?.status === "error") return ["failed", `${allowed} · ${_("Failed")}`];
  if (!outcome && run.status === "running") return ["running", `${allowed} · ${_("Running")}`];
  return ["done", allowed];
}

/**
 * A question that is no longer open, with who answered what. The open one has a card instead.
 * @param {{step: Step, run: Run, isAboutCall?: boolean}} props
 */
export function Asked({ step: { entry, outcome }, run, isAboutCall = false }) {
  if (entry.id === run.question?.id) return null;
  const isTitled = !(isAboutCall && entry.kind === "approval");
  return html`
    <div class="asked">
      ${isTitled && html`<p class="text">${entry.title}</p>`}
      ${entry.kind === "plan" && html`<div class="plan"><${Markdown} text=${entry.detail ?? ""} /></div>`}
      ${outcome ? html`<${Answered} answer=${outcome} kind=${entry.kind} />` : html`<p class="muted">${_("Not answered")}</p>`}
    </div>`;
}

/** @param {{answer: Entry, kind?: string}} props */
function Answered({ answer, kind }) {
  const meaning = answer.option ?? answer.meaning ?? answer.text;
  const decision = kind === "choice" ? null : meaning.match(/^(yes|always|no|cancel)(?:: (.*))?$/s);
  /** @type {Record<string, string>} */
  const names = { yes: _("Yes"), always: _("Yes for this run"), no: _("No"), cancel: _("Cancel") };
  const chosen = decision ? names[decision[1]] : meaning.replaceAll("\n", ", ");
  const words = decision?.[2] ?? answer.words;
  const time = answer.answered ?? answer.time;
  return html`
    <p class="answered">
      ${answer.by ? _("{who} answered:", { who: whoIs(answer.by) }) : _("Answered:")}${" "}
      <strong>${chosen}</strong>${words && html` <q>${words}</q>`}${" "}
      <time datetime=${time}>${timeOfDay(time)}</time>
    </p>
    ${
      answer.arguments &&
      html`
      <p class="muted">${_("With these changes:")}</p>
      <${Data} value=${answer.arguments} exact />`
    }`;
}

/** The server's own token has no name, so its answers are recorded under their route. @param {string} by */
function whoIs(by) {
  return by === "http" ? _("The server's owner") : by;
}

/** @param {{tasks?: Json}} props */
function Tasks({ tasks }) {
  if (!Array.isArray(tasks)) return null;
  /** @type {Record<string, string>} */
  const states = { completed: _("Finished"), in_progress: _("Running"), pending: _("Queued") };
  const items = /** @type {Fields[]} */ (tasks).map((task) => {
    const state = String(task?.status);
    const mark = html`<span class="mark" role="img" aria-label=${states[state] ?? state} />`;
    return html`<li data-state=${state}>${mark}${String(task?.content)}</li>`;
  });
  return html`<ul class="tasks">${items}</ul>`;
}
