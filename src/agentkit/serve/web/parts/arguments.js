/** Fields in which a person changes a call's arguments before they approve it. */

import { speltOut } from "../lib/format.js";
import { withValue } from "../lib/hooks.js";
import { html } from "../lib/html.js";
import { _ } from "../lib/i18n.js";

/** What has been typed, by the argument's name. @typedef {Record<string, string>} Edits */

/**
 * @typedef {object} Field
 * @property {string} name
 * @property {string} original The present value, as the field holds it.
 * @property {boolean} isText Whether the field's text is the value. If not, it is the value's JSON.
 * @property {Json[]} [choices]
 * @property {string} [help]
 */

/** A field for each argument that the call has or could have. @param {Question} question */
export function fieldsOf(question) {
  if (!question.schema) return [];
  const values = question.arguments ?? {};
  const properties = question.schema.properties ?? {};
  const names = Object.keys({ ...values, ...properties });
  return names.map((name) => fieldFor(name, values[name], properties[name] ?? {}));
}

/** @param {string} name @param {Json | undefined} value @param {Schema} schema @returns {Field} */
function fieldFor(name, value, schema) {
  const choices = schema.enum ?? (schema.type === "boolean" ? [true, false] : undefined);
  const field = { name, choices, help: schema.description };
  if (value === undefined) {
    return { ...field, original: "", isText: schema.type === "string" && !choices };
  }
  // A text field would hide invisible characters, and change line endings.
  if (typeof value === "string" && speltOut(value) === value && !choices) {
    return { ...field, original: value, isText: true };
  }
  return { ...field, original: speltOut(JSON.stringify(value, null, 2)), isText: false };
}

/** @param {Field[]} fields @param {Edits} edits */
export function changedFields(fields, edits) {
  return fields.filter(
    ({ name, original }) => Object.hasOwn(edits, name) && edits[name] !== original,
  );
}

/** The new values. Throws if one could not be sent as it was typed. @param {Field[]} fields @param {Edits} edits */
export function changedArguments(fields, edits) {
  const changed = changedFields(fields, edits);
  return Object.fromEntries(changed.map((field) => [field.name, parsed(field, edits[field.name])]));
}

/** @param {Field} field @param {string} text */
function parsed({ name, isText }, text) {
  if (isText) return text;
  try {
    return JSON.parse(text, refuseRounded);
  } catch (error) {
    if (error instanceof RangeError) {
      throw new Error(_("{name}: that number is too large to send from this page.", { name }));
    }
    throw new Error(_("{name}: write a number in digits, or JSON, with text in quotes.", { name }));
  }
}

/** @param {string} _key @param {unknown} value */
function refuseRounded(_key, value) {
  if (typeof value === "number" && Math.abs(value) > Number.MAX_SAFE_INTEGER)
    throw new RangeError();
  return value;
}

/** @param {{fields: Field[], edits: Edits, onChange(edits: Edits): void}} props */
export function ArgumentFields({ fields, edits, onChange }) {
  return fields.map((field) => {
    const value = Object.hasOwn(edits, field.name) ? edits[field.name] : field.original;
    const onInput = withValue((text) => onChange({ ...edits, [field.name]: text }));
    return html`
      <div class="field">
        <label><code>${speltOut(field.name)}</code>${control(field, value, onInput)}</label>
        ${field.help && html`<small>${field.help}</small>`}
      </div>`;
  });
}

/** @param {Field} field @param {string} value @param {(event: Event) => void} onInput */
function control({ choices, original }, value, onInput) {
  if (choices) {
    const texts = new Set([original, ...choices.map((one) => speltOut(JSON.stringify(one)))]);
    const options = [...texts].map((text) => html`<option value=${text}>${text}</option>`);
    return html`<select value=${value} onInput=${onInput}>${options}</select>`;
  }
  const rows = Math.min(value.split("\n").length + Math.floor(value.length / 60), 12);
  return html`
    <textarea class="exact" rows=${rows} value=${value} onInput=${onInput}
      spellcheck=${false} autocapitalize="off" autocorrect="off" />`;
}
