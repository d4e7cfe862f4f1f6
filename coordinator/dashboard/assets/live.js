// Data that stays current.

import { get, withQuery } from "gleaner/api.js";
import { topics as allTopics } from "gleaner/events.js";
import { useEffect, useRef, useState } from "preact/hooks";

/**
 * Calls back when a topic fires, and after a lost connection is back. With no topic, it does nothing.
 * @param {string | string[] | null} topics `jobs`, `job:ID`, `workers` or `tick`
 * @param {() => void} callback
 */
export function useTopic(topics, callback) {
  const latest = useRef(callback);
  latest.current = callback;
  const names = [topics ?? []].flat();
  useEffect(() => {
    const stop = new AbortController();
    for (const name of names.length ? [...names, "everything"] : []) {
      allTopics.addEventListener(name, () => latest.current(), { signal: stop.signal });
    }
    return () => stop.abort();
  }, [names.join()]);
}

/**
 * Loads a path, and again when a topic fires. The last answer stays while another query loads, or if the coordinator is away.
 * @template [T=any]
 * @param {string | null} path
 * @param {{ query?: import("gleaner/api.js").Query, topics?: string[] }} [options]
 * @returns {{ data: T | undefined, error: import("gleaner/api.js").ApiError | undefined, reload: () => void }}
 */
export function useLive(path, { query, topics = [] } = {}) {
  const [shown, show] = useState(/** @type {{ path?: string, data?: T, error?: any }} */ ({}));
  const reload = useRef(() => {});
  useEffect(() => {
    if (path === null) return;
    let [isWanted, isLoading, isStale] = [true, false, false];
    // One request at a time, so that a slow coordinator is not asked ever more often.
    reload.current = async () => {
      isStale = true;
      while (isWanted && isStale && !isLoading) {
        [isLoading, isStale] = [true, false];
        const next = await get(path, query).then(
          (data) => ({ path, data }),
          (error) => ({ path, error }),
        );
        if (isWanted) show((last) => ("error" in next && !next.error.status && last.path === path ? last : next));
        isLoading = false;
      }
    };
    reload.current();
    return () => {
      isWanted = false;
    };
  }, [path && withQuery(path, query)]);
  useTopic(topics, () => reload.current());
  const { data, error } = shown.path === path ? shown : {};
  return { data, error, reload: () => reload.current() };
}
