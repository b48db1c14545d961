/** The runs, newest first. */

import { money } from "../lib/format.js";
import { useLive } from "../lib/hooks.js";
import { html } from "../lib/html.js";
import { _ } from "../lib/i18n.js";
import { linkToRun, queryOf, useScrollMemory } from "../lib/route.js";
import { Filters, PAGE_SIZE, Pages, Tabs } from "../parts/lists.js";
import { Ago, Facts, Pending, Status, Title } from "../parts/widgets.js";

/** @param {{query: URLSearchParams}} props */
export function RunsScreen({ query }) {
  /** @type {import("../lib/hooks.js").Loaded<Run[]>} */
  const runs = useLive(`runs?${queryOf({ ...Object.fromEntries(query), limit: PAGE_SIZE + 1 })}`);
  const page = runs.data?.slice(0, PAGE_SIZE) ?? [];
  const hasMore = page.length < (runs.data?.length ?? 0);
  useScrollMemory(runs.data !== undefined);
  const nothing = String(query) ? _("No run matches.") : _("There are no runs yet.");
  return html`
    <${Title}>${_("Runs")}<//>
    <${Tabs} current="runs" />
    <${Filters} screen="runs" query=${query} />
    <${Pending} of=${runs} />
    ${runs.data?.length === 0 && html`<p class="empty">${nothing}</p>`}
    <ul class="rows">${page.map((run) => html`<li key=${run.run}><${RunRow} run=${run} /></li>`)}</ul>
    <${Pages} screen="runs" query=${query} last=${hasMore && page[PAGE_SIZE - 1].run} />`;
}

/** @param {{run: Run}} props */
export function RunRow({ run }) {
  const isAsking = run.question && !run.is_answered;
  return html`
    <a class="row" href=${linkToRun(run.run)}>
      <strong dir="auto">${run.title || run.run}</strong>
      <${Status} status=${isAsking ? "parked" : run.status} />
      <${Facts}>${run.agent}${run.forked_from && _("fork")}<${Ago} time=${run.updated} />${run.usage && money(run.usage.cost_usd)}<//>
      ${run.error && html`<p class="clamped muted">${run.error}</p>`}
    </a>`;
}
