// A job's graph, if it has one.

import NetCard from "gleaner/graph/net-card.js";
import SortCard from "gleaner/graph/sort-card.js";
import { useWithStatus } from "gleaner/job/following.js";
import { Card, html, Notice } from "gleaner/ui.js";
import { useMemo } from "preact/hooks";

/** Tasks are counted from 1. @typedef {{ selected?: number | null, onSelect?: (task: number | null) => void }} Selection */

/** @param {{ job: Schema<"JobStatus"> } & Selection} props */
export default function JobGraph({ job, selected, onSelect }) {
  // Tasks that each have a result of their own wait for no other.
  const path = typeof job.result_parts === "number" ? `/api/jobs/${job.id}/graph` : null;
  /** @type {{ data?: Schema<"JobGraph">, error?: Error }} */
  const { data: graph, error } = useWithStatus(path, job);
  const card = useMemo(() => {
    const shared = { key: job.id, selected, onSelect };
    if (graph?.dag) return html`<${SortCard} dag=${graph.dag} ...${shared} />`;
    if (!graph?.nets.length && !graph?.nets_left_out) return null;
    return html`<${NetCard} nets=${graph.nets} leftOut=${graph.nets_left_out} ...${shared} />`;
  }, [job.id, JSON.stringify(graph), selected, onSelect]);
  return error ? html`<${Card} title="Graph"><${Notice} tone="error">${error.message}<//><//>` : card;
}
