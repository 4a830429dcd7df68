// What is shown lives in the address after the #, so every view can be bookmarked and every control is a link.

/** @typedef {"window" | "fleet" | "phase" | "node" | "cause" | "ended" | "search" | "offset" | "server" | "all" | "from"} Key */

/** The keys that choose the rows of the table. */
export const filterKeys = /** @type {const} */ (["fleet", "phase", "node", "cause", "ended", "search", "offset"]);

const current = () => new URLSearchParams(location.hash.replace(/^#\/?/, ""));

/** @param {Key} key */
export const get = (key) => current().get(key) ?? "";

/**
 * The address of the present view with some keys changed. An empty value removes its key.
 * @param {Partial<Record<Key, string>>} changes
 */
export function link(changes) {
  const params = current();
  for (const [key, value] of Object.entries(changes)) {
    if (value) params.set(key, value);
    else params.delete(key);
  }
  return `#${params.size ? params : "/"}`;
}

/**
 * Attributes of a link that shows only these servers, and brings the table into view.
 * @param {Partial<Record<Key, string>>} filter
 */
export function only(filter) {
  return { href: link({ ...Object.fromEntries(filterKeys.map((key) => [key, ""])), ...filter }), "data-reveal": "servers" };
}

/** The address that opens a server's life. @param {{ namespace: string, name: string, uid: string }} server */
export const lifeOf = ({ namespace, name, uid }) => link({ server: `${namespace}/${name}/${uid}` });

export const windows = /** @type {const} */ ([["5m", "5 minutes"], ["15m", "15 minutes"], ["1h", "hour"]]);

/** The stretch of time that is shown, and its name in a sentence. */
export const timeWindow = () => windows.find(([value]) => value === get("window")) ?? windows[1];
