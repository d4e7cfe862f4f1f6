// Which page the URL's fragment names.

import { useEffect, useState } from "preact/hooks";

/** @typedef {{ default: import("preact").FunctionComponent<PageProps> }} PageModule */

/** @type {{ section: string, pattern: RegExp, load: () => Promise<PageModule> }[]} */
const ROUTES = [
  { section: "Jobs", pattern: /^\/jobs\/(?<id>\d+)$/, load: () => import("gleaner/job/page.js") },
  { section: "Jobs", pattern: /^\/jobs\/?$/, load: () => import("gleaner/jobs/page.js") },
  { section: "Workers", pattern: /^\/workers(?:\/(?<name>.+))?/, load: () => import("gleaner/workers/page.js") },
  { section: "Net editor", pattern: /^\/editor$/, load: () => import("gleaner/editor/page.js") },
  { section: "Overview", pattern: /^/, load: () => import("gleaner/overview/page.js") },
];

export const SECTIONS = { Overview: "#/", Jobs: "#/jobs", Workers: "#/workers", "Net editor": "#/editor" };

export function useFragment() {
  const [fragment, setFragment] = useState(location.hash.slice(1));
  useEffect(() => {
    const update = () => setFragment(location.hash.slice(1));
    addEventListener("hashchange", update);
    update();
    return () => removeEventListener("hashchange", update);
  }, []);
  return fragment;
}

/** The last page stays until the next has loaded. @param {string} fragment */
export function usePage(fragment) {
  /** @typedef {{ section?: string, Page?: PageModule["default"], params?: PageProps["params"], error?: Error }} Shown */
  const [shown, show] = useState(/** @type {Shown} */ ({}));
  useEffect(() => {
    let isWanted = true;
    open(fragment)
      .catch((error) => ({ error }))
      .then((page) => isWanted && show(page));
    return () => {
      isWanted = false;
    };
  }, [fragment]);
  return shown;
}

/** @param {string} fragment */
async function open(fragment) {
  const path = decodeURIComponent(fragment);
  const [{ section, pattern, load }] = ROUTES.filter(({ pattern }) => pattern.test(path));
  return { section, Page: (await load()).default, params: { ...path.match(pattern)?.groups } };
}
