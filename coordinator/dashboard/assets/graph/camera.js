// Which part of a drawing is in view. It follows the frame's size until the user pans or zooms.

import { useLayoutEffect, useState } from "preact/hooks";

/** @typedef {import("gleaner/graph/geometry.js").Size} Size */
/** @typedef {{ x: number, y: number, scale: number }} View */

const SCALE_MAX = 3;
const FITTED_SCALE_MAX = 1.1;
const MARGIN = 16;

/** @param {{ current: SVGSVGElement | null }} element @param {Size} drawing */
export function useCamera(element, drawing) {
  const [frame, setFrame] = useState({ width: 0, height: 0 });
  const [chosen, setChosen] = useState(/** @type {View | null} */ (null));

  useLayoutEffect(() => {
    const svg = /** @type {SVGSVGElement} */ (element.current);
    const measure = () => setFrame({ width: svg.clientWidth, height: svg.clientHeight });
    const observer = new ResizeObserver(measure);
    observer.observe(svg);
    measure();
    return () => observer.disconnect();
  }, [element]);

  const fitted = fit(drawing, frame);
  /** @param {(view: View) => View} change */
  const move = (change) => setChosen((view) => change(view ?? fitted));
  /** @param {number} right @param {number} down */
  const pan = (right, down) => move(({ x, y, scale }) => ({ x: x + right, y: y + down, scale }));

  return {
    view: chosen ?? fitted,
    pan,
    fit: () => setChosen(null),
    /** @param {number} factor The point stays where it is. */
    zoom: (factor, point = { x: frame.width / 2, y: frame.height / 2 }) =>
      move(({ x, y, scale: old }) => {
        const scale = Math.min(Math.max(old * factor, fitted.scale / 2), SCALE_MAX);
        return { x: point.x - ((point.x - x) * scale) / old, y: point.y - ((point.y - y) * scale) / old, scale };
      }),
    /** @param {Element} item */
    reveal: (item) => {
      const outer = /** @type {SVGSVGElement} */ (element.current).getBoundingClientRect();
      const inner = item.getBoundingClientRect();
      const right = Math.max(0, outer.left - inner.left) - Math.max(0, inner.right - outer.right);
      const down = Math.max(0, outer.top - inner.top) - Math.max(0, inner.bottom - outer.bottom);
      if (right || down) pan(right + Math.sign(right) * MARGIN, down + Math.sign(down) * MARGIN);
    },
  };
}

/** @param {Size} drawing @param {Size} frame @returns {View} */
function fit(drawing, frame) {
  const room = (/** @type {number} */ length) => Math.max(length - 2 * MARGIN, 1);
  const scale = Math.min(room(frame.width) / drawing.width, room(frame.height) / drawing.height, FITTED_SCALE_MAX);
  return { x: (frame.width - drawing.width * scale) / 2, y: (frame.height - drawing.height * scale) / 2, scale };
}
