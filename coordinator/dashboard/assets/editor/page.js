// The net editor.

import { add, connect, focusInspector, nodeOf, remove } from "gleaner/editor/actions.js";
import { marksOf, Problems, useCheck } from "gleaner/editor/checking.js";
import { Examples } from "gleaner/editor/examples.js";
import { Files, open, save, start } from "gleaner/editor/files.js";
import { Inspector } from "gleaner/editor/inspector.js";
import { useKeys } from "gleaner/editor/keys.js";
import { RunDialog } from "gleaner/editor/run.js";
import { useSession } from "gleaner/editor/session.js";
import { NetText, showInText } from "gleaner/editor/text.js";
import { drawingOf, TraceBar } from "gleaner/editor/trace.js";
import NetView from "gleaner/graph/net-view.js";
import { Button, Card, Dialog, html, Notice, toast } from "gleaner/ui.js";
import { useState } from "preact/hooks";

/** @typedef {import("gleaner/editor/session.js").Session} Session */

/** @param {PageProps} props */
export default function EditorPage({ me }) {
  const session = useSession(me?.name ?? "");
  const checking = useCheck(session);
  const [dialog, setDialog] = useState(/** @type {"examples" | "run" | null} */ (null));
  const close = () => setDialog(null);
  const askToRun = () => session.read().then(() => setDialog("run"));
  const removeItem = (item = session.selection?.id) => item && remove(session, item);
  useKeys({
    p: () => add(session, "place"),
    t: () => add(session, "transition"),
    delete: removeItem,
    backspace: removeItem,
    f2: (item) => {
      if (item) session.select(item);
      focusInspector();
    },
    "ctrl+z": session.undo,
    "ctrl+y": session.redo,
    "ctrl+shift+z": session.redo,
    "ctrl+o": () => open(session),
    "ctrl+s": () => save(session),
    "ctrl+enter": checking.check,
    "ctrl+shift+enter": askToRun,
  });
  if (!session.outline && !session.problem) return html`<p class="empty" aria-busy="true">Loading…</p>`;

  const ownErrors = checking.problems.filter(({ is_error, file }) => is_error && file === session.work.name);
  const faultyLines = [session.problem, ...ownErrors].flatMap((problem) => problem?.line ?? []);
  const selectedLine = session.selection && nodeOf(session, session.selection.id)?.line;
  return html`<header class="page-head">
      <h1>Net editor</h1>
      <div class="row">
        <${Button} kind="quiet" onClick=${() => start(session, {})}>New<//>
        <${Button} kind="quiet" onClick=${() => setDialog("examples")}>Examples<//>
        <${Button} kind="quiet" icon="upload" title="Ctrl+O" onClick=${() => open(session)}>Open<//>
        <${Button} kind="quiet" icon="download" title="Ctrl+S" onClick=${() => save(session)}>Save<//>
        <${Button} icon="check" title="Ctrl+Enter" onClick=${checking.check}>Check<//>
        <${Button} kind="primary" icon="play" title="Ctrl+Shift+Enter" onClick=${askToRun}>Run<//>
      </div>
    </header>
    <div class="editor">
      <div class="editor-net"><${Net} session=${session} checking=${checking} /></div>
      <div class="editor-side stack"><${Inspector} session=${session} /><${Files} session=${session} /></div>
      <div class="stack">
        <${Problems} session=${session} checking=${checking} />
        <${NetText} session=${session} selectedLine=${selectedLine} faultyLines=${faultyLines} />
      </div>
    </div>
    ${dialog === "run" && html`<${RunDialog} session=${session} onClose=${close} />`}
    ${
      dialog === "examples" &&
      html`<${Dialog} title="Examples" onClose=${close}>
      <p class="muted">One takes the place of the net that is open. Undo brings that back.</p>
      <${Examples} session=${session} onChosen=${close} />
    <//>`
    }`;
}

/** @param {{ session: Session, checking: ReturnType<typeof useCheck> }} props */
function Net({ session, checking: { problems, replay, setReplay } }) {
  const { outline, problem, past, future } = session;
  const tools = html`<${Button} icon="plus" title="P" onClick=${() => add(session, "place")}>Add place<//>
    <${Button} icon="plus" title="T" onClick=${() => add(session, "transition")}>Add transition<//>
    <span class="editor-gap" />
    <${Button} kind="quiet" icon="undo" label="Undo" title="Undo (Ctrl+Z)" disabled=${!past.length} onClick=${session.undo} />
    <${Button} kind="quiet" icon="redo" label="Redo" title="Redo (Ctrl+Y)" disabled=${!future.length} onClick=${session.redo} />`;
  const join = (/** @type {string} */ from, /** @type {string} */ to) =>
    connect(session, from, to).catch((error) => toast(error.message, "error"));
  const net = outline && outline.places.length + outline.transitions.length > 0 && outline.picture;
  const drawing = net && (replay ? drawingOf(replay, net) : { marks: marksOf(problems) });
  const mend = problem?.line
    ? html`<button type="button" class="editor-link" onClick=${() => showInText(problem.line ?? 1, 1)}>Go to line ${problem.line}</button>`
    : html`<button type="button" class="editor-link" onClick=${() => session.read()}>Try again</button>`;
  return html`<${Card} actions=${tools} flush>
    ${problem && html`<${Notice} tone="error">The picture is out of date: ${problem.message.replace(/\.$/, "")}. ${mend}<//>`}
    ${
      net
        ? html`<${NetView} key=${session.work.name} net=${net} ...${drawing} selected=${session.selection?.id}
          onSelect=${(/** @type {string | null} */ id) => session.select(id)} onConnect=${join} />`
        : html`<div class="empty stack">
          <h2>An empty net</h2>
          <p>Places hold tokens, and transitions take and give them. Add one of each, or start from an example:</p>
          <${Examples} session=${session} />
        </div>`
    }
    ${replay && html`<${TraceBar} replay=${replay} onChange=${setReplay} />`}
  <//>`;
}
