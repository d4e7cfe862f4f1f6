import { useLive } from "gleaner/live.js";
import { useEffect, useRef } from "preact/hooks";

/**
 * Loads a path, and again whenever `version` changes, so that a part of the page keeps step with the job's status.
 * @param {string | null} path
 * @param {unknown} version
 * @param {string[]} [topics]
 */
export function useFollowing(path, version, topics) {
  const live = useLive(path, { topics });
  const loaded = useRef({ path, version });
  useEffect(() => {
    if (loaded.current.path === path && loaded.current.version !== version) live.reload();
    loaded.current = { path, version };
  }, [path, version]);
  return live;
}

/** Loads a path whenever a running job's status is loaded, and when the job ends. @param {string | null} path @param {Schema<"JobStatus">} job */
export const useWithStatus = (path, job) =>
  useFollowing(path, every(job, Infinity), job.state === "running" ? ["tick"] : []);

/**
 * A version that changes when the job ends or starts again, and this often while it runs.
 * @param {Schema<"JobStatus">} job
 * @param {number} seconds
 */
export const every = (job, seconds) =>
  `${job.state} ${job.state === "running" ? Math.floor(job.seconds / seconds) : job.seconds}`;
