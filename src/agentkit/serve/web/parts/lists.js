/** What the lists of runs and of jobs share: tabs, filters and pages, all kept in the address. */

import { useContext, useLayoutEffect, useRef } from "preact/hooks";
import { get } from "../lib/api.js";
import { statusNames } from "../lib/format.js";
import { Project, useLoaded } from "../lib/hooks.js";
import { html } from "../lib/html.js";
import { _ } from "../lib/i18n.js";
import { linkTo } from "../lib/route.js";
import { Options } from "./widgets.js";

export const PAGE_SIZE = 25;

/** @param {{current: string}} props */
export function Tabs({ current }) {
  if (!useContext(Project).me.has_jobs) return null;
  const tabs = { runs: _("Runs"), jobs: _("Jobs"), schedules: _("Schedules") };
  const links = Object.entries(tabs).map(
    ([screen, name]) =>
      html`<a href=${linkTo(screen)} aria-current=${screen === current && "page"}>${name}</a>`,
  );
  return html`<nav class="tabs" aria-label=${_("Lists")}>${links}</nav>`;
}

/** @param {{screen: "runs" | "jobs", query: URLSearchParams}} props */
export function Filters({ screen, query }) {
  /** @type {import("../lib/hooks.js").Loaded<Agent[]>} */
  const agents = useLoaded("agents", () => get("agents"), 0);
  const agentNames = [...(agents.data ?? []).map((agent) => agent.name), query.get("agent")];
  const { queued, ...statuses } = statusNames();
  const periods = { "24h": _("Last 24 hours"), "7d": _("Last 7 days"), "30d": _("Last 30 days") };

  /** @param {Event} event */
  function apply(event) {
    event.preventDefault();
    const form = /** @type {HTMLElement} */ (event.target).closest("form") ?? undefined;
    location.assign(linkTo(screen, Object.fromEntries(new FormData(form))));
  }

  /** @param {string} name @param {string} label @param {Record<string, string>} options */
  function select(name, label, options) {
    const value = query.get(name) ?? "";
    const all = { "": _("All"), ...(value && { [value]: value }), ...options };
    return html`
      <label class="field">
        ${label}<select name=${name} value=${value} onChange=${apply}><${Options} options=${all} /></select>
      </label>`;
  }

  const search = query.get("search") ?? "";
  return html`
    <form class="filters" role="search" onSubmit=${apply}>
      <div class="search">
        <${SearchBox} text=${search} />
        <button>${_("Search")}</button>
      </div>
      <div class="fields">
        ${select("agent", _("Agent"), Object.fromEntries(agentNames.filter(Boolean).map((name) => [name, name])))}
        ${select("status", _("Status"), screen === "jobs" ? { queued, ...statuses } : statuses)}
        ${screen === "runs" && select("since", _("Period"), periods)}
      </div>
    </form>`;
}

/** It keeps what is being typed, and follows the address when that changes. @param {{text: string}} props */
function SearchBox({ text }) {
  const box = useRef(/** @type {HTMLInputElement | null} */ (null));
  useLayoutEffect(() => {
    if (box.current) box.current.value = text;
  }, [text]);
  return html`<input ref=${box} type="search" name="search" aria-label=${_("Search")} />`;
}

/** `last` is the id of the page's last item, if more follow it. @param {{screen: string, query: URLSearchParams, last?: string}} props */
export function Pages({ screen, query, last }) {
  const page = (before = "") => linkTo(screen, { ...Object.fromEntries(query), before });
  return html`
    <div class="buttons pages">
      ${query.has("before") && html`<a class="button" href=${page()}>${_("Newest")}</a>`}
      ${last && html`<a class="button" href=${page(last)}>${_("Older")}</a>`}
    </div>`;
}
