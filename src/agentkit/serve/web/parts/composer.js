/** The message box, with attachments and slash commands. A draft goes only once it has been sent. */

import { useEffect, useRef, useState } from "preact/hooks";
import { instead, sendOnEnter, useAction, useDraft, withValue } from "../lib/hooks.js";
import { html } from "../lib/html.js";
import { _ } from "../lib/i18n.js";
import { Problem } from "./widgets.js";

// In base64 this still fits in the server's 32 MiB.
const MAX_ATTACHED_BYTES = 20 * 2 ** 20;

/**
 * @param {object} props
 * @param {string} props.draftKey
 * @param {Record<string, Command>} props.commands The page's own.
 * @param {Record<string, string>} props.agentCommands The help of each that the server runs.
 * @param {(message: Message) => Promise<void>} props.onSend
 * @param {string} [props.blocker] Why no message can be sent just now.
 * @param {import("preact").ComponentChildren} [props.children] More controls.
 */
export function Composer({ draftKey, commands, agentCommands, onSend, blocker, children }) {
  const [text, setText] = useDraft(draftKey);
  const [files, setFiles] = useState(/** @type {File[]} */ ([]));
  const [note, setNote] = useState("");
  const box = useRef(/** @type {HTMLTextAreaElement | null} */ (null));
  const sending = useAction();
  const help = new Map([["help", _("List the commands")], ...Object.entries(agentCommands)]);
  for (const [name, command] of Object.entries(commands)) help.set(name, command.help);

  // biome-ignore lint/correctness/useExhaustiveDependencies: an error goes with its cause.
  useEffect(() => (blocker ? sending.clear : undefined), [blocker]);

  /** @param {string} prompt */
  async function send(prompt, isCommand = false) {
    if (blocker) throw new Error(blocker);
    await onSend({ prompt, is_command: isCommand, attachments: await encoded(files) });
    setFiles([]);
  }

  /** Send a line, or obey it. Returns what is left in the box. @param {string} line */
  async function obey(line) {
    const [, name, argument] = line.match(/^\/(\S*)\s*(.*)/s) ?? [];
    if (name === undefined) await send(line);
    else if (name === "help") return "/";
    else if (Object.hasOwn(commands, name)) {
      const said = await commands[name].run(argument.trim(), send);
      if (typeof said === "string") setNote(said);
    } else if (help.has(name)) await send(line, true);
    else {
      const values = { name: `/${name}` };
      throw new Error(
        _("There is no command {name}: see /help. To send it as text, start with a space.", values),
      );
    }
    return "";
  }

  function submit() {
    const line = box.current?.value ?? "";
    if (!line.trim() && !files.length) return;
    setNote("");
    sending.run(async () => {
      const left = await obey(line);
      const typed = box.current?.value ?? line; // They may have typed on meanwhile.
      if (typed.startsWith(line)) setText(left + typed.slice(line.length));
    });
  }

  /** @param {string} typed */
  function type(typed) {
    sending.clear();
    setText(typed);
  }

  /** @param {string} name */
  function complete(name) {
    type(`/${name} `);
    box.current?.focus();
  }

  /** @param {Event} event */
  function onPick(event) {
    const input = /** @type {HTMLInputElement} */ (event.target);
    setFiles([...files, ...(input.files ?? [])]);
    input.value = "";
  }

  /** @param {ClipboardEvent} event */
  function onPaste({ clipboardData }) {
    if (!clipboardData?.getData("text/plain"))
      setFiles([...files, ...(clipboardData?.files ?? [])]);
  }

  const offered = /^\/\S*$/.test(text)
    ? [...help].filter(([name]) => `/${name}`.startsWith(text))
    : [];
  const suggestions = offered.map(
    ([name, about]) => html`
      <li><button type="button" onClick=${() => complete(name)}><code>/${name}</code> ${about}</button></li>`,
  );
  const attached = files.map(
    (file) => html`
      <button type="button" class="chip" aria-label=${_("Remove {name}", { name: file.name })}
        onClick=${() => setFiles(files.filter((other) => other !== file))}>${file.name} ×</button>`,
  );
  return html`
    <form class="card composer" onSubmit=${instead(submit)}>
      <label class="field">
        ${_("Message")}
        <textarea ref=${box} rows="3" dir="auto" value=${text} placeholder=${_("Type / for commands")}
          onInput=${withValue(type)} onKeyDown=${sendOnEnter} onPaste=${onPaste} />
      </label>
      ${suggestions.length > 0 && html`<ul class="plain suggestions">${suggestions}</ul>`}
      ${attached.length > 0 && html`<div class="buttons">${attached}</div>`}
      <div class="buttons">
        <button class="primary" aria-disabled=${sending.isBusy}>${sending.isBusy ? _("Sending…") : _("Send")}</button>
        <label class="button">${_("Attach")}<input class="unseen" type="file" multiple onChange=${onPick} /></label>
        ${children}
      </div>
      <${Problem} text=${sending.error} />
      <p class="text muted" role="status">${note}</p>
    </form>`;
}

/** @param {File[]} files */
function encoded(files) {
  if (files.reduce((total, file) => total + file.size, 0) > MAX_ATTACHED_BYTES) {
    throw new Error(_("The attachments are over 20 MiB. Remove some."));
  }
  return Promise.all(
    files.map(async (file) => ({ name: file.name, content: await base64Of(file) })),
  );
}

/** @param {File} file @returns {Promise<string>} */
function base64Of(file) {
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve(String(reader.result).split(",")[1] ?? "");
    reader.onerror = () => reject(reader.error);
    reader.readAsDataURL(file);
  });
}
