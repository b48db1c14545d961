/** Asking for a token. The address stays as it is, so a link leads on to where it pointed. */

import { useState } from "preact/hooks";
import { instead, useAction, withValue } from "../lib/hooks.js";
import { html } from "../lib/html.js";
import { _ } from "../lib/i18n.js";
import { Problem, Title } from "../parts/widgets.js";

/** @param {{problem: string, signIn(pasted: string): Promise<void>}} props */
export function SignInScreen({ problem, signIn }) {
  const [pasted, setPasted] = useState("");
  const signingIn = useAction();

  /** @param {string} text */
  function type(text) {
    signingIn.clear();
    setPasted(text);
  }

  return html`
    <form class="card sign-in" onSubmit=${instead(() => signingIn.run(() => signIn(pasted)))}>
      <${Title}>${_("Sign in")}<//>
      <label class="field">
        ${_("Token")}
        <input type="password" required autocomplete="current-password" value=${pasted} onInput=${withValue(type)} />
      </label>
      <small>${_("Paste your token, or the whole address that agentkit serve printed. This browser keeps it until you sign out.")}</small>
      <${Problem} text=${signingIn.error || (pasted ? "" : problem)} />
      <div class="buttons"><button class="primary">${_("Sign in")}</button></div>
    </form>`;
}
