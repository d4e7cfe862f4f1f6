// Starts the dashboard: signing in, the navigation, and the page that the URL names.

import { get, onOtherTabsLogin, signIn, signOut } from "gleaner/api.js";
import { follow } from "gleaner/events.js";
import { Frame, mountingPoint } from "gleaner/frame.js";
import { SECTIONS, useFragment, usePage } from "gleaner/router.js";
import { Button, Card, CopyLine, html, Notice } from "gleaner/ui.js";
import { render } from "preact";
import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";

render(html`<${App} />`, mountingPoint());

function App() {
  const fragment = useFragment();
  const code = fragment.match(/^sign-in=(.*)/)?.[1];
  /** `undefined` until it is known. */
  const [me, setMe] = useState(/** @type {Schema<"Me"> | null | undefined} */ (undefined));
  const [problem, setProblem] = useState("");
  const recognise = () => get("/api/me").then(setMe, () => setMe(null));
  useEffect(() => {
    addEventListener("signedout", (event) => {
      const hadToken = event instanceof CustomEvent && event.detail;
      setProblem((earlier) => earlier || (hadToken ? "This browser's sign-in has expired or been revoked" : ""));
      setMe(null);
    });
    onOtherTabsLogin(recognise);
  }, []);
  useEffect(() => {
    if (code === undefined) return void recognise();
    setMe(undefined);
    signIn(code)
      .then(
        () => setProblem(""),
        (error) => setProblem(error.message),
      )
      .finally(() => location.replace("#/"));
  }, [code]);
  if (me === undefined || code !== undefined) return null;
  return me
    ? html`<${Dashboard} key=${me.name} me=${me} fragment=${fragment} />`
    : html`<${SignIn} problem=${problem} />`;
}

/** @param {{ me: Schema<"Me">, fragment: string }} props */
function Dashboard({ me, fragment }) {
  const { section, Page, params, error } = usePage(fragment);
  const [isConnected, setConnected] = useState(true);
  /** Only the page that the browser opened with leaves the focus alone. */
  const opening = useRef(/** @type {string | null} */ (fragment));
  useEffect(() => follow(setConnected), []);
  useLayoutEffect(() => {
    if (!section) return;
    document.title = `${params?.id ? `Job ${params.id}` : section} · Gleaner`;
    if (fragment !== opening.current) document.querySelector("main")?.focus({ preventScroll: true });
    opening.current = null;
    scrollTo(0, 0);
  }, [Page, params?.id]);
  const navigation = Object.entries(SECTIONS).map(
    ([name, href]) => html`<a href=${href} aria-current=${name === section ? "page" : undefined}>${name}</a>`,
  );
  const account = html`<span class="account" title="Gleaner ${me.version}">${me.name}<small>${me.role}</small></span>
    <${Button} kind="quiet" icon="leave" label="Sign out" onClick=${signOut} />`;
  return html`<${Frame} navigation=${navigation} account=${account}>
    ${!isConnected && html`<${Notice} tone="warning">The coordinator cannot be reached, so this page may be out of date. Trying again…<//>`}
    ${error && html`<${Notice} tone="error">This page did not load. Reload it to try again.<//>`}
    ${Page && html`<${Page} key=${params?.id} me=${me} params=${params} />`}
  <//>`;
}

/** @param {{ problem: string }} props */
function SignIn({ problem }) {
  return html`<${Frame}><div class="sign-in"><${Card}><div class="stack">
    <h1>Sign in</h1>
    ${problem && html`<${Notice} tone="error">${problem}.<//>`}
    <p>On a machine that is logged in to the grid, this opens a link that signs you in:</p>
    <${CopyLine} text="gleaner dashboard" />
    <p class="muted">On the coordinator's own machine, add <code>--data</code> and its folder.</p>
  </div><//></div><//>`;
}
