/** The slash commands that need a run. */

import { path, post } from "../lib/api.js";
import { count, money } from "../lib/format.js";
import { _ } from "../lib/i18n.js";

/** @param {RunDetail} run @param {Entry[]} entries @returns {Record<string, Command>} */
export function runCommands(run, entries) {
  return {
    usage: { help: _("Show tokens, cost and context"), run: () => usageOf(run) },
    mcp: { help: _("Show the MCP servers"), run: () => serversOf(run) },
    compact: {
      help: _("Summarise the conversation, to free context"),
      async run() {
        await post(path`runs/${run.run}/compact`);
        return _("The conversation will be summarised.");
      },
    },
    undo: {
      help: _("Restore the files of the latest change"),
      async run() {
        const { restored } = await post(path`runs/${run.run}/undo`);
        return restored.length ? "" : _("There is nothing to undo.");
      },
    },
    copy: {
      help: _("Copy the latest answer"),
      async run() {
        const reply = entries.findLast((entry) => entry.type === "reply" && !entry.subagent);
        if (!reply) throw new Error(_("There is nothing to copy."));
        if (!navigator.clipboard) throw new Error(_("Browsers allow that only over https."));
        await navigator.clipboard.writeText(reply.text);
        return _("Sent to the clipboard.");
      },
    },
  };
}

/** @param {RunDetail} run */
function usageOf({ usage, live }) {
  const sizes = [live?.context_tokens, live?.context_window].flatMap((size) =>
    size ? count(size) : [],
  );
  return _("Cost: {cost}\nTokens: {sent} in, {received} out\nContext: {context}", {
    cost: money(usage.cost_usd),
    sent: count(usage.input_tokens),
    received: count(usage.output_tokens),
    context: sizes.join(" / ") || "?",
  });
}

/** @param {RunDetail} run */
function serversOf({ live }) {
  if (!live) return _("That is known only while this server has the run open.");
  const lines = Object.entries(live.mcp_servers).map(([name, isConnected]) =>
    isConnected ? _("{name}: connected", { name }) : _("{name}: connects when needed", { name }),
  );
  return lines.join("\n") || _("This agent has no MCP servers.");
}
