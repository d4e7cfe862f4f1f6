// Moving the focus among a diagram's items, so that a large one is a single stop for Tab.

/** @type {Record<string, [number, number]>} */
export const DIRECTIONS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

/** How much more a step to the side counts than a step ahead. */
const SIDEWAYS_COST = 2.5;

/**
 * The item to which a key leads, if it leads to any.
 * @param {SVGSVGElement} diagram @param {string} key @returns {SVGElement | undefined}
 */
export function itemAfterKey(diagram, key) {
  // Arcs are drawn first, to lie beneath the rest, but are visited last.
  const selectors = ['[data-item]:not([data-item^="arc:"])', '[data-item^="arc:"]'];
  const items = /** @type {SVGElement[]} */ (selectors.flatMap((selector) => [...diagram.querySelectorAll(selector)]));
  const position = items.indexOf(/** @type {SVGElement} */ (document.activeElement));
  if (key === "Home") return items[0];
  if (key === "End") return items.at(-1);
  if (key === "PageDown") return items[(position + 1) % items.length];
  if (key === "PageUp") return items.at(Math.max(position, 0) - 1);
  if (!(key in DIRECTIONS)) return undefined;
  if (position < 0) return items.find((item) => item.getAttribute("aria-pressed") === "true") ?? items[0];
  return nearest(items, items[position], DIRECTIONS[key]);
}

/** @param {SVGElement[]} items @param {SVGElement} from @param {[number, number]} direction */
function nearest(items, from, [right, down]) {
  const origin = centre(from);
  let best = { item: from, cost: Number.POSITIVE_INFINITY };
  for (const item of items) {
    const { x, y } = centre(item);
    const ahead = (x - origin.x) * right + (y - origin.y) * down;
    const cost = ahead + SIDEWAYS_COST * Math.abs((x - origin.x) * down + (y - origin.y) * right);
    if (ahead > 1 && cost < best.cost) best = { item, cost };
  }
  return best.item;
}

/** @param {Element} item */
function centre(item) {
  const { x, y, width, height } = item.getBoundingClientRect();
  return { x: x + width / 2, y: y + height / 2 };
}

/**
 * The attributes that make a part of a diagram focusable and selectable.
 * @param {string} id @param {string} label @param {boolean} isSelected @param {() => void} select
 */
export function itemAttributes(id, label, isSelected, select) {
  return {
    "data-item": id,
    role: "button",
    tabindex: -1,
    "aria-label": label,
    "aria-pressed": isSelected,
    onClick: select,
    onKeyDown: (/** @type {KeyboardEvent} */ event) => {
      if (event.key !== "Enter" && event.key !== " ") return;
      event.preventDefault();
      select();
    },
  };
}
