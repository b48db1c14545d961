/** The address after `#`, which holds the screen, its filters and its page. */

import { useLayoutEffect, useState } from "preact/hooks";

const SCROLL_REST_MS = 200;

/** @typedef {{screen: string, id: string, query: URLSearchParams}} Route */

/** The current route. @returns {Route} */
export function useRoute() {
  const [hash, setHash] = useState(location.hash);
  useLayoutEffect(() => {
    const update = () => setHash(location.hash);
    update();
    addEventListener("hashchange", update);
    return () => removeEventListener("hashchange", update);
  }, []);
  const [place, ...query] = hash.split("?");
  const [, screen, id = ""] = place.split("/");
  return { screen: screen || "inbox", id, query: new URLSearchParams(query.join("?")) };
}

/** A link to a screen. Empty values are left out. @param {string} screen @param {object} query */
export function linkTo(screen, query = {}) {
  const text = queryOf(query);
  return text ? `#/${screen}?${text}` : `#/${screen}`;
}

/** @param {string} run */
export function linkToRun(run) {
  return `#/runs/${encodeURIComponent(run)}`;
}

/** @param {object} values */
export function queryOf(values) {
  return String(new URLSearchParams(Object.entries(values).filter(([, value]) => value)));
}

/**
 * Keep the scroll position in the history, and go back to it once a list has loaded.
 * @param {boolean} isLoaded
 */
export function useScrollMemory(isLoaded) {
  const hash = location.hash;
  // biome-ignore lint/correctness/useExhaustiveDependencies: a list can stay while its address changes.
  useLayoutEffect(() => {
    if (!isLoaded) return;
    scrollTo(0, history.state?.scroll ?? 0);
    let timer = 0;
    const save = () => location.hash === hash && history.replaceState({ scroll: scrollY }, "");
    const saveAtRest = () => {
      clearTimeout(timer);
      timer = setTimeout(save, SCROLL_REST_MS);
    };
    addEventListener("scroll", saveAtRest);
    addEventListener("click", save, true);
    return () => {
      clearTimeout(timer);
      removeEventListener("scroll", saveAtRest);
      removeEventListener("click", save, true);
    };
  }, [isLoaded, hash]);
}
