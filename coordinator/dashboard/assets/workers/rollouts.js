// Following and steering the rollout of each release.

import { send } from "gleaner/api.js";
import { count, counted } from "gleaner/format.js";
import { usePaced } from "gleaner/overview/paced.js";
import { Badge, Button, Card, CopyLine, Dialog, html, Loaded, toast } from "gleaner/ui.js";
import { useState } from "preact/hooks";

/** @type {Record<string, [string, string]>} */
const STATES = {
  "rolling-out": ["info", "play"],
  halted: ["warning", "pause"],
  complete: ["good", "check"],
  superseded: ["neutral", "minus"],
};

export function Rollouts() {
  const live = usePaced("/api/releases", { topics: ["workers"] });
  return html`<${Loaded} from=${live}>${(/** @type {Schema<"ReleaseStatus">[]} */ releases) => {
    const versions = [...Map.groupBy(releases, ({ version }) => version)];
    versions.sort(([one], [other]) => other.localeCompare(one, "en", { numeric: true }));
    return versions.length
      ? versions.map(
          ([version, own]) =>
            html`<${Version} key=${version} version=${version} releases=${own} reload=${live.reload} />`,
        )
      : html`<${NoRelease} />`;
  }}<//>`;
}

/** A version is steered on all its platforms at once. @param {{ version: string, releases: Schema<"ReleaseStatus">[], reload: () => void }} props */
function Version({ version, releases, reload }) {
  const [isAsking, setAsking] = useState(false);
  /** @param {"POST" | "DELETE"} method @param {string} verb @param {string} done */
  const steer = async (method, verb, done) => {
    await send(method, `/api/releases/${encodeURIComponent(version)}${verb}`);
    toast(`${done} ${version}`);
    reload();
  };
  const halted = releases.filter(({ state }) => state === "halted").length;
  const actions = html`
    ${halted < releases.length && html`<${Button} icon="pause" onClick=${() => steer("POST", "/halt", "Halted")}>Halt<//>`}
    ${halted > 0 && html`<${Button} icon="play" onClick=${() => steer("POST", "/resume", "Resumed")}>Resume<//>`}
    <${Button} kind="danger" icon="trash" onClick=${() => setAsking(true)}>Withdraw<//>`;
  return html`<${Card} title="Version ${version}" actions=${actions} flush>
    <table class="table rollouts">
      <thead><tr><th>Platform</th><th>State</th><th>Progress</th><th class="number">Updated</th><th class="number">Updating</th>
        <th class="number">This stage allows</th></tr></thead>
      <tbody>${releases.map((release) => html`<${Rollout} key=${release.platform} release=${release} />`)}</tbody>
    </table>
    ${
      isAsking &&
      html`<${Dialog} title="Withdraw ${version}?" action="Withdraw" kind="danger" onClose=${() => setAsking(false)}
        onSubmit=${() => steer("DELETE", "", "Withdrew")}>
        <p>It is deleted from the coordinator. PCs that have it keep it, so undo a release with a newer one.</p>
      <//>`
    }
  <//>`;
}

/** @param {{ release: Schema<"ReleaseStatus"> }} props */
function Rollout({ release: { platform, state, reason, pcs_updated, pcs_updating, pcs_behind, pcs_allowed } }) {
  const total = pcs_updated + pcs_behind;
  const share = (/** @type {number} */ part) => (100 * part) / Math.max(total, 1);
  return html`<tr>
    <td>${platform}</td>
    <td class="worker-state"><div>
      <${Badge} tone=${STATES[state][0]} icon=${STATES[state][1]}>${state.replace("-", " ")}<//><small>${reason}</small>
    </div></td>
    <td><div class="progress" role="progressbar" aria-label="PCs updated" aria-valuenow=${Math.floor(share(pcs_updated))}>
      ${Object.entries({ finished: pcs_updated, started: pcs_updating }).map(
        ([look, part]) => part > 0 && html`<span class=${look} style=${{ width: `${share(part)}%` }} />`,
      )}
    </div></td>
    <td class="number">${count(pcs_updated)} <span class="muted">of ${count(total)}</span></td>
    <td class="number">${count(pcs_updating)}</td>
    <td class="number">${pcs_allowed >= total ? "all" : counted(pcs_allowed, "PC")}</td>
  </tr>`;
}

const NoRelease = () => html`<${Card}><div class="empty stack">
  <h2>No release is published</h2>
  <p>A release goes to 1 PC, then to 10, then to 100. Sign and publish one where you keep the release key:</p>
  <${CopyLine} text=${"gleaner release sign gleaner-client.exe --key release.key\ngleaner release publish RELEASE"} />
</div><//>`;
