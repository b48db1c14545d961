/** What the browser keeps: the token, the language and drafts. Each gateway has its own keys. */

const PREFIX = `agentkit${location.pathname}`;

/** @param {string} key */
export function recall(key) {
  return localStorage.getItem(PREFIX + key) ?? "";
}

/** Keep a text, or forget it if it is empty. @param {string} key @param {string} text */
export function remember(key, text) {
  if (text) localStorage.setItem(PREFIX + key, text);
  else localStorage.removeItem(PREFIX + key);
}

export function forgetDrafts() {
  for (const key of Object.keys(localStorage)) {
    if (key.startsWith(`${PREFIX}draft:`)) localStorage.removeItem(key);
  }
}
