/** A run's files in the browser. They need the token, so each is fetched and then shown or saved. */

import { useEffect, useState } from "preact/hooks";
import { path, send } from "../lib/api.js";
import { messageOf } from "../lib/hooks.js";
import { html } from "../lib/html.js";
import { _ } from "../lib/i18n.js";

// Never SVG, which can hold a script that would run as this page.
const PICTURE = /\.(png|jpe?g|gif|webp)$/i;

/** @param {string} file */
export function isPicture(file) {
  return PICTURE.test(file);
}

/** @param {string} run @param {string} file */
export async function fetchFile(run, file) {
  return (await send(path`runs/${run}/file?path=${file}`)).blob();
}

/** @param {string} run @param {string} file */
export async function download(run, file) {
  const link = document.createElement("a");
  link.href = URL.createObjectURL(await fetchFile(run, file));
  link.download = file.slice(file.lastIndexOf("/") + 1);
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}

/** Its frame has one height before and after it loads, so nothing moves. @param {{run: string, file: string, name?: string}} props */
export function Picture({ run, file, name }) {
  const [address, setAddress] = useState("");
  const [error, setError] = useState("");
  const kind = file.match(PICTURE)?.[1].toLowerCase().replace("jpg", "jpeg");

  useEffect(() => {
    if (!kind) return;
    let made = "";
    fetchFile(run, file).then(
      (blob) => {
        made = URL.createObjectURL(blob.slice(0, blob.size, `image/${kind}`));
        setAddress(made);
      },
      (failure) => setError(messageOf(failure)),
    );
    return () => URL.revokeObjectURL(made);
  }, [run, file, kind]);

  if (error || !kind) return html`<span class="muted"><code>${file}</code> ${error}</span>`;
  const picture = html`
    <a href=${address} target="_blank" rel="noopener">
      <img src=${address} alt=${name || _("A picture from this run")} />
    </a>`;
  return html`<span class="picture">${address && picture}</span>`;
}

/** @param {{run: string, files?: string[]}} props */
export function Pictures({ run, files }) {
  if (!files) return null;
  return html`<p class="pictures">${files.map((file) => html`<${Picture} run=${run} file=${file} />`)}</p>`;
}
