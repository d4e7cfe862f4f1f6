// Drawing an arc from one node of a net to another: by dragging its handle, or with C and then Enter.

import { useState } from "preact/hooks";

/** @typedef {import("gleaner/graph/geometry.js").Point} Point */

/** @param {((from: string, to: string) => void) | undefined} onConnect */
export function useConnecting(onConnect) {
  const [draft, setDraft] = useState(/** @type {{ from: string, pointer?: Point } | null} */ (null));

  /** @param {string} from @param {string | null | undefined} to */
  function finish(from, to) {
    setDraft(null);
    if (to && to !== from) onConnect?.(from, to);
  }

  return {
    draft,
    finish,
    cancel: () => setDraft(null),
    /** @param {string} from */
    nodeAttributes: (from) => ({
      onKeyDownCapture: (/** @type {KeyboardEvent} */ event) => {
        if (!onConnect || event.key.toLowerCase() !== "c" || event.ctrlKey || event.metaKey || event.altKey) return;
        event.stopPropagation();
        setDraft({ from });
      },
    }),
    /** @param {string} from */
    handleAttributes: (from) => ({
      onPointerDown: (/** @type {PointerEvent & { currentTarget: Element }} */ event) => {
        event.stopPropagation();
        event.currentTarget.setPointerCapture(event.pointerId);
      },
      onPointerMove: (/** @type {PointerEvent & { currentTarget: Element }} */ event) => {
        if (event.currentTarget.hasPointerCapture(event.pointerId)) setDraft({ from, pointer: inDrawing(event) });
      },
      onPointerUp: (/** @type {PointerEvent & { currentTarget: Element }} */ event) => {
        if (!event.currentTarget.hasPointerCapture(event.pointerId)) return;
        const node = document.elementFromPoint(event.clientX, event.clientY)?.closest(".net-node");
        finish(from, node?.getAttribute("data-item"));
      },
      onPointerCancel: () => setDraft(null),
      onClick: (/** @type {Event} */ event) => event.stopPropagation(),
    }),
  };
}

/** @param {PointerEvent & { currentTarget: Element }} event @returns {Point} */
function inDrawing({ currentTarget, clientX, clientY }) {
  const drawing = /** @type {SVGGElement} */ (currentTarget.closest(".diagram-drawing"));
  return new DOMPoint(clientX, clientY).matrixTransform(drawing.getScreenCTM()?.inverse());
}
