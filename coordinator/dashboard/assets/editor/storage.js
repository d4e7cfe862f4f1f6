// Keeps each user's work in this browser. The files are too large for localStorage.

/** @typedef {import("gleaner/editor/session.js").Work} Work */

const STORE = "work";
/** @type {IDBDatabase | undefined} */
let database;

/** @param {string} user @returns {Promise<Partial<Work>>} */
export async function recall(user) {
  const opening = indexedDB.open("gleaner-editor");
  opening.onupgradeneeded = () => opening.result.createObjectStore(STORE);
  database ??= await outcome(opening);
  const parts = database
    .transaction(STORE)
    .objectStore(STORE)
    .getAll(IDBKeyRange.bound([user], [user, []]));
  return Object.assign({}, ...(await outcome(parts)));
}

/** Writes the parts that differ. @param {string} user @param {Work} work @param {Work} before */
export function remember(user, work, before) {
  return new Promise((resolve, reject) => {
    if (!database) return resolve(null);
    const transaction = database.transaction(STORE, "readwrite");
    // Another tab may have stored another net, so the text never goes without its name.
    const { files, ...net } = work;
    transaction.objectStore(STORE).put(net, [user, "net"]);
    if (files !== before.files) transaction.objectStore(STORE).put({ files }, [user, "files"]);
    transaction.oncomplete = resolve;
    transaction.onabort = () => reject(transaction.error);
    transaction.commit();
  });
}

/** @template T @param {IDBRequest<T>} request @returns {Promise<T>} */
const outcome = (request) =>
  new Promise((resolve, reject) => {
    request.onsuccess = () => resolve(request.result);
    request.onerror = () => reject(request.error);
  });
