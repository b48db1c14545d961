/** Talking to the server: requests, and the sockets over which it tells of what happens. */

import { _ } from "./i18n.js";
import { recall } from "./storage.js";

const MAX_RETRY_MS = 5000;

/** A request that the server refused, or with status 0 one that never reached it. */
export class ApiError extends Error {
  /** @param {string} message @param {number} status @param {string | null} code */
  constructor(message, status, code = null) {
    super(message);
    this.status = status;
    this.code = code;
  }
}

/**
 * A path under /v1, with each value escaped. Used as a tag: path`runs/${id}`.
 * @param {TemplateStringsArray} strings @param {(string | number)[]} values
 */
export function path(strings, ...values) {
  return String.raw({ raw: strings }, ...values.map(encodeURIComponent));
}

/**
 * Send a request. If the kept token is refused, `window` gets the event `tokenrefused`.
 * @param {string} route @param {{method?: string, body?: object, token?: string}} options
 */
export async function send(route, { method = "GET", body, token } = {}) {
  const sentToken = token ?? recall("token");
  const headers = {
    Authorization: `Bearer ${sentToken}`,
    "Content-Type": "application/json",
  };
  let response;
  try {
    response = await fetch(`v1/${route}`, { method, headers, body: body && JSON.stringify(body) });
  } catch {
    throw new ApiError(_("The server cannot be reached."), 0);
  }
  if (response.ok) return response;
  // Somebody may have signed in since the request left.
  const isKept = sentToken === recall("token");
  if (response.status === 401 && isKept) dispatchEvent(new Event("tokenrefused"));
  const { error } = await response.json().catch(() => ({})); // A proxy's errors are not JSON.
  if (!error) throw new ApiError(_("The server cannot be reached."), 0);
  throw new ApiError(error.message, response.status, error.code);
}

/** @param {string} route */
export async function get(route) {
  return (await send(route)).json();
}

/** @param {string} route @param {object} body */
export async function post(route, body = {}, method = "POST") {
  return (await send(route, { method, body })).json();
}

/**
 * Follow a route's events over a WebSocket, which is opened again whenever it breaks. Browsers
 * allow a server only six event streams over all their tabs, and many more sockets.
 * @param {string} route
 * @param {{after?: number, onEvent(event: Entry): void, onState?(isOpen: boolean): void}} options
 * @returns {() => void} What stops it.
 */
export function follow(route, { after = 0, onEvent, onState }) {
  /** @type {WebSocket} */
  let socket;
  let retry = 0;
  let failures = 0;

  function open() {
    const url = new URL(`v1/${route}?after=${after}`, location.href);
    url.protocol = url.protocol.replace("http", "ws");
    socket = new WebSocket(url, ["agentkit", `bearer.${encodeURIComponent(recall("token"))}`]);
    socket.onopen = () => {
      failures = 0;
      onState?.(true);
    };
    socket.onmessage = ({ data }) => {
      const { id, event } = JSON.parse(data);
      after = id;
      onEvent(event);
    };
    socket.onclose = () => {
      onState?.(false);
      retry = setTimeout(open, Math.min(250 * 2 ** failures++, MAX_RETRY_MS));
    };
  }

  function close() {
    clearTimeout(retry);
    socket.onclose = null;
    socket.onmessage = null;
    socket.close();
  }

  // A phone that has slept, or changed networks, keeps a dead socket and does not say so.
  function reopen() {
    if (document.hidden) return;
    close();
    open();
  }

  open();
  addEventListener("online", reopen);
  document.addEventListener("visibilitychange", reopen);
  return () => {
    removeEventListener("online", reopen);
    document.removeEventListener("visibilitychange", reopen);
    close();
  };
}
