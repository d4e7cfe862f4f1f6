// Light or dark: the system's choice, unless the user has made another.

import { useEffect, useState } from "preact/hooks";

const KEY = "gleaner-theme";
const system = matchMedia("(prefers-color-scheme: dark)");
const root = document.documentElement;
const systemTheme = () => (system.matches ? "dark" : "light");

function apply() {
  root.dataset.theme = localStorage.getItem(KEY) ?? systemTheme();
  dispatchEvent(new Event("themechange"));
}
system.addEventListener("change", apply);
apply();

export function switchTheme() {
  const wanted = root.dataset.theme === "dark" ? "light" : "dark";
  if (wanted === systemTheme()) localStorage.removeItem(KEY);
  else localStorage.setItem(KEY, wanted);
  apply();
}

/** Gives `light` or `dark`, and renders again when that changes. */
export function useTheme() {
  const [theme, setTheme] = useState(root.dataset.theme);
  useEffect(() => {
    const update = () => setTheme(root.dataset.theme);
    addEventListener("themechange", update);
    return () => removeEventListener("themechange", update);
  }, []);
  return theme;
}

/** A token's colour as `#rrggbb`, for a canvas. @param {string} name such as `--finished` */
export const cssColour = (name) => getComputedStyle(root).getPropertyValue(name).trim();
