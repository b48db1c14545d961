/** A question's card. Its buttons stay where they are whatever becomes of the answer. */

import { useEffect, useRef, useState } from "preact/hooks";
import { ApiError, path, post } from "../lib/api.js";
import { dateAndTime, fromNow, speltOut } from "../lib/format.js";
import {
  instead,
  sendOnEnter,
  useAction,
  useCan,
  useDraft,
  useNow,
  withValue,
} from "../lib/hooks.js";
import { html } from "../lib/html.js";
import { _ } from "../lib/i18n.js";
import { remember } from "../lib/storage.js";
import { ArgumentFields, changedArguments, changedFields, fieldsOf } from "./arguments.js";
import { Diff } from "./diff.js";
import { Markdown } from "./markdown.js";
import { Ago, Facts, Fold } from "./widgets.js";

// A card that has only just appeared cannot be what a click was aimed at.
const SETTLING_MS = 600;

/** @typedef {{words: string, ticked: number[], edits: Record<string, string>}} Form */
/** @type {Form} */
const EMPTY_FORM = { words: "", ticked: [], edits: {} };

/**
 * @param {object} props
 * @param {Run & {question: Question}} props.run
 * @param {boolean} props.isOpen Whether the server still lists the question.
 * @param {number} props.listedAt When it was last asked for that list.
 * @param {import("preact").ComponentChildren} [props.children] What led to the question.
 */
export function QuestionCard({ run, isOpen, listedAt, children }) {
  const { question } = run;
  const canAnswer = useCan("answer");
  const isSettled = useSettled();
  const now = useNow();
  const [draft, setDraft] = useDraft(question.id);
  /** @type {Form} */
  const form = draft ? JSON.parse(draft) : EMPTY_FORM;
  const change = (/** @type {Partial<Form>} */ news) => {
    sending.clear();
    setDraft(JSON.stringify({ ...form, ...news }));
  };
  const sending = useAction();
  const [ending, setEnding] = useState({ text: "", isTaken: false, at: 0 });
  const statusLine = useRef(/** @type {HTMLElement | null} */ (null));
  const fields = fieldsOf(question);
  const options = question.options.map((option) => optionText(question, option));

  useEffect(() => {
    if (sending.error) statusLine.current?.scrollIntoView({ block: "nearest" });
  }, [sending.error]);

  /** @param {number[]} picked */
  function answer(picked) {
    sending.run(async () => {
      if (!picked.length && !form.words.trim())
        throw new Error(_("Pick an option, or type an answer."));
      const changes = picked[0] === 2 ? {} : changedArguments(fields, form.edits); // 2 is a no.
      const body = { question: question.id, picked, words: form.words, arguments: changes };
      statusLine.current?.focus({ preventScroll: true }); // The button is about to be disabled.
      try {
        await post(path`runs/${run.run}/answer`, body);
      } catch (error) {
        if (!(error instanceof ApiError)) throw error;
        // Unlike the error itself, this stays once the server is back.
        if (error.status === 0)
          throw new Error(_("The server did not confirm that. Answer again."));
        if (error.code !== "stale_question") throw error;
        setEnding({ text: error.message, isTaken: false, at: performance.now() });
        return;
      }
      const said = [...picked.map((number) => options[number - 1]), form.words.trim()];
      const text = _("Taken: {answer}", { answer: said.filter(Boolean).join(", ") });
      setEnding({ text, isTaken: true, at: performance.now() });
      remember(`draft:${question.id}`, "");
    });
  }

  // A run that could not use an answer opens its question again.
  const hasEnded = ending.text !== "" && !(isOpen && listedAt > ending.at);
  const isClosed = hasEnded || !isOpen;
  const changed = changedFields(fields, form.edits).map((field) => field.name);
  let status = changed.length ? _("A yes changes: {names}", { names: changed.join(", ") }) : "";
  if (!canAnswer) status = _("This token may not answer.");
  if (sending.error) status = sending.error;
  if (!isOpen) status = _("This question is no longer open.");
  if (hasEnded) status = ending.text;
  else if (sending.isBusy) status = _("Sending…");
  const isTaken = hasEnded && ending.isTaken;
  const tone = isTaken ? "good" : (sending.error || hasEnded) && "bad";

  return html`
    <article class="card question ${isClosed && !sending.isBusy ? "closed" : ""}" id=${question.id} tabindex="-1"
      aria-labelledby="${question.id}-title">
      <h2 id="${question.id}-title">${titleOf(question)}</h2>
      <${Facts}>
        ${question.subagent ? `${run.agent} › ${question.subagent}` : run.agent}
        <${Ago} time=${question.asked ?? run.updated} />
        ${
          question.expires &&
          html`
          <time class="expiry" datetime=${question.expires} title=${dateAndTime(question.expires)}>
            ${_("expires {when}", { when: fromNow(question.expires, now) })}
          </time>`
        }
      <//>
      ${children}
      <${Detail} question=${question} />
      <form onSubmit=${instead(() => question.kind === "choice" && answer(form.ticked))}>
        <fieldset disabled=${isClosed || sending.isBusy || !canAnswer}>
          ${
            fields.length > 0 &&
            html`
            <${Fold} summary=${_("Change the arguments")} startsOpen=${changed.length > 0}>
              <${ArgumentFields} fields=${fields} edits=${form.edits}
                onChange=${(/** @type {Form["edits"]} */ edits) => change({ edits })} />
              <small>${_("The call above is shown without your changes.")}</small>
            <//>`
          }
          <${question.kind === "choice" ? Choice : Consent} question=${question} options=${options}
            form=${form} change=${change} answer=${answer} isSettled=${isSettled} />
        </fieldset>
      </form>
      <p class="outcome ${tone || ""}" role="status" tabindex="-1" ref=${statusLine}>${status}</p>
    </article>`;
}

/**
 * @typedef {object} Controls
 * @property {Question} question
 * @property {string[]} options
 * @property {Form} form
 * @property {(news: Partial<Form>) => void} change
 * @property {(picked: number[]) => void} answer
 * @property {boolean} isSettled
 */

/** Only a button answers: Enter in the note could be meant as a yes or as a no. @param {Controls} props */
function Consent({ options, form, change, answer, isSettled }) {
  const buttons = options.map(
    (option, index) => html`
      <button type="button" class=${index === 0 ? "primary" : ""} disabled=${!isSettled}
        onClick=${() => answer([index + 1])}>${option}</button>`,
  );
  return html`
    <label class="field">
      ${_("A note or a reason, if you like")}
      <textarea rows="1" value=${form.words} onInput=${withValue((words) => change({ words }))} />
    </label>
    <div class="buttons">${buttons}</div>`;
}

/** @param {Controls} props */
function Choice({ question, options, form, change, answer, isSettled }) {
  const choices = options.map((option, index) => {
    const number = index + 1;
    if (!question.multiple) {
      return html`<button type="button" disabled=${!isSettled} onClick=${() => answer([number])}>${option}</button>`;
    }
    const isTicked = form.ticked.includes(number);
    const others = form.ticked.filter((ticked) => ticked !== number);
    const ticked = isTicked ? others : [...others, number].sort((a, b) => a - b);
    return html`
      <label class="tick">
        <input type="checkbox" checked=${isTicked} onChange=${() => change({ ticked })} />${option}
      </label>`;
  });
  return html`
    <div class=${question.multiple ? "ticks" : "buttons"}>${choices}</div>
    <label class="field">
      ${_("Your own answer")}
      <textarea rows="1" value=${form.words} onKeyDown=${sendOnEnter}
        onInput=${withValue((words) => change({ words }))} />
    </label>
    <div class="buttons"><button class="primary" disabled=${!isSettled}>${_("Answer")}</button></div>`;
}

/** What is asked about. Only a plan is markdown, in which an argument could hide. @param {{question: Question}} props */
function Detail({ question: { kind, detail, tool } }) {
  if (!detail) return null;
  if (kind === "plan") return html`<div class="plan"><${Markdown} text=${detail} /></div>`;
  // No line of an argument begins so, since the host indents them.
  const diffStart = tool === "Write" || tool === "Edit" ? detail.search(/^@@ /m) : -1;
  if (diffStart < 0) return html`<pre class="detail">${speltOut(detail)}</pre>`;
  return html`
    <pre class="detail">${speltOut(detail.slice(0, diffStart).trimEnd())}</pre>
    <${Diff} diff=${detail.slice(diffStart)} />`;
}

/** A question is in its run's language. The host's own English words are put into the page's. @param {Question} question */
function titleOf({ title, tool, kind }) {
  if (title === `Allow ${tool}?`) return _("Allow {tool}?", { tool: speltOut(tool ?? "") });
  if (kind === "plan" && title === "Run this plan?") return _("Run this plan?");
  return kind === "choice" ? title : speltOut(title);
}

/** @param {Question} question @param {string} option */
function optionText(question, option) {
  if (question.kind === "choice") return option;
  const translations = new Map([
    ["Yes", _("Yes")],
    ["No", _("No")],
    ["Yes for this run", _("Yes for this run")],
    ["Run it", _("Run it")],
    ["Keep planning", _("Keep planning")],
    ["Cancel", _("Cancel")],
  ]);
  return translations.get(option) ?? speltOut(option);
}

function useSettled() {
  const [isSettled, setSettled] = useState(false);
  useEffect(() => {
    const timer = setTimeout(() => setSettled(true), SETTLING_MS);
    return () => clearTimeout(timer);
  }, []);
  return isSettled;
}
