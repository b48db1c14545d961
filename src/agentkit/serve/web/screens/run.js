/** One run: its timeline as it grows, its question, its files, and the next message. */

import { useContext, useEffect, useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import { get, path, post } from "../lib/api.js";
import { modeNames, money } from "../lib/format.js";
import { Project, useAction, useCan, useLoaded } from "../lib/hooks.js";
import { html } from "../lib/html.js";
import { _ } from "../lib/i18n.js";
import { linkToRun } from "../lib/route.js";
import { stepsOf } from "../lib/steps.js";
import { Composer } from "../parts/composer.js";
import { RunFiles } from "../parts/files.js";
import { LiveReply } from "../parts/live_reply.js";
import { QuestionCard } from "../parts/question.js";
import { runCommands } from "../parts/run_commands.js";
import { commonCommands, SettingsFields } from "../parts/settings.js";
import { Timeline } from "../parts/timeline.js";
import { Facts, Fold, Pending, Problem, Status, Title } from "../parts/widgets.js";

const NEAR_THE_END_PX = 80;

/** @typedef {{run: RunDetail, entries: Entry[]}} Story */

/** @param {{id: string}} props */
export function RunScreen({ id }) {
  const load = useMemo(() => storyLoader(id), [id]);
  const story = useLoaded(id, load, useContext(Project).change);
  if (!story.data) return html`<${Title}>${_("Run")}<//><${Pending} of=${story} />`;
  return html`<${RunView} ...${story.data} ...${story} />`;
}

/** A function that gets the run, and as much of its transcript as is new. @param {string} id */
function storyLoader(id) {
  /** @type {Entry[]} */
  let entries = [];
  let after = 0;
  return async () => {
    /** @type {RunDetail} */
    const run = await get(path`runs/${id}`);
    id = run.run; // `last` must not come to mean another.
    for (;;) {
      const batch = await get(path`runs/${id}/transcript?after=${after}`);
      if (!batch.entries.length) return { run, entries };
      entries = entries.concat(batch.entries);
      after = batch.after;
    }
  };
}

/** @param {Story & import("../lib/hooks.js").Loaded<Story>} props */
function RunView({ run, entries, error, askedAt, reload }) {
  /** @type {import("../lib/hooks.js").Loaded<AgentDetail>} */
  const { data: agent } = useLoaded(run.agent, () => get(path`agents/${run.agent}`), 0);
  const steps = useMemo(() => stepsOf(entries), [entries]);
  const canRun = useCan("run");
  const view = useFollowingTheEnd(run);
  const isAsking = run.question !== null && !run.is_answered;

  useLayoutEffect(() => {
    const card = document.getElementById(run.question?.id ?? "");
    card?.scrollIntoView();
    // Someone who is typing must not have their keys go to a question.
    if (!document.activeElement?.matches("textarea, input, select"))
      card?.focus({ preventScroll: true });
  }, [run.question?.id]);

  return html`
    <div ref=${view}>
      <${Bar} run=${run} isAsking=${isAsking} />
      <${Facts}>
        ${run.agent}${modeNames()[run.mode ?? ""]}${run.model}${run.owner}<code>${run.run}</code>
        ${run.forked_from && html`<a href=${linkToRun(run.forked_from)}>${_("a fork of another run")}</a>`}
      <//>
      <${Timeline} steps=${steps} run=${run} />
      <${LiveReply} run=${run} entries=${entries} reload=${reload} />
      ${run.question && html`<${QuestionCard} key=${run.question.id} run=${run} isOpen=${isAsking} listedAt=${askedAt} />`}
      ${canRun && run.is_answered && run.status !== "running" && html`<${CarryOn} run=${run} />`}
      <${RunFiles} run=${run} steps=${steps} project=${agent?.settings.project} version=${entries.length} reload=${reload} />
      ${canRun && html`<${NextMessage} run=${run} entries=${entries} agent=${agent} reload=${reload} />`}
      <${Problem} text=${error} />
    </div>`;
}

/** The status, the cost and Stop, which stay in view. @param {{run: RunDetail, isAsking: boolean}} props */
function Bar({ run, isAsking }) {
  const stopping = useAction();
  const canStop = useCan("run") && run.status === "running";
  const stop = () => stopping.run(() => post(path`runs/${run.run}/interrupt`));
  // biome-ignore lint/correctness/useExhaustiveDependencies: an error goes with its cause.
  useEffect(stopping.clear, [run.status]);
  return html`
    <div class="bar">
      <${Title}>${run.title || run.run}<//>
      <span role="status"><${Status} status=${isAsking ? "parked" : run.status} /></span>
      <span class="cost">${money(run.usage.cost_usd)}</span>
      ${canStop && html`<button type="button" class="stop" onClick=${stop}>${_("Stop")}</button>`}
      <${Problem} text=${stopping.error} />
    </div>`;
}

/** For a run that was answered by a route that does not resume it. @param {{run: RunDetail}} props */
function CarryOn({ run }) {
  const resuming = useAction();
  const resume = () => resuming.run(() => post(path`runs/${run.run}/resume`));
  return html`
    <div class="buttons"><button type="button" onClick=${resume}>${_("Carry on with that answer")}</button></div>
    <${Problem} text=${resuming.error} />`;
}

/** @param {Story & {agent?: AgentDetail, reload(): void}} props */
function NextMessage({ run, entries, agent, reload }) {
  const [wantsFork, setWantsFork] = useState(false);
  const switching = useAction();
  const fork = wantsFork || run.owner !== null; // Only its owner can go on with a job's run.
  const forkSettings = useRef({});

  /** @type {import("../parts/settings.js").Settings} */
  const settings = {
    mode: run.mode ?? "",
    model: run.model ?? "",
    loosest: agent?.settings.mode ?? "plan",
    models: run.live?.models,
    change: (news) => post(path`runs/${run.run}`, news, "PATCH").finally(reload),
  };
  if (fork) {
    Object.assign(settings, forkSettings.current);
    settings.change = (news) => Object.assign(forkSettings.current, news);
  }
  const byField = {
    ...settings,
    change: (/** @type {object} */ news) => switching.run(() => settings.change(news)),
  };

  /** @param {Message} message */
  async function send(message) {
    if (fork) {
      const body = { ...message, fork, settings: forkSettings.current };
      location.assign(linkToRun((await post(path`runs/${run.run}/messages`, body)).run));
      return;
    }
    // A run that has parked meanwhile would take the message, and not use it.
    const blocker = blockerOf(await get(path`runs/${run.run}`));
    if (blocker) throw new Error(blocker);
    await post(path`runs/${run.run}/messages`, message);
  }

  return html`
    <${Composer} draftKey=${run.run} commands=${{ ...commonCommands(settings), ...runCommands(run, entries) }}
      agentCommands=${agent?.commands ?? {}} blocker=${fork ? "" : blockerOf(run)} onSend=${send}>
      <label class="tick">
        <input type="checkbox" checked=${fork} disabled=${run.owner !== null} onChange=${() => setWantsFork(!fork)} />
        ${_("In a fork")}
      </label>
    <//>
    <${Fold} summary=${_("Mode and model")}>
      <${SettingsFields} settings=${byField} />
      <${Problem} text=${switching.error} />
    <//>`;
}

/** Why the run takes no message just now. @param {Run} run */
function blockerOf(run) {
  if (run.question && !run.is_answered)
    return _("Answer the question first. Your message is kept.");
  if (run.status === "running") return _("The agent is still at work. Your message is kept.");
  if (run.question) return _("Carry on with the answer first. Your message is kept.");
  return "";
}

/**
 * Keep the end of a growing run in view, until the person scrolls up or a question comes.
 * @param {Run} run
 */
function useFollowingTheEnd(run) {
  const view = useRef(/** @type {HTMLElement | null} */ (null));
  const hasQuestion = run.question !== null;
  useLayoutEffect(() => {
    if (hasQuestion || !view.current) return;
    const page = document.documentElement;
    let isFollowing = true;
    let lastTop = scrollY;
    const onScroll = () => {
      const isNearEnd = page.scrollHeight - innerHeight - scrollY < NEAR_THE_END_PX;
      isFollowing = isNearEnd || (isFollowing && scrollY >= lastTop);
      lastTop = scrollY;
    };
    const onClick = (/** @type {Event} */ event) => {
      if (/** @type {Element} */ (event.target).closest("summary")) isFollowing = false;
    };
    const growth = new ResizeObserver(() => {
      const isPickingCommand = document.querySelector(".suggestions") !== null;
      if (isFollowing && !isPickingCommand) scrollTo(0, page.scrollHeight);
    });
    growth.observe(view.current);
    addEventListener("scroll", onScroll);
    addEventListener("click", onClick);
    return () => {
      growth.disconnect();
      removeEventListener("scroll", onScroll);
      removeEventListener("click", onClick);
    };
  }, [hasQuestion]);
  return view;
}
