// The coordinator's event stream, turned into topics. EventSource cannot send a token, so this reads it itself.

import { request, together } from "gleaner/api.js";

/** Any faster, and a browser on a small coordinator takes a noticeable share of its cores. */
const TICK_MS = 2000;
/** The server says something at least every 15 s. */
const SILENCE_MS_MAX = 40_000;

/** Fires each topic, and `everything` when anything may have been missed. */
export const topics = new EventTarget();

/** @param {(isConnected: boolean) => void} onChange @returns {() => void} what stops it */
export function follow(onChange) {
  /** @type {AbortController | null} */
  let stream = null;
  let [heardAt, timer] = [0, 0];
  const listen = async () => {
    stream = new AbortController();
    heardAt = performance.now();
    await read(stream.signal, (names) => {
      heardAt = performance.now();
      if (names.has("everything")) {
        onChange(true);
        wind();
      }
      fire(names);
    }).catch(() => {});
    if (!document.hidden) onChange(false);
    stream = null;
  };
  // A hidden tab gives its connection back, since a browser has only six for each server.
  const tick = () => {
    wind();
    if (document.hidden || performance.now() - heardAt > SILENCE_MS_MAX) stream?.abort();
    if (document.hidden) return;
    if (stream) fire(["tick"]);
    else listen();
  };
  const wind = () => {
    clearTimeout(timer);
    timer = setTimeout(tick, TICK_MS);
  };
  document.addEventListener("visibilitychange", tick);
  tick();
  return () => {
    clearTimeout(timer);
    document.removeEventListener("visibilitychange", tick);
    stream?.abort();
  };
}

/** @param {Iterable<string>} names */
function fire(names) {
  together(() => {
    for (const name of names) topics.dispatchEvent(new Event(name));
  });
}

/** @param {AbortSignal} signal @param {(topics: Set<string>) => void} onTopics */
async function read(signal, onTopics) {
  const reader = (await request("/api/events", { signal })).body?.pipeThrough(new TextDecoderStream()).getReader();
  let unfinished = "";
  for (let piece = await reader?.read(); piece?.value; piece = await reader?.read()) {
    const events = (unfinished + piece.value).split("\n\n");
    unfinished = events.pop() ?? "";
    onTopics(new Set(events.flatMap(topicsOf)));
  }
}

/** @param {string} event */
function topicsOf(event) {
  const [, name, data] = event.match(/^event: (.*)\ndata: (.*)$/s) ?? [];
  if (name === "job" || name === "forgotten") return ["jobs", `job:${JSON.parse(data).id}`];
  return name === "ready" ? ["everything"] : name ? [name] : [];
}
