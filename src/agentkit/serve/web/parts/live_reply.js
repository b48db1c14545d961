/** The reply that is arriving, until the transcript has it. */

import { useEffect, useState } from "preact/hooks";
import { follow, path } from "../lib/api.js";
import { html } from "../lib/html.js";
import { Markdown } from "./markdown.js";

const REDRAW_MS = 60;
const ENDS_A_REPLY = ["start", "tool_call", "result"];

/**
 * Follows the run's events. Any but text means that the transcript has grown, and calls `reload`.
 * @param {{run: RunDetail, entries: Entry[], reload(): void}} props
 */
export function LiveReply({ run, entries, reload }) {
  const [live, setLive] = useState({ text: "", progress: "" });

  // biome-ignore lint/correctness/useExhaustiveDependencies: only the first `after` counts.
  useEffect(() => {
    let text = "";
    let progress = "";
    let hasEnded = false;
    let timer = 0;
    const redraw = () => {
      timer = 0;
      setLive({ text, progress });
    };
    /** @param {Entry} event */
    function onEvent(event) {
      progress = event.level === "progress" ? event.text : "";
      if (event.type === "text" && !event.subagent) {
        text = hasEnded ? event.text : text + event.text;
        hasEnded = false;
      } else if (event.type !== "text" && !progress) {
        hasEnded ||= ENDS_A_REPLY.includes(event.type);
        if (event.type === "start") text = "";
        reload();
      }
      if (!timer) timer = setTimeout(redraw, REDRAW_MS);
    }
    return follow(path`runs/${run.run}/events`, { after: run.after, onEvent });
  }, [run.run, reload]);

  // A killed run's last words are in no transcript, and stay.
  const text = run.status === "done" ? "" : unrecorded(live.text, entries);
  const isAtWork = run.status === "running" && !run.question;
  return html`
    ${text && html`<${Markdown} text=${text} />`}
    ${isAtWork && html`<p class="working"><span class="dots" />${live.progress}</p>`}`;
}

/** The part of the text that the transcript lacks. The two arrive in either order. @param {string} text @param {Entry[]} entries */
function unrecorded(text, entries) {
  const last = entries.findLast(
    (entry) => entry.type === "prompt" || (entry.type === "reply" && !entry.subagent),
  );
  if (last?.type !== "reply") return text;
  if (last.text.startsWith(text) || text.endsWith(last.text)) return "";
  return last === entries.at(-1) && text.startsWith(last.text)
    ? text.slice(last.text.length)
    : text;
}
