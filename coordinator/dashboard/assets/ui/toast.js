const SHOWN_MS = { info: 4000, error: 12_000 };

const shelf = Object.assign(document.createElement("div"), { className: "toasts", ariaLive: "polite" });
document.body.append(shelf);

/** Says briefly how an action has ended. @param {string} text @param {"info" | "error"} [tone] */
export function toast(text, tone = "info") {
  const note = Object.assign(document.createElement("p"), { className: `toast ${tone}`, textContent: text });
  shelf.append(note);
  setTimeout(() => note.remove(), SHOWN_MS[tone]);
}
