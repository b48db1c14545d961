/** The small pieces that screens share. */

import { useEffect, useRef, useState } from "preact/hooks";
import { dateAndTime, fromNow, statusNames } from "../lib/format.js";
import { useNow } from "../lib/hooks.js";
import { html } from "../lib/html.js";
import { _ } from "../lib/i18n.js";

/** @typedef {import("preact").ComponentChildren} Children */

/** A screen's heading. It takes the focus, so a screen reader says where it is. @param {{children: Children}} props */
export function Title({ children }) {
  const heading = useRef(/** @type {HTMLElement | null} */ (null));
  useEffect(() => {
    if (!document.activeElement?.closest("main")) heading.current?.focus({ preventScroll: true });
  }, []);
  return html`<h1 ref=${heading} tabindex="-1">${children}</h1>`;
}

/** An error, where its cause is. @param {{text?: string}} props */
export function Problem({ text }) {
  return text ? html`<p class="problem" role="alert">${text}</p>` : null;
}

/** @param {{texts?: string[]}} props */
export function Warnings({ texts = [] }) {
  return texts.map((text) => html`<p class="problem warning">${text}</p>`);
}

/** Stands for data until it comes. @param {{of: {data?: unknown, error?: string}}} props */
export function Pending({ of }) {
  if (of.error) return html`<${Problem} text=${of.error} />`;
  return of.data ? null : html`<p class="empty loading">${_("Loading…")}</p>`;
}

/** @param {{status: string}} props */
export function Status({ status }) {
  return html`<span class="badge ${status}">${statusNames()[status] ?? status}</span>`;
}

/** @param {{time: string}} props */
export function Ago({ time }) {
  const now = useNow();
  return html`<time datetime=${time} title=${dateAndTime(time)}>${fromNow(time, now)}</time>`;
}

/** Short facts on one line, with dots between. @param {{children: Children}} props */
export function Facts({ children }) {
  const facts = [children].flat().filter(Boolean);
  return html`<p class="facts">${facts.map((fact) => html`<span>${fact}</span>`)}</p>`;
}

/**
 * A fold whose content is drawn only once it has been opened.
 * @param {{summary: Children, startsOpen?: boolean, class?: string, children: Children}} props
 */
export function Fold({ summary, startsOpen = false, children, ...props }) {
  const [isOpen, setOpen] = useState(startsOpen);
  /** @param {Event} event */
  const onToggle = (event) => setOpen(/** @type {HTMLDetailsElement} */ (event.target).open);
  return html`
    <details class=${props.class} open=${isOpen} onToggle=${onToggle}>
      <summary>${summary}</summary>
      ${isOpen && children}
    </details>`;
}

/**
 * The first of many items, and a button that shows more.
 * @template T
 * @param {{items: T[], step: number, class?: string, draw(item: T): Children}} props
 */
export function Some({ items, step, draw, ...props }) {
  const [shown, setShown] = useState(step);
  const more = items.length - shown;
  return html`
    <ul class=${props.class}>${items.slice(0, shown).map((item) => html`<li>${draw(item)}</li>`)}</ul>
    ${more > 0 && html`<${MoreButton} count=${more} onClick=${() => setShown(shown * 5)} />`}`;
}

/** @param {{count: number, onClick(): void}} props */
export function MoreButton({ count, onClick }) {
  return html`
    <button type="button" class="quiet" onClick=${onClick}>
      ${_("Show more ({count} left)", { count })}
    </button>`;
}

/** @param {{options: Record<string, string>}} props */
export function Options({ options }) {
  return Object.entries(options).map(
    ([value, name]) => html`<option value=${value}>${name}</option>`,
  );
}
