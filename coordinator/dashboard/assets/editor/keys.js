// The editor's shortcuts.

import { toast } from "gleaner/ui.js";
import { useLayoutEffect } from "preact/hooks";

/** A name that is typed before its field has appeared must not be taken for more shortcuts. */
let isBusy = false;

/**
 * A key is named as `ctrl+shift+z`, where Command counts as Ctrl. One without Ctrl does nothing in a field.
 * @param {Record<string, (item: string | undefined) => unknown>} actions Each gets the net's item that has the focus.
 */
export function useKeys(actions) {
  useLayoutEffect(() => {
    /** @param {KeyboardEvent} event */
    async function press(event) {
      const [target, isCommand] = [/** @type {Element} */ (event.target), event.ctrlKey || event.metaKey];
      const action = actions[`${isCommand ? "ctrl+" : ""}${event.shiftKey ? "shift+" : ""}${event.key?.toLowerCase()}`];
      if (!action || event.altKey || document.querySelector("dialog[open]")) return;
      if (!isCommand && (isBusy || event.repeat || target.matches("input, textarea, select"))) return;
      event.preventDefault();
      try {
        isBusy ||= !isCommand;
        await action(target.getAttribute("data-item") ?? undefined);
      } catch (error) {
        toast(/** @type {Error} */ (error).message, "error");
      } finally {
        isBusy &&= isCommand;
      }
    }
    addEventListener("keydown", press);
    return () => removeEventListener("keydown", press);
  });
}
