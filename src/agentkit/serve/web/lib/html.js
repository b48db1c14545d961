/** Templates. Whatever is put into one becomes text or a property, and is never parsed as HTML. */

import htm from "htm";
import { h } from "preact";

/** @type {(strings: TemplateStringsArray, ...values: unknown[]) => import("preact").ComponentChild} */
export const html = htm.bind(/** @type {(...parts: unknown[]) => object} */ (h));
