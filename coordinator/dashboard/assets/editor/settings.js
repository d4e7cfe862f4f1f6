// The keys of a place, a transition or the net.

import { Entry } from "gleaner/editor/entry.js";
import { Button, Dialog, Field, html } from "gleaner/ui.js";
import { useState } from "preact/hooks";

/** @typedef {import("gleaner/editor/session.js").Session} Session */
/** @typedef {{ session: Session, settings: Schema<"WrittenSetting">[], path: () => string[] }} Table */

/** @param {Table} table @param {string[]} keys */
export const settingOf = ({ settings }, keys) => settings.find((setting) => String(setting.keys) === String(keys));

/** An empty value removes the key. @param {Table} table @param {string[]} keys @param {"set" | "set_string"} op @param {string} value */
export const write = ({ session, path }, keys, op, value) =>
  session.edit(() => {
    const whole = [...path(), ...keys];
    return [value.trim() ? { op, path: whole, value } : { op: "unset", path: whole }];
  });

/**
 * A string is shown without its quotes, and any other value as TOML.
 * @param {{ table: Table, keys: string[], isToml?: boolean, label?: string, [other: string]: unknown }} props
 */
export function Setting({ table, keys, isToml, label = keys.join("."), ...other }) {
  const setting = settingOf(table, keys);
  const isString = !isToml && (!setting || setting.string != null);
  return html`<${Entry} label=${label} value=${(isString ? setting?.string : setting?.toml) ?? ""} ...${other}
    onCommit=${(/** @type {string} */ value) => write(table, keys, isString ? "set_string" : "set", value)} />`;
}

/** Every key that has no field of its own, and a way to add one. @param {{ table: Table, shown: string[], examples: string[][] }} props */
export function OtherSettings({ table, shown, examples }) {
  const [isAdding, setAdding] = useState(false);
  const others = table.settings.filter(({ keys }) => !shown.includes(String(keys)));
  /** @param {FormData} form */
  const add = (form) => write(table, String(form.get("key")).trim().split("."), "set", String(form.get("value")));
  return html`${others.map(
    ({ keys }) => html`<${Setting} key=${String(keys)} table=${table} keys=${keys} placeholder="Empty removes it" />`,
  )}
    <div><${Button} icon="plus" onClick=${() => setAdding(true)}>Add a key<//></div>
    ${
      isAdding &&
      html`<${Dialog} title="Add a key" action="Add" onSubmit=${add} onClose=${() => setAdding(false)}>
      <${Field} label="Key"><input class="editor-code" name="key" required autocomplete="off" /><//>
      <${Field} label="Value" hint="As in TOML, so a string has quotes.">
        <input class="editor-code" name="value" required autocomplete="off" />
      <//>
      <pre>${examples.map(([key, value]) => `${key} = ${value}`).join("\n")}</pre>
    <//>`
    }`;
}
