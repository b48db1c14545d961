/** Numbers, times and the server's terms, as a person reads them. */

import { _, locale } from "./i18n.js";

/** @type {[Intl.RelativeTimeFormatUnit, number][]} */
const SECONDS_IN = [
  ["day", 86400],
  ["hour", 3600],
  ["minute", 60],
];
const HIDDEN = /(?![\n\t])[\p{Cc}\p{Cs}\p{Default_Ignorable_Code_Point}\u2028\u2029]/gu;

const relative = new Intl.RelativeTimeFormat(locale, { numeric: "auto" });
const clock = new Intl.DateTimeFormat(locale, { timeStyle: "medium" });
const calendar = new Intl.DateTimeFormat(locale, { dateStyle: "medium", timeStyle: "short" });
const zoned = new Intl.DateTimeFormat(locale, { dateStyle: "medium", timeStyle: "long" });
const cents = new Intl.NumberFormat(locale, { style: "currency", currency: "USD" });
const crumbs = new Intl.NumberFormat(locale, {
  style: "currency",
  currency: "USD",
  maximumSignificantDigits: 2,
});

/** @param {number} dollars */
export function money(dollars) {
  return dollars > 0 && dollars < 0.01 ? crumbs.format(dollars) : cents.format(dollars);
}

/** @param {number} number */
export function count(number) {
  return number.toLocaleString(locale);
}

/** @param {number} bytes */
export function size(bytes) {
  const power = Math.min(Math.floor(Math.log10(bytes || 1) / 3), 2);
  const unit = ["byte", "kilobyte", "megabyte"][power];
  return (bytes / 1000 ** power).toLocaleString(locale, {
    style: "unit",
    unit,
    maximumSignificantDigits: 3,
  });
}

/** Such as "5 minutes ago" or "in 2 hours". @param {string} time @param {number} now */
export function fromNow(time, now) {
  const seconds = (Date.parse(time) - now) / 1000;
  for (const [unit, length] of SECONDS_IN) {
    if (Math.abs(seconds) >= length) return relative.format(Math.round(seconds / length), unit);
  }
  return relative.format(0, "second");
}

/** @param {string} time */
export function timeOfDay(time) {
  return clock.format(new Date(time));
}

/** @param {string} time */
export function dateAndTime(time) {
  return calendar.format(new Date(time));
}

/** The same, naming the browser's time zone. @param {string} time */
export function dateAndZonedTime(time) {
  return zoned.format(new Date(time));
}

/** The date in the browser's time zone, as 2026-03-01. @param {Date} date */
export function isoDate(date) {
  return new Date(date.getTime() - date.getTimezoneOffset() * 60_000).toISOString().slice(0, 10);
}

/** Text with its invisible characters as JSON's escapes, so that nothing hides. @param {string} text */
export function speltOut(text) {
  return text.replace(HIDDEN, (character) => character.split("").map(escaped).join(""));
}

/** @param {string} unit One UTF-16 code unit. */
function escaped(unit) {
  return `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`;
}

/** @returns {Record<string, string>} */
export function statusNames() {
  return {
    queued: _("Queued"),
    running: _("Running"),
    parked: _("Waiting"),
    done: _("Finished"),
    failed: _("Failed"),
    provider_error: _("Provider error"),
    limit: _("Reached a limit"),
    refused: _("Refused"),
    interrupted: _("Interrupted"),
  };
}

/** The modes, strictest first. @returns {Record<string, string>} */
export function modeNames() {
  return {
    plan: _("plan"),
    interactive: _("interactive"),
    guided: _("guided"),
    autonomous: _("autonomous"),
  };
}
