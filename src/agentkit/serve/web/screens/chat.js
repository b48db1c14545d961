/** Starting a run. */

import { useRef, useState } from "preact/hooks";
import { get, path, post } from "../lib/api.js";
import { useCan, useDraft, useLive, useLoaded, withValue } from "../lib/hooks.js";
import { html } from "../lib/html.js";
import { _ } from "../lib/i18n.js";
import { linkToRun } from "../lib/route.js";
import { Composer } from "../parts/composer.js";
import { commonCommands, SettingsFields } from "../parts/settings.js";
import { Pending, Problem, Title } from "../parts/widgets.js";

export function ChatScreen() {
  /** @type {import("../lib/hooks.js").Loaded<Agent[]>} */
  const agents = useLive("agents");
  const canRun = useCan("run") && agents.data?.length !== 0;
  return html`
    <${Title}>${_("New chat")}<//>
    ${!agents.data && html`<${Pending} of=${agents} />`}
    ${!canRun && html`<p class="empty">${_("This token may not start runs.")}</p>`}
    ${canRun && agents.data && html`<${NewRun} agents=${agents.data} />`}`;
}

/** @param {{agents: Agent[]}} props */
function NewRun({ agents }) {
  const [picked, pick] = useDraft("agent");
  const agent = agents.find(({ name }) => name === picked) ?? agents[0];
  /** @type {import("../lib/hooks.js").Loaded<AgentDetail>} */
  const detail = useLoaded(agent.name, () => get(path`agents/${agent.name}`), 0);
  // `/plan MESSAGE` sets the mode and sends at once, before any new state would be seen.
  const chosen = useRef(/** @type {{mode?: string, model?: string}} */ ({}));
  const [, redraw] = useState({});

  const usual = detail.data?.settings ?? { mode: "plan", model: "" };
  /** @type {import("../parts/settings.js").Settings} */
  const settings = {
    ...usual,
    ...chosen.current,
    loosest: usual.mode,
    change(news) {
      chosen.current = { ...chosen.current, ...news };
      redraw({});
    },
  };

  /** @param {string} name */
  function pickAgent(name) {
    chosen.current = {};
    pick(name);
  }

  /** @param {Message} message */
  async function start(message) {
    const { run } = await post("runs", { ...message, agent: agent.name, settings: chosen.current });
    location.assign(linkToRun(run));
  }

  return html`
    <div class="card">
      <div class="field">
        <label>
          ${_("Agent")}
          <select value=${agent.name} onChange=${withValue(pickAgent)}>
            ${agents.map(({ name }) => html`<option value=${name}>${name}</option>`)}
          </select>
        </label>
        <small>${agent.description}</small>
      </div>
      <${Problem} text=${detail.error} />
      ${!detail.error && html`<${SettingsFields} settings=${settings} disabled=${!detail.data} />`}
    </div>
    <${Composer} draftKey="new" commands=${commonCommands(settings)}
      agentCommands=${detail.data?.commands ?? {}} onSend=${start} />`;
}
