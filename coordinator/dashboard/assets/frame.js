// What surrounds every page, and a report.

import { switchTheme, useTheme } from "gleaner/theme.js";
import { Button, html } from "gleaner/ui.js";

const logo = document.querySelector("link[rel=icon]")?.getAttribute("href");

/** @param {{ navigation?: Children, account?: Children, children?: Children }} props */
export function Frame({ navigation, account, children }) {
  const isDark = useTheme() === "dark";
  return html`<header class="top-bar">
      <span class="brand"><img src=${logo} alt="" />Gleaner</span>
      <nav aria-label="Pages">${navigation}</nav>
      <${Button} kind="quiet" icon=${isDark ? "sun" : "moon"} label="Switch to ${isDark ? "light" : "dark"}" onClick=${switchTheme} />
      ${account}
    </header>
    <main tabindex="-1">${children}</main>`;
}

export const mountingPoint = () => document.body.insertBefore(document.createElement("div"), document.body.firstChild);
