/** The report: what has happened, what it cost, and what went wrong. */

import { count, isoDate, money, speltOut } from "../lib/format.js";
import { useLive } from "../lib/hooks.js";
import { html } from "../lib/html.js";
import { _ } from "../lib/i18n.js";
import { linkTo, linkToRun, useScrollMemory } from "../lib/route.js";
import { Chart } from "../parts/chart.js";
import { Ago, Facts, Pending, Some, Status, Title, Warnings } from "../parts/widgets.js";
import { RunRow } from "./runs.js";

const ROWS_AT_FIRST = 5;

/** @param {{query: URLSearchParams}} props */
export function OverviewScreen({ query }) {
  const periods = {
    2: _("Since yesterday"),
    7: _("{count} days", { count: 7 }),
    30: _("{count} days", { count: 30 }),
  };
  const asked = query.get("days") ?? "";
  const length = Object.hasOwn(periods, asked) ? asked : "7";
  const days = lastDays(Number(length));
  /** @type {import("../lib/hooks.js").Loaded<ProjectReport>} */
  const report = useLive(`report?since=${days[0]}`);
  useScrollMemory(report.data !== undefined);
  const tabs = Object.entries(periods).map(
    ([days, name]) =>
      html`<a href=${linkTo("overview", { days })} aria-current=${days === length && "page"}>${name}</a>`,
  );
  return html`
    <${Title}>${_("Overview")}<//>
    <nav class="tabs" aria-label=${_("Period")}>${tabs}</nav>
    <${Pending} of=${report} />
    ${report.data && html`<${Report} report=${report.data} days=${days} />`}`;
}

/** @param {number} length */
function lastDays(length) {
  return Array.from({ length }, (_unused, index) => {
    const date = new Date();
    date.setDate(date.getDate() - (length - 1 - index));
    return isoDate(date);
  });
}

/** @param {{report: ProjectReport, days: string[]}} props */
function Report({ report, days }) {
  const since = days[0];
  const runs = Object.values(report.runs).reduce((sum, number) => sum + number, 0);
  // The server's day may be ahead of the browser's.
  const allDays = [...new Set([...days, ...Object.keys(report.by_day_and_agent)])].sort();
  const statuses = Object.entries(report.runs).map(
    ([status, number]) => html`
      <a href=${linkTo("runs", { status, since })}><${Status} status=${status} /> ${count(number)}</a>`,
  );
  return html`
    <${Warnings} texts=${[...report.missing, ...report.warnings]} />
    <div class="tiles">
      <a class="card" href=${linkTo("inbox")}><b>${count(report.waiting.length)}</b>${_("Waiting")}</a>
      <a class="card" href=${linkTo("runs", { since })}><b>${count(runs)}</b>${_("Runs")}</a>
      <div class="card"><b>${money(report.cost_usd)}</b>${_("Spent")}</div>
    </div>
    <p class="statuses">${statuses}</p>
    <section class="card">
      <h2>${_("Spending")}</h2>
      <${Chart} report=${report} days=${allDays} />
      ${report.budgets.map((budget) => html`<${Budget} budget=${budget} />`)}
    </section>
    ${section(_("Failures"), report.failures, (run) => html`<${RunRow} run=${run} />`)}
    ${section(
      _("Refused calls"),
      report.denials,
      (denial) => html`
      <a class="row" href=${linkToRun(denial.run)}>
        <strong>${speltOut(denial.tool)}</strong>
        <${Facts}>${denial.agent}<${Ago} time=${denial.time} /><//>
        <p class="clamped muted">${speltOut(denial.reason)}</p>
      </a>`,
    )}
    ${section(
      _("Changed files"),
      report.changed_files,
      (file) => html`
      <a class="row" href=${linkToRun(file.run)}>
        <code>${speltOut(file.path)}</code><${Facts}>${file.agent}<//>
      </a>`,
    )}
    ${section(
      _("Notifications that have not arrived"),
      report.undelivered,
      (message) => html`
      <div class="row">
        <strong>${message.title}</strong><${Facts}>${message.destination}${message.error}<//>
      </div>`,
    )}`;
}

/** @param {{budget: ProjectReport["budgets"][0]}} props */
function Budget({ budget: { agent, limit_usd: limit, spent_usd: spent } }) {
  const values = { name: agent ?? _("All agents"), spent: money(spent), limit: money(limit) };
  return html`
    <label class="field budget-use">
      ${_("{name}, today: {spent} of {limit}", values)}
      <meter max=${limit} low=${0.8 * limit} high=${0.99 * limit} optimum="0" value=${spent} />
    </label>`;
}

/** @template T @param {string} title @param {T[]} items @param {(item: T) => unknown} draw */
function section(title, items, draw) {
  if (!items.length) return null;
  return html`
    <section>
      <h2>${title} <small>${count(items.length)}</small></h2>
      <${Some} class="rows" items=${items} step=${ROWS_AT_FIRST} draw=${draw} />
    </section>`;
}
