// The net that is being edited, and its history. The text is the truth; the coordinator changes it and says what it holds.

import { send } from "gleaner/api.js";
import { recall, remember } from "gleaner/editor/storage.js";
import { toast } from "gleaner/ui.js";
import { useEffect, useState } from "preact/hooks";

/**
 * @typedef {object} Work
 * @property {string} name
 * @property {string} text
 * @property {string} original The opened file as base64, for its encoding and line ends.
 * @property {Schema<"SentFile">[]} files
 */
/** @typedef {{ id: string }} Selection A rename changes its `id`, so that edits that wait behind it still apply. */

/** @type {Work} */
export const BLANK = { name: "net.toml", text: "", original: "", files: [] };
const UNDOS_MAX = 200;
const READ_DELAY_MS = 250;
/** Typing that pauses for less is undone in one step. */
const TYPING_PAUSE_MS = 1000;

/** @type {Map<string, Session>} */
const sessions = new Map();

export class Session {
  work = BLANK;
  past = /** @type {Work[]} */ ([]);
  future = /** @type {Work[]} */ ([]);
  /** Of the last text that was TOML. */
  outline = /** @type {Schema<"NetOutline"> | null} */ (null);
  /** Why the outline is not of the present text. */
  problem = /** @type {{ message: string, line?: number | null } | null} */ (null);
  selection = /** @type {Selection | null} */ (null);
  /** What the last run was given, by input. */
  inputs = /** @type {Map<string, string[]>} */ (new Map());
  onChange = () => {};
  #user;
  #queue = Promise.resolve();
  #typedAt = 0;
  #timer = 0;

  /** @param {string} user */
  constructor(user) {
    this.#user = user;
    this.inTurn(async () => {
      this.work = { ...BLANK, ...(await recall(user).catch(warnOfStorage)) };
    });
    this.read();
  }

  /** Runs after all that was asked for earlier. @template T @param {() => T | Promise<T>} action */
  inTurn(action) {
    const outcome = this.#queue.then(action).finally(() => this.onChange());
    this.#queue = outcome.then(
      () => {},
      () => {},
    );
    return outcome;
  }

  /** The edits are made up when their turn comes. @param {() => Schema<"NetEdit">[]} edits @param {() => void} [then] */
  edit(edits, then) {
    return this.inTurn(async () => {
      const { text } = this.work;
      /** @type {Schema<"EditedNet">} */
      const edited = await send("POST", "/api/nets/edit", { text, edits: edits() });
      if (text !== this.work.text) throw new Error("The text changed meanwhile, so that edit was not made.");
      if (edited.text !== text) this.#record({ text: edited.text });
      this.#show(edited);
      then?.();
    });
  }

  /** One step of the history. @param {Partial<Work>} change */
  change(change) {
    this.#record(change);
    this.read();
  }

  /** @param {string} text */
  type(text) {
    if (Date.now() - this.#typedAt < TYPING_PAUSE_MS) this.#set({ ...this.work, text });
    else this.#record({ text });
    this.#typedAt = Date.now();
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => this.read(), READ_DELAY_MS);
  }

  undo = () => this.#travel(this.past, this.future);
  redo = () => this.#travel(this.future, this.past);

  /** @param {string | null} id */
  select(id) {
    if (id !== this.selection?.id) this.selection = id ? { id } : null;
    this.onChange();
  }

  read() {
    return this.inTurn(() =>
      send("POST", "/api/nets/edit", { text: this.work.text }).then(
        (edited) => this.#show(edited),
        ({ message }) => {
          this.problem = { message };
        },
      ),
    );
  }

  /** @param {Schema<"EditedNet">} edited */
  #show({ outline, problem }) {
    this.outline = outline ?? this.outline;
    this.problem = problem ?? null;
  }

  /** @param {Partial<Work>} change */
  #record(change) {
    this.past.push(this.work);
    this.past.splice(0, this.past.length - UNDOS_MAX);
    this.future.length = 0;
    this.#set({ ...this.work, ...change });
  }

  /** @param {Work[]} from @param {Work[]} to */
  #travel(from, to) {
    return this.inTurn(() => {
      const work = from.pop();
      if (!work) return;
      to.push(this.work);
      this.#set(work);
      this.read();
    });
  }

  /** @param {Work} work */
  #set(work) {
    remember(this.#user, work, this.work).catch(warnOfStorage);
    this.work = work;
    this.#typedAt = 0;
    this.onChange();
  }
}

/** It outlives the page, so that the history is still there after a look at a job. @param {string} user */
export function useSession(user) {
  const session = sessions.get(user) ?? new Session(user);
  sessions.set(user, session);
  const [, redraw] = useState({});
  useEffect(() => {
    session.onChange = () => redraw({});
    session.onChange();
    return () => {
      session.onChange = () => {};
    };
  }, [session]);
  return session;
}

let hasWarned = false;

function warnOfStorage() {
  if (!hasWarned) toast("This browser cannot keep the net across a reload, so save it.", "error");
  hasWarned = true;
  return {};
}
