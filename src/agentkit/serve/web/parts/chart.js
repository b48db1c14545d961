/** Spending by day and agent as stacked bars, under the line of the daily budget. */

import { money } from "../lib/format.js";
import { html } from "../lib/html.js";
import { _, locale } from "../lib/i18n.js";
import { Fold } from "./widgets.js";

const COLOURS = 6;
const MAX_LABELS = 4;
const MAX_TOTALS = 8;
const shortDate = new Intl.DateTimeFormat(locale, { month: "short", day: "numeric" });

/** `days` are dates such as 2026-03-01, in order. @param {{report: ProjectReport, days: string[]}} props */
export function Chart({ report, days }) {
  const agents = Object.keys(report.by_agent);
  const budget = report.budgets.find((one) => one.agent === null)?.limit_usd;
  const costOf = (/** @type {string} */ day, /** @type {string} */ agent) =>
    report.by_day_and_agent[day]?.[agent] ?? 0;
  const totalOf = (/** @type {string} */ day) =>
    agents.reduce((sum, agent) => sum + costOf(day, agent), 0);
  const highest = Math.max(...days.map(totalOf));
  const top = 1.15 * Math.max(highest, budget ?? 0) || 1;
  const share = (/** @type {number} */ cost) => `${(100 * cost) / top}%`;
  // The dearest agents have a colour each, and the rest share the last.
  const colourOf = (/** @type {number} */ index) => `series-${Math.min(index, COLOURS - 1)}`;
  const labelEvery = Math.ceil(days.length / MAX_LABELS);

  const columns = days.map((day, index) => {
    const isLabelled = (days.length - 1 - index) % labelEvery === 0;
    const total = totalOf(day);
    const showsTotal = total > 0 && (days.length <= MAX_TOTALS || total === highest);
    const bars = agents.map(
      (agent, number) => html`
        <span class=${colourOf(number)} style=${{ height: share(costOf(day, agent)) }}
          title="${dayName(day)}, ${agent}: ${money(costOf(day, agent))}" />`,
    );
    return html`
      <div class="column">
        ${bars}
        ${showsTotal && html`<b class="total ${budget && total > budget ? "over" : ""}">${money(total)}</b>`}
        ${isLabelled && html`<small>${dayName(day)}</small>`}
      </div>`;
  });
  const legend = agents.map(
    (agent, index) =>
      html`<li><span class="swatch ${colourOf(index)}" />${agent} ${money(report.by_agent[agent])}</li>`,
  );
  const rows = days.map(
    (day) => html`
      <tr>
        <th scope="row">${dayName(day)}</th>
        ${agents.map((agent) => html`<td class="right">${money(costOf(day, agent))}</td>`)}
        <td class="right">${money(totalOf(day))}</td>
      </tr>`,
  );
  return html`
    <div class="chart" role="img" aria-label=${_("Spending by day and agent. The table below has the numbers.")}>
      ${budget && html`<div class="budget" style=${{ bottom: share(budget) }} />`}
      ${columns}
    </div>
    <ul class="plain legend">
      ${legend}
      ${budget && html`<li><span class="swatch dashed" />${_("Daily budget")} ${money(budget)}</li>`}
    </ul>
    <${Fold} summary=${_("As a table")}>
      <div class="scrolls" tabindex="0">
        <table>
          <thead>
            <tr>
              <th>${_("Day")}</th>
              ${[...agents, _("Total")].map((name) => html`<th class="right">${name}</th>`)}
            </tr>
          </thead>
          <tbody>${rows}</tbody>
        </table>
      </div>
    <//>`;
}

/** @param {string} day */
function dayName(day) {
  return shortDate.format(new Date(`${day}T12:00`));
}
