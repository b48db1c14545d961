/** The jobs, and the schedules and triggers that start them. */

import { dateAndZonedTime, money } from "../lib/format.js";
import { useLive } from "../lib/hooks.js";
import { html } from "../lib/html.js";
import { _ } from "../lib/i18n.js";
import { linkToRun, queryOf, useScrollMemory } from "../lib/route.js";
import { Filters, PAGE_SIZE, Pages, Tabs } from "../parts/lists.js";
import { Ago, Facts, Pending, Status, Title, Warnings } from "../parts/widgets.js";

/** @param {{query: URLSearchParams}} props */
export function JobsScreen({ query }) {
  /** @type {import("../lib/hooks.js").Loaded<{jobs: Job[], warnings: string[]}>} */
  const listing = useLive(
    `jobs?${queryOf({ ...Object.fromEntries(query), limit: PAGE_SIZE + 1 })}`,
  );
  const jobs = listing.data?.jobs ?? [];
  const page = jobs.slice(0, PAGE_SIZE);
  useScrollMemory(listing.data !== undefined);
  return html`
    <${Title}>${_("Jobs")}<//>
    <${Tabs} current="jobs" />
    <${Filters} screen="jobs" query=${query} />
    <${Pending} of=${listing} />
    <${Warnings} texts=${listing.data?.warnings} />
    ${listing.data && !jobs.length && html`<p class="empty">${_("No jobs.")}</p>`}
    <ul class="rows">${page.map((job) => html`<li key=${job.id}><${JobRow} job=${job} /></li>`)}</ul>
    <${Pages} screen="jobs" query=${query} last=${jobs.length > page.length && page[PAGE_SIZE - 1].id} />`;
}

/** @param {{job: Job}} props */
function JobRow({ job }) {
  return html`
    <${job.run ? "a" : "div"} class="row" href=${job.run && linkToRun(job.run)}>
      <strong class="clamped" dir="auto">${job.prompt}</strong>
      <${Status} status=${job.status} />
      <${Facts}>${job.agent}${job.schedule}<${Ago} time=${job.created} />${money(job.cost_usd)}${job.id}<//>
      ${job.error && html`<p class="clamped muted">${job.error}</p>`}
    <//>`;
}

export function SchedulesScreen() {
  /** @type {import("../lib/hooks.js").Loaded<Schedule[]>} */
  const schedules = useLive("schedules");
  /** @type {import("../lib/hooks.js").Loaded<{warnings: string[]}>} */
  const jobs = useLive("jobs?limit=0");
  const rows = schedules.data?.map(
    (schedule) => html`
      <li class="row">
        <strong>${schedule.name}</strong>
        ${schedule.is_paused && html`<span class="badge">${_("Paused")}</span>`}
        <${Facts}>
          ${schedule.agent}<code>${schedule.when}</code>
          ${schedule.next && _("next: {time}", { time: dateAndZonedTime(schedule.next) })}
        <//>
        <p class="clamped" dir="auto">${schedule.prompt}</p>
        ${schedule.problem && html`<p class="notice warning">${schedule.problem}</p>`}
      </li>`,
  );
  return html`
    <${Title}>${_("Schedules")}<//>
    <${Tabs} current="schedules" />
    <${Pending} of=${schedules} />
    <${Warnings} texts=${jobs.data?.warnings} />
    ${rows?.length === 0 && html`<p class="empty">${_("No schedules. To add one: agentkit jobs schedule add")}</p>`}
    <ul class="rows">${rows}</ul>`;
}
