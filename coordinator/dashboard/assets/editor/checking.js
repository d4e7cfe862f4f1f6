// A check's result: its list of problems, and their marks on the net.

import { send } from "gleaner/api.js";
import { showInText } from "gleaner/editor/text.js";
import { arcId, placeId, transitionId } from "gleaner/graph/net-layout.js";
import { Badge, Button, Card, html, Icon } from "gleaner/ui.js";
import { useState } from "preact/hooks";

/** @typedef {import("gleaner/editor/session.js").Session} Session */
/** @typedef {Schema<"NetProblem">} Problem */
/** @typedef {{ trace: Schema<"NetTrace">, step: number, isCertain: boolean }} Replay */

/** No larger file can be a sub-net. */
const SUB_NET_BASE64_MAX = 6_000_000;

/** A result counts only for the work that it is of. @param {Session} session */
export function useCheck(session) {
  const [last, setLast] = useState(/** @type {{ work: Session["work"], result: Schema<"NetCheck"> } | null} */ (null));
  const [replay, setReplay] = useState(/** @type {Replay | null} */ (null));
  const isCurrent = last?.work.text === session.work.text && last.work.files === session.work.files;
  /** @param {Problem | undefined} problem */
  const follow = (problem) =>
    setReplay(
      problem?.trace
        ? { trace: problem.trace, step: problem.trace.steps.length - 1, isCertain: problem.is_error }
        : null,
    );

  async function check() {
    const work = await session.inTurn(() => session.work);
    const files = work.files.filter(({ base64 }) => base64.length < SUB_NET_BASE64_MAX);
    /** @type {Schema<"NetCheck">} */
    const result = await send("POST", "/api/nets/check", { name: work.name, text: work.text, files });
    setLast({ work, result });
    follow(result.problems.find(({ trace, is_error }) => trace && is_error));
  }

  const problems = isCurrent ? last.result.problems : [];
  const close = () => setLast(null);
  return {
    result: last?.result,
    isCurrent,
    problems,
    replay: isCurrent ? replay : null,
    check,
    follow,
    setReplay,
    close,
  };
}

/** @param {Problem} problem */
function idOf({ place, transition, arc }) {
  if (arc && place && transition) return arcId({ kind: arc, place, transition });
  return place ? placeId(place) : transition ? transitionId(transition) : null;
}

/** The first problem of each item. @param {Problem[]} problems */
export const marksOf = (problems) =>
  Object.fromEntries(
    [...problems]
      .reverse()
      .filter(idOf)
      .map((problem) => [
        idOf(problem),
        { tone: problem.is_error ? "error" : "warning", text: problem.message.replace(/^(in )?`[^`]*`:? /, "") },
      ]),
  );

/** @param {{ session: Session, checking: ReturnType<typeof useCheck> }} props */
export function Problems({ session, checking: { result, isCurrent, follow, close } }) {
  if (!result) return null;
  /** @param {Problem} problem */
  function row(problem) {
    const { is_error, message, file, line, column, trace } = problem;
    const [id, isOwn] = [idOf(problem), file === session.work.name];
    const site = isOwn ? line && `line ${line}` : [file, line].filter(Boolean).join(", line ");
    const words = message.split("`").map((part, at) => (at % 2 ? html`<code>${part}</code>` : part));
    const show = () => {
      session.select(id);
      if (isOwn && line) showInText(line, column ?? 1);
    };
    return html`<li class=${is_error ? "error" : "warning"}>
      <${Icon} name=${is_error ? "cross" : "warning"} /><span class="for-screen-readers">${is_error ? "Error" : "Warning"}</span>
      <p>${words}</p>
      ${site && html`<button type="button" class="editor-link" disabled=${!isCurrent} onClick=${show}>${site}</button>`}
      ${trace && html`<button type="button" class="editor-link" disabled=${!isCurrent} onClick=${() => follow(problem)}>Show the trace</button>`}
    </li>`;
  }
  const [tone, verdict] = isCurrent ? verdictOf(result) : ["neutral", "The net has changed since"];
  const actions = html`<span role="status"><${Badge} tone=${tone}>${verdict}<//></span>
    <${Button} kind="quiet" icon="cross" label="Close the check" onClick=${close} />`;
  return html`<${Card} title="Check" actions=${actions}><div class="stack">
    ${result.problems.length > 0 && html`<ul class="editor-problems" aria-label="Problems">${result.problems.map(row)}</ul>`}
    ${
      result.report &&
      html`<details><summary>States, bounds and liveness</summary><pre>${result.report}</pre>
      <small>A search ends here after 3 seconds or 64 MiB. <code>gleaner flow check</code> goes further.</small></details>`
    }
  </div><//>`;
}

/** @param {Schema<"NetCheck">} result */
function verdictOf({ verdict, problems }) {
  if (verdict === "malformed") return ["error", "The net has mistakes"];
  if (verdict === "faulty") return ["error", "The net has a fault"];
  return problems.length ? ["warning", "Passed, with warnings"] : ["good", "Passed"];
}
