// What someone should do something about.

import { counted } from "gleaner/format.js";
import { html, Notice } from "gleaner/ui.js";

/** @param {import("gleaner/overview/page.js").PartProps} props */
export function Attention({ overview: { workers, halted_rollouts, storage_fault }, isAdmin }) {
  const { unapproved, quarantined } = workers;
  const notices = [
    storage_fault &&
      html`<${Notice} tone="error"><b>Uploads are refused and jobs wait:</b> ${storage_fault}.${" "}
        <a href="#/jobs">Forget jobs that have ended</a> to free their space.<//>`,
    ...(halted_rollouts ?? []).map(
      ({ version, platform, reason }) =>
        html`<${Notice} tone="warning"><b>The rollout of ${version} for ${platform} is halted:</b> ${reason}.${" "}
          <a href="#/workers?tab=rollouts">See the rollouts</a><//>`,
    ),
    quarantined > 0 &&
      html`<${Notice} tone="warning"><b>${counted(quarantined, "worker")} in quarantine.</b>${" "}
        <a href="#/workers?state=quarantined">See why</a><//>`,
    isAdmin &&
      unapproved > 0 &&
      html`<${Notice}><b>${counted(unapproved, "PC")} awaiting approval.</b>${" "}
        <a href="#/workers?state=unapproved">Approve or reject</a><//>`,
  ].filter(Boolean);
  return (
    notices.length > 0 && html`<section class="overview-attention" aria-label="Needs attention">${notices}</section>`
  );
}
