// The frame around a diagram: pan, zoom and fit, by mouse and by keyboard.

import { useCamera } from "gleaner/graph/camera.js";
import { DIRECTIONS, itemAfterKey } from "gleaner/graph/focus.js";
import { html } from "gleaner/ui.js";
import { useRef } from "preact/hooks";

const ZOOM_STEP = 1.3;
const PAN_STEP = 60;
/** A press that moves less than this many pixels is a click. */
const DRAG_MIN = 4;
const KEYS = "Arrow keys move between items, Enter selects, Shift with an arrow pans, + and - zoom, and 0 fits.";

/**
 * @param {object} props
 * @param {string} props.label
 * @param {import("gleaner/graph/geometry.js").Size} props.size The drawing's.
 * @param {() => void} [props.onBackground] Called for Escape, and for a click beside every item.
 * @param {import("preact").ComponentChildren} props.children
 */
export default function Viewport({ label, size, onBackground, children }) {
  const svg = useRef(/** @type {SVGSVGElement | null} */ (null));
  const press = useRef(/** @type {{ x: number, y: number, isDrag: boolean } | null} */ (null));
  const { view, pan, zoom, fit, reveal } = useCamera(svg, size);

  /** @param {PointerEvent} event */
  function drag(event) {
    if (!press.current || !event.buttons) return;
    const [right, down] = [event.clientX - press.current.x, event.clientY - press.current.y];
    if (!press.current.isDrag && Math.hypot(right, down) < DRAG_MIN) return;
    svg.current?.setPointerCapture(event.pointerId);
    press.current = { x: event.clientX, y: event.clientY, isDrag: true };
    pan(right, down);
  }

  /** @param {PointerEvent} event */
  function release(event) {
    if (press.current && !press.current.isDrag && event.target === svg.current) onBackground?.();
    press.current = null;
  }

  /** The page keeps the wheel until the diagram has the focus. @param {WheelEvent} event */
  function turnWheel(event) {
    if (!svg.current || !(event.ctrlKey || svg.current.contains(document.activeElement))) return;
    event.preventDefault();
    const { left, top } = svg.current.getBoundingClientRect();
    zoom(Math.exp(-event.deltaY / 500), { x: event.clientX - left, y: event.clientY - top });
  }

  /** @param {KeyboardEvent} event */
  function pressKey(event) {
    if (!svg.current || event.ctrlKey || event.metaKey || event.altKey) return;
    const [direction, item] = [DIRECTIONS[event.key], itemAfterKey(svg.current, event.key)];
    if (direction && event.shiftKey) pan(-direction[0] * PAN_STEP, -direction[1] * PAN_STEP);
    else if (item) {
      item.focus({ preventScroll: true });
      reveal(item);
    } else if (event.key === "+" || event.key === "=") zoom(ZOOM_STEP);
    else if (event.key === "-") zoom(1 / ZOOM_STEP);
    else if (event.key === "0") fit();
    else if (event.key === "Escape") onBackground?.();
    else return;
    event.preventDefault();
  }

  return html`<div class="diagram" style=${{ "--drawing-width": size.width, "--drawing-height": size.height }}>
    <svg ref=${svg} role="application" aria-roledescription="diagram" aria-label=${label} aria-description=${KEYS}
      tabindex="0" onKeyDown=${pressKey} onWheel=${turnWheel} onPointerMove=${drag} onPointerUp=${release}
      onPointerDown=${(/** @type {PointerEvent} */ event) => {
        press.current = event.button === 0 ? { x: event.clientX, y: event.clientY, isDrag: false } : null;
      }}>
      <g class="diagram-drawing" transform="translate(${view.x} ${view.y}) scale(${view.scale})">${children}</g>
    </svg>
    <div class="diagram-tools" role="group" aria-label="Zoom">
      <button type="button" aria-label="Zoom out" title="Zoom out (-)" onClick=${() => zoom(1 / ZOOM_STEP)}>−</button>
      <button type="button" aria-label="Zoom in" title="Zoom in (+)" onClick=${() => zoom(ZOOM_STEP)}>+</button>
      <button type="button" title="Show everything (0)" onClick=${fit}>Fit</button>
    </div>
  </div>`;
}
