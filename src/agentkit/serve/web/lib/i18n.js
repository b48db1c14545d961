/** The page in four languages. The server makes each catalog from the host's own. */

import { recall } from "./storage.js";

export const LANGUAGES = { en: "English", es: "Español", fr: "Français", de: "Deutsch" };

const wanted = [recall("language"), ...navigator.languages].map((code) => code.split("-")[0]);
export const language = wanted.find((code) => Object.hasOwn(LANGUAGES, code)) ?? "en";

/** For dates and numbers: the browser's own variety of the language, if it has one. */
export const locale = navigator.languages.find((code) => code.startsWith(language)) ?? language;

/** @type {Map<string, string>} */
const catalog = new Map();

export async function loadCatalog() {
  document.documentElement.lang = language;
  if (language === "en") return;
  const response = await fetch(new URL(`../locale/${language}.json`, import.meta.url));
  for (const [template, text] of Object.entries(await response.json())) catalog.set(template, text);
}

/**
 * A phrase in the page's language, with each `{name}` filled in.
 * @param {string} template Written out in the call, where the catalogs' script finds it.
 * @param {Record<string, string | number>} values
 */
export function _(template, values = {}) {
  const text = catalog.get(template) ?? template;
  return text.replace(/\{(\w+)\}/g, (_placeholder, name) => String(values[name]));
}
