// The fields of the selected place, transition or arc, or else of the net.

import { arcsOf, focusNet, ID_OF, kindOf, nameOf, nodeOf, remove } from "gleaner/editor/actions.js";
import { ArcFields, NodeArcs } from "gleaner/editor/arc-fields.js";
import { Choice, Entry } from "gleaner/editor/entry.js";
import { OtherSettings, Setting, settingOf, write } from "gleaner/editor/settings.js";
import { Button, Card, html, toast } from "gleaner/ui.js";
import { useMemo, useState } from "preact/hooks";

/** @typedef {import("gleaner/editor/session.js").Session} Session */
/** @typedef {import("gleaner/editor/settings.js").Table} Table */

const TITLES = { place: "Place", transition: "Transition", arc: "Arc" };
const TYPES = ["token", "bool", "int", "float", "string", "file", "list", "list<file>", "map", "any"];
/** The name of each action, its field's label, and an example. */
const ACTIONS = {
  run: ["Run a program", "Command", "grep -c error {log}"],
  job: ["Run a built-in job", "Job", "sort -t, -k2,2n"],
  net: ["Run a sub-net", "Sub-net", "inner.toml"],
};
const TRANSITION_EXAMPLES = [
  ["input", '"log"'],
  ["needs.cores", "2"],
  ["needs.timeout", '"10m"'],
  ["env.SEED", '"{seed}"'],
  ["ok", "[0, 1]"],
  ["with.count", '"n + 1"'],
];
const NET_EXAMPLES = [
  ["parameters.limit", "10"],
  ["ship", '["data"]'],
];

/** @param {{ session: Session }} props */
export function Inspector({ session }) {
  const { selection } = session;
  // What is being typed belongs to one selection, which a rename does not end.
  const key = useMemo(() => ({}), [selection]);
  const node = selection && nodeOf(session, selection.id);
  const arcs = selection ? arcsOf(session, selection.id) : [];
  const leave = (/** @type {KeyboardEvent & { target: Element }} */ event) =>
    event.key === "Escape" && !event.target.closest("dialog") && focusNet();
  /** @param {string} title @param {Children} actions @param {Children} fields */
  const frame = (title, actions, fields) => html`<div class="editor-inspector" onKeyDown=${leave}>
    <${Card} title=${title} actions=${actions}><fieldset key=${key} disabled=${Boolean(session.problem)}>${fields}</fieldset><//>
  </div>`;
  if (!selection || !(node || arcs.length)) return frame("Net", null, html`<${NetFields} session=${session} />`);

  const kind = kindOf(selection.id);
  const removal = html`<${Button} kind="quiet" icon="trash" title="Remove (Delete)"
    onClick=${() => remove(session, selection.id)}>Remove<//>`;
  if (kind === "arc" || !node) {
    const fields = arcs.map(
      (arc, index) => html`<${ArcFields} session=${session} selection=${selection} arc=${arc} index=${index} />`,
    );
    return frame(TITLES.arc, removal, fields);
  }
  const table = { session, settings: node.settings, path: () => [`${kind}s`, nameOf(selection.id)] };
  /** @param {string} to */
  const rename = (to) =>
    session.edit(
      () => [{ op: `rename_${kind}`, name: nameOf(selection.id), to: to.trim() }],
      () => {
        selection.id = ID_OF[kind](to.trim());
      },
    );
  const fields = html`<${Entry} label="Name" value=${node.name} onCommit=${rename} />
    <${kind === "place" ? PlaceFields : TransitionFields} table=${table} />
    <${NodeArcs} session=${session} selection=${selection} />`;
  return frame(TITLES[kind], removal, fields);
}

/** @param {{ session: Session }} props */
function NetFields({ session }) {
  const table = { session, settings: session.outline?.settings ?? [], path: () => [] };
  const rename = async (/** @type {string} */ name) => session.change({ name: name.trim() || session.work.name });
  return html`<${Entry} label="File name" value=${session.work.name} onCommit=${rename} />
    <${OtherSettings} table=${table} shown=${[]} examples=${NET_EXAMPLES} />
    <dl class="facts editor-group editor-keys">
      <dt><kbd>P</kbd> <kbd>T</kbd></dt><dd>Add a place, a transition</dd>
      <dt><kbd>←</kbd> <kbd>→</kbd></dt><dd>Move about the net</dd>
      <dt><kbd>C</kbd></dt><dd>Connect, or drag a node's dot</dd>
      <dt><kbd>F2</kbd> <kbd>Esc</kbd></dt><dd>To the fields, and back</dd>
      <dt><kbd>Delete</kbd></dt><dd>Remove</dd>
    </dl>`;
}

/** @param {{ table: Table }} props */
function PlaceFields({ table }) {
  const type = settingOf(table, ["type"])?.string ?? "token";
  /** @param {string} key @param {string} label */
  const flag = (key, label) => html`<${Flag} label=${label} isSet=${settingOf(table, [key])?.toml === "true"}
    onChange=${(/** @type {boolean} */ isSet) => write(table, [key], "set", isSet ? "true" : "")} />`;
  const isPlain = type === "token";
  return html`<${Choice} label="Type" value=${type} options=${[...new Set([...TYPES, type])].map((type) => [type])}
      onChange=${(/** @type {string} */ type) => write(table, ["type"], "set_string", type).catch(complain)} />
    <${Setting} table=${table} keys=${["tokens"]} label="Tokens at the start" isToml placeholder="None"
      hint=${isPlain ? "A count." : 'A list, such as [1, 2] or ["a", "b"].'} />
    <div class="row">${flag("input", "Input")}${flag("output", "Output")}</div>`;
}

/** @param {{ label: string, isSet: boolean, onChange: (isSet: boolean) => Promise<unknown> }} props */
function Flag({ label, isSet, onChange }) {
  const [pending, setPending] = useState(/** @type {boolean | null} */ (null));
  /** @param {{ currentTarget: HTMLInputElement }} event */
  function toggle({ currentTarget: { checked } }) {
    setPending(checked);
    onChange(checked)
      .catch(complain)
      .finally(() => setPending(null));
  }
  return html`<label class="editor-flag"><input type="checkbox" checked=${pending ?? isSet} onChange=${toggle} />${label}</label>`;
}

/** @param {{ table: Table }} props */
function TransitionFields({ table }) {
  const names = /** @type {(keyof typeof ACTIONS)[]} */ (Object.keys(ACTIONS));
  const written = names.find((name) => settingOf(table, [name]));
  const [chosen, choose] = useState(written ?? "run");
  const action = written ?? chosen;
  /** @param {keyof typeof ACTIONS} next */
  function changeAction(next) {
    choose(next);
    const value = settingOf(table, [action])?.toml;
    if (!value) return;
    table.session
      .edit(() => [
        { op: "set", path: [...table.path(), next], value },
        { op: "unset", path: [...table.path(), action] },
      ])
      .catch(complain);
  }
  return html`<${Choice} label="Action" value=${action} options=${names.map((name) => [name, ACTIONS[name][0]])}
      onChange=${changeAction} />
    <${Setting} table=${table} keys=${[action]} label=${ACTIONS[action][1]} placeholder="None"
      hint=${html`Such as <code>${ACTIONS[action][2]}</code>`} />
    <${Setting} table=${table} keys=${["guard"]} label="Guard" placeholder="Always true" />
    <${OtherSettings} table=${table} shown=${[action, "guard"]} examples=${TRANSITION_EXAMPLES} />`;
}

const complain = (/** @type {Error} */ error) => toast(error.message, "error");
