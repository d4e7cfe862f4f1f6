// Requests to the coordinator. In a report, the answers are in the page.

const TOKEN_KEY = "gleaner-token";
const embedded = document.getElementById("answers")?.textContent;

/** @type {Record<string, any> | null} */
export const snapshot = embedded ? JSON.parse(embedded) : null;
export const isReport = snapshot !== null;

/** After this, one slow answer holds up the others no longer. */
const TOGETHER_MS_MAX = 500;
/** The requests of the `together` that is running. @type {Promise<unknown>[] | null} */
let round = null;

/** @typedef {Record<string, string | number | boolean | null | undefined>} Query */

export class ApiError extends Error {
  /** @param {number} status 0 if there was no answer. @param {string} message */
  constructor(status, message) {
    super(message.replace(/^[a-z]+ /, (word) => word[0].toUpperCase() + word.slice(1)));
    this.status = status;
  }
}

/** @param {string} path @param {Query} [query] @returns {Promise<any>} */
export async function get(path, query) {
  if (snapshot && path in snapshot) return snapshot[path];
  if (snapshot) throw new ApiError(404, "This report does not have that.");
  const [answer, companions] = [request(withQuery(path, query)).then((response) => response.json()), round];
  companions?.push(answer);
  await answer;
  if (companions) await Promise.race([Promise.allSettled(companions), pause(TOGETHER_MS_MAX)]);
  return answer;
}

/** What it asks for is answered all at once, so that the page is drawn once and not for each answer. @param {() => void} ask */
export function together(ask) {
  round = [];
  ask();
  round = null;
}

const pause = (/** @type {number} */ ms) => new Promise((resolve) => setTimeout(resolve, ms));

/** @param {"POST" | "PUT" | "DELETE"} method @param {string} path @param {unknown} [body] @returns {Promise<any>} */
export async function send(method, path, body) {
  const response = await request(path, { method, body: JSON.stringify(body) });
  return response.status === 204 ? null : response.json();
}

/** Has the browser save it, however large. The ticket is refused if the download would be. @param {string} path */
export async function download(path) {
  const { ticket } = await send("POST", "/api/tickets", { path });
  Object.assign(document.createElement("a"), { href: withQuery(path, { ticket }), download: "" }).click();
}

/** Calls it when another tab signs in or out. @param {() => void} listener */
export function onOtherTabsLogin(listener) {
  addEventListener("storage", ({ key }) => key === TOKEN_KEY && listener());
}

/** @param {string} code */
export async function signIn(code) {
  localStorage.setItem(TOKEN_KEY, (await send("POST", "/api/sign-in", { code })).token);
}

export async function signOut() {
  await send("POST", "/api/sign-out");
  localStorage.removeItem(TOKEN_KEY);
  dispatchEvent(new Event("signedout"));
}

/** Fails unless it succeeds. @param {string} url @param {RequestInit} [options] */
export async function request(url, options) {
  const headers = { authorization: `Bearer ${localStorage.getItem(TOKEN_KEY)}`, "content-type": "application/json" };
  const response = await fetch(url, { ...options, headers }).catch(() => {
    throw new ApiError(0, "The coordinator did not answer.");
  });
  if (response.ok) return response;
  if (response.status === 401)
    dispatchEvent(new CustomEvent("signedout", { detail: localStorage.getItem(TOKEN_KEY) !== null }));
  const problem = await response.json().catch(() => ({ error: `${response.status} ${response.statusText}` }));
  throw new ApiError(response.status, problem.error);
}

/** @param {string} path @param {Query} [query] */
export function withQuery(path, query = {}) {
  const given = Object.entries(query).filter(([, value]) => value != null && value !== "");
  return given.length ? `${path}?${new URLSearchParams(given.map(([name, value]) => [name, String(value)]))}` : path;
}
