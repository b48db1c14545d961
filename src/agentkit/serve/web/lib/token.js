/** Reading a token from whatever a person has pasted. */

import { _ } from "./i18n.js";

/**
 * The token in the text, which may be the whole address that `agentkit serve` printed.
 * Throws an error that says what is wrong with it.
 * @param {string} pasted
 */
export function tokenIn(pasted) {
  const visible = pasted.replace(/[\s\p{Default_Ignorable_Code_Point}]/gu, "");
  const afterMark = visible.split(/#token=/).at(-1) ?? "";
  const token = afterMark.replace(/(%[0-9a-f]{2})+/gi, decoded).replace(/^["'<`]|["'>`]$/g, "");
  if (/…|\.{3}$/.test(token)) {
    throw new Error(_("That token has been cut short with “…”. Copy the whole of it."));
  }
  if (!/^[\w.~+/=-]+$/.test(token)) {
    throw new Error(_("That is not a token. A token has only letters, digits and . ~ + / = - _"));
  }
  return token;
}

/** @param {string} escapes */
function decoded(escapes) {
  const text = new URLSearchParams(`text=${escapes}`).get("text") ?? "";
  return text.replace(/[\s\p{Default_Ignorable_Code_Point}]/gu, "");
}
