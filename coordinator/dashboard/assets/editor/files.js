// Opening and saving the net, and the files that go with it.

import { send } from "gleaner/api.js";
import { BLANK } from "gleaner/editor/session.js";
import { bytes } from "gleaner/format.js";
import { Button, Card, html } from "gleaner/ui.js";

/** @typedef {import("gleaner/editor/session.js").Session} Session */

const MIB = 2 ** 20;
const FILES_MAX = 1000;
const FILES_BYTES_MAX = 32 * MIB;
/** In UTF-16, the largest text that the editor takes. */
const NET_BYTES_MAX = 2 * MIB;

/** @param {Session} session @param {Partial<import("gleaner/editor/session.js").Work>} work */
export function start(session, work) {
  return session.inTurn(() => {
    session.select(null);
    session.inputs.clear();
    session.change({ ...BLANK, ...work });
  });
}

/** The files stay, since the next net is often of the same folder. @param {Session} session */
export async function open(session) {
  const [file] = await choose({ accept: ".toml,text/*" });
  if (!file) return;
  if (file.size > NET_BYTES_MAX) throw new Error(`${file.name} is too large for the editor: use gleaner flow.`);
  const { name, base64 } = await encode(file);
  const { text } = await send("POST", "/api/nets/open", { name, base64 });
  await start(session, { name, text, original: base64, files: session.work.files });
}

/** @param {Session} session */
export function save(session) {
  return session.inTurn(async () => {
    const { name, text, original } = session.work;
    const encoded = original && (await send("POST", "/api/nets/save", { text, original: { name, base64: original } }));
    const content = encoded ? Uint8Array.from(atob(encoded.base64), (letter) => letter.charCodeAt(0)) : text;
    const href = URL.createObjectURL(new Blob([content], { type: "application/toml" }));
    Object.assign(document.createElement("a"), { href, download: name }).click();
    URL.revokeObjectURL(href);
  });
}

/** Gives the names of those that the user chose. @param {Session} session */
export async function addFiles(session, isFolder = false) {
  const chosen = await choose({ multiple: true, webkitdirectory: isFolder });
  const names = new Set(chosen.map(nameOf));
  const kept = session.work.files.filter(({ name }) => !names.has(name));
  const sizes = [...kept.map(sizeOf), ...chosen.map(({ size }) => size)];
  if (sizes.length > FILES_MAX || sizes.reduce((sum, size) => sum + size, 0) > FILES_BYTES_MAX) {
    throw new Error("A net can bring 1,000 files and 32 MiB here. For more, save it and use gleaner flow run.");
  }
  const files = [...kept, ...(await Promise.all(chosen.map(encode)))].sort((a, b) => a.name.localeCompare(b.name));
  if (chosen.length) session.change({ files });
  return [...names];
}

/** @param {{ session: Session }} props */
export function Files({ session }) {
  const { files } = session.work;
  const actions = html`<${Button} onClick=${() => addFiles(session)}>Add files<//>
    <${Button} onClick=${() => addFiles(session, true)}>Add folder<//>`;
  const row = (/** @type {Schema<"SentFile">} */ file) => html`<li key=${file.name}>
    <code>${file.name}</code><small>${bytes(sizeOf(file))}</small>
    <${Button} kind="quiet" icon="cross" label="Remove ${file.name}"
      onClick=${() => session.change({ files: files.filter((other) => other !== file) })} />
  </li>`;
  const none = html`<p class="muted">Sub-nets, scripts and inputs that the net names, up to 32 MiB.</p>`;
  return html`<${Card} title="Files"><div class="stack">
    ${files.length ? html`<ul class="editor-list">${files.map(row)}</ul>` : none}
    <div class="row">${actions}</div>
  </div><//>`;
}

/** @param {{ accept?: string, multiple?: boolean, webkitdirectory?: boolean }} options @returns {Promise<File[]>} */
function choose(options) {
  const input = Object.assign(document.createElement("input"), { type: "file" }, options);
  return new Promise((resolve) => {
    for (const end of ["change", "cancel"]) input.addEventListener(end, () => resolve([...(input.files ?? [])]));
    input.click();
  });
}

/** @param {File} file @returns {Promise<Schema<"SentFile">>} */
function encode(file) {
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve({ name: nameOf(file), base64: String(reader.result).split(";base64,")[1] ?? "" });
    reader.onerror = () => reject(new Error(`${file.name} cannot be read.`));
    reader.readAsDataURL(file);
  });
}

const nameOf = (/** @type {File} */ file) => file.webkitRelativePath || file.name;
const sizeOf = (/** @type {Schema<"SentFile">} */ { base64 }) =>
  (base64.length / 4) * 3 - (base64.slice(-2).split("=").length - 1);
