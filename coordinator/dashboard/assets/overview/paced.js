// Live data that is costly to draw, or that changes with time alone.

import { useLive, useTopic } from "gleaner/live.js";
import { useRef } from "preact/hooks";

const AGE_MS_MAX = 10_000;

/**
 * Like `useLive`, but it rests between two loads however many topics fire, and loads every 10 s if none does.
 * @template T
 * @param {string} path
 * @param {{ query?: import("gleaner/api.js").Query, topics: string[], restMs?: number }} options
 * @returns {ReturnType<typeof useLive<T>>}
 */
export function usePaced(path, { query, topics, restMs = 950 }) {
  const live = useLive(path, { query });
  const pace = useRef({ loadedAt: performance.now(), isStale: false }).current;
  const loadIfDue = () => {
    if (performance.now() - pace.loadedAt < (pace.isStale ? restMs : AGE_MS_MAX)) return;
    Object.assign(pace, { loadedAt: performance.now(), isStale: false });
    live.reload();
  };
  useTopic("tick", loadIfDue);
  useTopic(topics, () => {
    pace.isStale = true;
    loadIfDue();
  });
  return live;
}
