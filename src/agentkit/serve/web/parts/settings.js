/** Choosing the mode and the model: by their fields, or by slash commands. */

import { modeNames } from "../lib/format.js";
import { withValue } from "../lib/hooks.js";
import { html } from "../lib/html.js";
import { _ } from "../lib/i18n.js";
import { linkTo, linkToRun } from "../lib/route.js";
import { Options } from "./widgets.js";

const USUAL_MODELS = ["haiku", "sonnet", "opus"];

/**
 * @typedef {object} Settings
 * @property {string} mode
 * @property {string} model
 * @property {string} loosest The agent's own mode. The server refuses any that is looser.
 * @property {string[]} [models]
 * @property {(news: {mode?: string, model?: string}) => unknown} change
 */

/** @param {Settings} settings */
function modesOnOffer({ mode, loosest }) {
  const all = Object.entries(modeNames());
  const last = all.findIndex(([name]) => name === loosest);
  return Object.fromEntries(all.filter(([name], index) => index <= last || name === mode));
}

/** @param {{settings: Settings, disabled?: boolean}} props */
export function SettingsFields({ settings, disabled }) {
  const models = settings.models?.length ? settings.models : USUAL_MODELS;
  return html`
    <fieldset class="fields" disabled=${disabled}>
      <label class="field">
        ${_("Mode")}
        <select value=${settings.mode} onChange=${withValue((mode) => settings.change({ mode }))}>
          <${Options} options=${modesOnOffer(settings)} />
        </select>
      </label>
      <label class="field">
        ${_("Model")}
        <input key=${settings.model} defaultValue=${settings.model} list="models" autocapitalize="off"
          onChange=${withValue((model) => model.trim() && settings.change({ model: model.trim() }))} />
      </label>
      <datalist id="models">${models.map((model) => html`<option value=${model} />`)}</datalist>
    </fieldset>`;
}

/** The commands that work before a run has begun too. @param {Settings} settings @returns {Record<string, Command>} */
export function commonCommands(settings) {
  return {
    new: { help: _("Start a fresh conversation"), run: () => location.assign(linkTo("chat")) },
    resume: {
      help: _("Go back to an earlier run"),
      run: (run) => location.assign(run ? linkToRun(run) : linkTo("runs")),
    },
    plan: {
      help: _("Plan first, and change nothing"),
      async run(message, send) {
        await settings.change({ mode: "plan" });
        if (message) await send(message);
        return _("Mode: {name}", { name: _("plan") });
      },
    },
    mode: {
      help: _("Choose how much runs unasked"),
      async run(name) {
        const modes = Object.entries(modesOnOffer(settings));
        const found = modes.find((names) => names.includes(name.toLowerCase()));
        const choices = modes.map(([, shown]) => shown).join(", ");
        if (!found) throw new Error(_("Give one of: {choices}", { choices }));
        await settings.change({ mode: found[0] });
        return _("Mode: {name}", { name: found[1] });
      },
    },
    model: {
      help: _("Choose the model"),
      async run(model) {
        if (model) await settings.change({ model });
        return _("Model: {name}", { name: model || settings.model });
      },
    },
  };
}
