// The form for a run's inputs and parameters.

import { send } from "gleaner/api.js";
import { addFiles } from "gleaner/editor/files.js";
import { Button, Dialog, Field, html, toast } from "gleaner/ui.js";
import { useState } from "preact/hooks";

/** @typedef {import("gleaner/editor/session.js").Session} Session */

/** @param {{ session: Session, onClose: () => void }} props */
export function RunDialog({ session, onClose }) {
  const { outline, inputs: earlier } = session;
  const places = outline?.picture.places.filter(({ is_input }) => is_input) ?? [];
  const parameters = outline?.settings.filter(({ keys }) => keys[0] === "parameters" && keys[1]) ?? [];
  const defaultOf = (/** @type {string} */ place) =>
    outline?.places.find(({ name }) => name === place)?.settings.find(({ keys }) => keys[0] === "tokens")?.toml;

  /** @param {FormData} form */
  async function run(form) {
    const lines = (/** @type {string} */ name) => form.getAll(name).flatMap((value) => String(value).split("\n"));
    session.inputs = new Map([...form.keys()].map((name) => [name, lines(name).filter(Boolean)]));
    const missing = places.find(({ name }) => !defaultOf(name) && !session.inputs.get(name)?.length);
    if (missing)
      throw new Error(`The input ${missing.name} needs ${/file/.test(missing.type) ? "a file" : "a value"}.`);
    const inputs = [...session.inputs].flatMap(([name, values]) => values.map((value) => `${name}=${value}`));
    const { name, text, files } = session.work;
    /** @type {Schema<"NetStarted">} */
    const { job, notes } = await send("POST", "/api/nets/run", { net: { name, text, files }, inputs });
    for (const note of notes) toast(note);
    location.hash = `#/jobs/${job}`;
  }

  /** @param {Schema<"PlacePicture">} place */
  function placeField({ name, type }) {
    if (/^(list<\s*file\s*>|file)$/.test(type)) return html`<${FileChoice} session=${session} place=${name} />`;
    const own = {
      name,
      placeholder: defaultOf(name) && `If empty: ${defaultOf(name)}`,
      defaultValue: earlier.get(name)?.join("\n"),
    };
    const spelling = /^(list|map)/.test(type) ? ", as JSON" : "";
    return type === "token"
      ? html`<${Field} label=${name} hint="A count of tokens."><input type="number" min="0" ...${own} /><//>`
      : html`<${Field} label=${name} hint="One ${type} on each line${spelling}."><textarea rows="3" ...${own} /><//>`;
  }

  /** @param {Schema<"WrittenSetting">} setting */
  const parameterField = ({ keys: [, name], toml, string }) => html`<${Field} label=${name}>
    <input class="editor-code" name=${name} placeholder=${string ?? toml} defaultValue=${earlier.get(name)?.[0]} />
  <//>`;
  const advice = places.length || parameters.length ? "An empty field keeps the net's own value." : "It has no inputs.";
  return html`<${Dialog} title="Run ${session.work.name}" action="Run" onSubmit=${run} onClose=${onClose}>
    <p class="muted">The net becomes a job of yours on this grid. ${advice}</p>
    ${places.map(placeField)}
    ${parameters.length > 0 && html`<h3>Parameters</h3>`}${parameters.map(parameterField)}
  <//>`;
}

/** @param {{ session: Session, place: string }} props */
function FileChoice({ session, place }) {
  const [ticked, setTicked] = useState(session.inputs.get(place) ?? []);
  const add = async () => {
    const added = await addFiles(session);
    setTicked((ticked) => [...ticked, ...added]);
  };
  const toggle = (/** @type {string} */ name) =>
    setTicked(ticked.includes(name) ? ticked.filter((other) => other !== name) : [...ticked, name]);
  return html`<fieldset class="editor-choice"><legend>${place}</legend>
    ${session.work.files.map(
      ({ name }) => html`<label key=${name} class="editor-flag">
      <input type="checkbox" name=${place} value=${name} checked=${ticked.includes(name)} onChange=${() => toggle(name)} />
      <code>${name}</code>
    </label>`,
    )}
    <div><${Button} icon="plus" onClick=${add}>Add files<//></div>
  </fieldset>`;
}
