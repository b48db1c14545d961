/** State that every screen needs: loaded data, actions under way, and drafts. */

import { createContext } from "preact";
import { useContext, useEffect, useMemo, useRef, useState } from "preact/hooks";
import { ApiError, get } from "./api.js";
import { recall, remember } from "./storage.js";

const TICK_MS = 20_000;

/** Who is signed in, a number that rises at each change, and whether the server is there. */
export const Project = createContext({
  me: /** @type {Identity} */ ({ name: null, can: [], has_jobs: false }),
  change: 0,
  isConnected: true,
});

/** @param {"run" | "answer"} ability */
export function useCan(ability) {
  return useContext(Project).me.can.includes(ability);
}

/**
 * @template T
 * @typedef {object} Loaded
 * @property {T} [data] The latest that arrived. It stays while a later request fails.
 * @property {string} [error]
 * @property {number} askedAt When the request for `data` was sent, by `performance.now()`.
 * @property {() => void} reload
 */

/**
 * What `load` gives, loaded afresh for each `key`, and again whenever `change` rises or the
 * server comes back.
 * @template T
 * @param {string} key @param {() => Promise<T>} load @param {number} change
 * @returns {Loaded<T>}
 */
export function useLoaded(key, load, change) {
  const [state, setState] = useState({ key: "", askedAt: 0 });
  const currentKey = useRef(key);
  currentKey.current = key;
  const { isConnected } = useContext(Project);

  // biome-ignore lint/correctness/useExhaustiveDependencies: `key` stands for `load`.
  const reload = useMemo(() => {
    let latest = { key, askedAt: 0 };
    return oneAtATime(async () => {
      const askedAt = performance.now();
      let news;
      try {
        news = { data: await load(), askedAt, error: undefined };
      } catch (error) {
        news = { error: messageOf(error) };
      }
      latest = { ...latest, ...news };
      if (currentKey.current === key) setState(latest);
    });
  }, [key]);

  // biome-ignore lint/correctness/useExhaustiveDependencies: a change is what calls for a reload.
  useEffect(reload, [reload, change, isConnected]);
  return state.key === key ? { ...state, reload } : { askedAt: 0, reload };
}

/** A route's JSON, kept up to date. @template T @param {string} route @returns {Loaded<T>} */
export function useLive(route) {
  return useLoaded(route, () => get(route), useContext(Project).change);
}

/**
 * A function that starts `work`. Calls that come meanwhile become one more, after a rest as long
 * as the work took, so that a slow search in a busy project does not keep the server at it.
 * @param {() => Promise<void>} work
 */
function oneAtATime(work) {
  let isWorking = false;
  let isWanted = false;
  async function workWhileWanted() {
    isWorking = true;
    while (isWanted) {
      isWanted = false;
      const began = performance.now();
      await work();
      if (isWanted) await new Promise((wake) => setTimeout(wake, performance.now() - began));
    }
    isWorking = false;
  }
  return () => {
    isWanted = true;
    if (!isWorking) workWhileWanted();
  };
}

/** Something that a person sets off. It runs once however often they click, and keeps its error. */
export function useAction() {
  const isRunning = useRef(false); // State would change too late for a second key press.
  const [isBusy, setBusy] = useState(false);
  const [failure, setFailure] = useState(/** @type {unknown} */ (null));
  const { isConnected } = useContext(Project);

  useEffect(() => {
    if (isConnected) setFailure((/** @type {unknown} */ old) => (isUnreachable(old) ? null : old));
  }, [isConnected]);

  /** @param {() => unknown} work */
  async function run(work) {
    if (isRunning.current) return;
    isRunning.current = true;
    setBusy(true);
    setFailure(null);
    try {
      await work();
    } catch (error) {
      setFailure(error);
    }
    isRunning.current = false;
    setBusy(false);
  }
  const error = failure === null ? "" : messageOf(failure);
  return { run, isBusy, error, clear: () => setFailure(null) };
}

/** @param {unknown} error */
function isUnreachable(error) {
  return error instanceof ApiError && error.status === 0;
}

/**
 * Text that outlives a reload, until it is emptied.
 * @param {string} key @returns {[string, (text: string) => void]}
 */
export function useDraft(key) {
  const [text, setText] = useState(() => recall(`draft:${key}`));
  /** @param {string} typed */
  function change(typed) {
    setText(typed);
    remember(`draft:${key}`, typed);
  }
  return [text, change];
}

/** The time, moving on often enough for "5 minutes ago". */
export function useNow() {
  const [, setTick] = useState(0);
  useEffect(() => {
    const timer = setInterval(() => setTick(Date.now()), TICK_MS);
    return () => clearInterval(timer);
  }, []);
  return Date.now();
}

/** @param {unknown} error */
export function messageOf(error) {
  return error instanceof Error ? error.message : String(error);
}

/** A handler that passes on a field's value. @param {(value: string) => unknown} use */
export function withValue(use) {
  return (/** @type {Event} */ event) => use(/** @type {HTMLInputElement} */ (event.target).value);
}

/** A form's handler, which keeps the browser from sending it. @param {() => unknown} act */
export function instead(act) {
  return (/** @type {Event} */ event) => {
    event.preventDefault();
    act();
  };
}

/** A key handler by which Enter sends. With Shift, or on a touch screen, it starts a new line. */
export function sendOnEnter(/** @type {KeyboardEvent} */ event) {
  const isTouch = matchMedia("(pointer: coarse)").matches;
  if (event.key !== "Enter" || event.shiftKey || event.isComposing || isTouch) return;
  event.preventDefault();
  /** @type {HTMLTextAreaElement} */ (event.target).form?.requestSubmit();
}
