/** Markdown, built from the parser's tokens. No HTML is ever parsed, and nothing remote is loaded. */

import markdownit from "markdown-it";
import { h } from "preact";
import { useMemo } from "preact/hooks";
import { html } from "../lib/html.js";
import { _ } from "../lib/i18n.js";
import { Picture } from "./picture.js";

/** @typedef {import("markdown-it").Token} Token */
/** @typedef {import("preact").ComponentChild} Child */

const PLAIN_TAGS = new Set("p ul li blockquote strong em s thead tbody tr".split(" "));
const SAFE_LINK = /^(https?:\/\/|mailto:)/i;
const parser = markdownit({ html: false, linkify: true, breaks: true });

/** With `run`, a picture that names one of that run's files is shown. @param {{text: string, run?: string}} props */
export function Markdown({ text, run }) {
  return useMemo(
    () => html`<div class="markdown" dir="auto">${built(parser.parse(text, {}), run)}</div>`,
    [text, run],
  );
}

/** @param {Token[]} tokens @param {string} [run] @returns {Child[]} */
function built(tokens, run) {
  /** @type {{token?: Token, children: Child[]}[]} */
  const open = [{ children: [] }];
  for (const token of tokens) {
    if (token.nesting === 1) {
      open.push({ token, children: [] });
      continue;
    }
    const closed = token.nesting === -1 ? open.pop() : undefined;
    const child = closed?.token ? container(closed.token, closed.children) : leaf(token, run);
    open[open.length - 1].children.push(child);
  }
  return open[0].children;
}

/** @param {Token} token @param {Child[]} children @returns {Child} */
function container(token, children) {
  if (token.hidden) return children;
  if (PLAIN_TAGS.has(token.tag)) return h(token.tag, {}, children);
  switch (token.type) {
    case "heading_open": // All are below the page's own headings, so that none can pass for one.
      return html`<h3 class=${token.tag}>${children}</h3>`;
    case "ordered_list_open":
      return html`<ol start=${token.attrGet("start") ?? 1}>${children}</ol>`;
    case "table_open":
      return html`<div class="scrolls" tabindex="0"><table>${children}</table></div>`;
    case "th_open":
    case "td_open":
      return h(token.tag, { class: String(token.attrGet("style")).split(":")[1] }, children);
    case "link_open":
      return link(String(token.attrGet("href")), children);
    default:
      return children;
  }
}

/** @param {Token} token @param {string} [run] @returns {Child} */
function leaf(token, run) {
  switch (token.type) {
    case "inline":
      return built(token.children ?? [], run);
    case "code_inline":
      return html`<code>${token.content}</code>`;
    case "fence":
    case "code_block":
      return html`<pre><code>${token.content}</code></pre>`;
    case "softbreak":
    case "hardbreak":
      return html`<br />`;
    case "hr":
      return html`<hr />`;
    case "image":
      return image(String(token.attrGet("src")), token.content, run);
    default:
      return token.content;
  }
}

/** A remote picture is only linked to: its address could carry data out. @param {string} source @param {string} name @param {string} [run] */
function image(source, name, run) {
  const file = parser.normalizeLinkText(source).match(/(?:^|\/)(files\/.+)/)?.[1];
  if (run && file && !SAFE_LINK.test(source)) {
    return html`<${Picture} run=${run} file=${file} name=${name} />`;
  }
  return link(source, _("Picture: {name}", { name: name || source }));
}

/** @param {string} address @param {Child} children */
function link(address, children) {
  if (!SAFE_LINK.test(address)) return html`${children} (<code>${address}</code>)`;
  return html`<a href=${address} title=${address} target="_blank" rel="noopener noreferrer">${children}</a>`;
}

/** The words of the first paragraph, with no markup. @param {string} text */
export function firstWords(text) {
  const tokens = parser.parse(text, {}).find((token) => token.type === "inline")?.children ?? [];
  return tokens.map((token) => (token.type.endsWith("break") ? " " : token.content)).join("");
}
