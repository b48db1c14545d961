/** Who is signed in. A token is kept only once the server has accepted it. */

import { useEffect, useState } from "preact/hooks";
import { ApiError, send } from "./api.js";
import { messageOf } from "./hooks.js";
import { _ } from "./i18n.js";
import { forgetDrafts, recall, remember } from "./storage.js";
import { tokenIn } from "./token.js";

const RETRY_MS = 2000;

/** `me` is undefined until it is known, and null for nobody. */
export function useSignIn() {
  const [me, setMe] = useState(/** @type {Identity | null | undefined} */ (undefined));
  const [problem, setProblem] = useState("");

  /** @param {string} pasted */
  async function signIn(pasted) {
    const token = tokenIn(pasted);
    const identity = await identityOf(token);
    remember("token", token);
    setProblem("");
    setMe(identity);
  }

  function signOut() {
    remember("token", "");
    forgetDrafts();
    setMe(null);
  }

  // biome-ignore lint/correctness/useExhaustiveDependencies: these only set state.
  useEffect(() => {
    /** Drafts stay, for whoever signs in again. */
    function onRefused() {
      if (recall("token")) setProblem(_("Your token is no longer accepted. Sign in again."));
      remember("token", "");
      setMe(null);
    }

    async function tryKeptToken() {
      const token = recall("token");
      if (!token) return setMe(null);
      try {
        const identity = await identityOf(token);
        if (token === recall("token")) setMe(identity);
      } catch (error) {
        if (token !== recall("token")) return;
        if (!(error instanceof ApiError) || error.status === 401) return onRefused();
        setProblem(error.message);
        setTimeout(tryKeptToken, RETRY_MS);
      }
    }

    // A fragment never reaches a server or its logs. It is taken out of the history too.
    async function tryLinkedToken() {
      const link = location.hash;
      location.replace("#/inbox");
      try {
        await signIn(link);
      } catch (error) {
        setProblem(messageOf(error));
        await tryKeptToken();
      }
    }

    const isLink = () => location.hash.startsWith("#token=");
    addEventListener("tokenrefused", onRefused);
    addEventListener("hashchange", () => isLink() && tryLinkedToken());
    addEventListener("storage", ({ key }) => key?.endsWith("/token") && tryKeptToken());
    if (isLink()) tryLinkedToken();
    else tryKeptToken();
  }, []);

  return { me, problem, signIn, signOut };
}

/** @param {string} token @returns {Promise<Identity>} */
async function identityOf(token) {
  let identity;
  try {
    identity = await (await send("me", { token })).json();
  } catch (error) {
    if (error instanceof ApiError && error.status === 401) {
      error.message = _(
        "The server does not know that token. It makes a new one each time it starts, unless AGENTKIT_TOKEN is set.",
      );
    }
    throw error;
  }
  if (!identity.can.includes("read")) throw new Error(_("This page needs a token that can read."));
  return identity;
}
