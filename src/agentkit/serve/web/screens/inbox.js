/** The open questions, oldest first. A card keeps its place once closed, so that none moves. */

import { useMemo, useRef, useState } from "preact/hooks";
import { speltOut } from "../lib/format.js";
import { html } from "../lib/html.js";
import { _ } from "../lib/i18n.js";
import { linkTo, linkToRun, useScrollMemory } from "../lib/route.js";
import { firstWords, Markdown } from "../parts/markdown.js";
import { QuestionCard } from "../parts/question.js";
import { Fold, MoreButton, Pending, Title, Warnings } from "../parts/widgets.js";

const CARDS_AT_FIRST = 20;

/** How many questions the address asks for. @param {URLSearchParams} query */
export function inboxLimit(query) {
  return Number.parseInt(query.get("show") ?? "", 10) || CARDS_AT_FIRST;
}

/** @param {{inbox: import("../lib/hooks.js").Loaded<Inbox>, query: URLSearchParams}} props */
export function InboxScreen({ inbox, query }) {
  const cards = useRef(/** @type {Map<string, WaitingRun>} */ (new Map()));
  const latest = useRef(inbox); // It stays while a longer list loads.
  const [, setCleared] = useState(0);
  if (inbox.data) latest.current = inbox;
  const { data, askedAt } = latest.current;
  useScrollMemory(data !== undefined);

  const open = new Set(data?.runs.map((run) => run.question.id));
  for (const run of data?.runs ?? []) cards.current.set(run.question.id, run);
  const closed = [...cards.current.keys()].filter((id) => !open.has(id));
  const more = data ? data.total - data.runs.length : 0;

  function clear() {
    for (const id of closed) cards.current.delete(id);
    setCleared(Date.now());
  }

  function showMore() {
    history.replaceState(
      { scroll: scrollY },
      "",
      linkTo("inbox", { show: inboxLimit(query) + 100 }),
    );
    dispatchEvent(new HashChangeEvent("hashchange"));
  }

  const drawn = [...cards.current].map(
    ([id, run]) => html`
      <${QuestionCard} key=${id} run=${run} isOpen=${open.has(id)} listedAt=${askedAt}>
        <${Lead} run=${run} />
      <//>`,
  );
  return html`
    <${Title}>${_("Inbox")}<//>
    ${drawn}
    ${data?.total === 0 && html`<p class="empty">${_("Nothing is waiting for you.")}</p>`}
    <div class="buttons pages">
      ${more > 0 && html`<${MoreButton} count=${more} onClick=${showMore} />`}
      ${closed.length > 0 && html`<button type="button" class="quiet" onClick=${clear}>${_("Clear the closed ones")}</button>`}
    </div>
    <${Warnings} texts=${data?.missing} />
    <${Pending} of=${{ data, error: inbox.error }} />`;
}

/** What led to a question. @param {{run: WaitingRun}} props */
function Lead({ run }) {
  const { prompt, calls, reply } = run.lead;
  const opening = useMemo(() => firstWords(reply), [reply]);
  const isCut = prompt.trim() !== run.title || reply !== opening || reply.length > 80;
  return html`
    <div class="lead">
      <a href=${linkToRun(run.run)}>${run.title || run.run}</a>
      ${reply && html`<p class="clamped" dir="auto">${opening}</p>`}
      ${
        (isCut || calls.length > 0) &&
        html`
        <${Fold} summary=${_("What led to it")}>
          <p class="prompt text" dir="auto">${prompt}</p>
          <ul>${calls.map((label) => html`<li>${speltOut(label)}</li>`)}</ul>
          <${Markdown} text=${reply} />
        <//>`
      }
    </div>`;
}
