/** @import { Page } from "./types.js" */
import { h } from "./dom.js";
import { number } from "./format.js";
import { link } from "./route.js";

/** @param {Page<unknown>} page @param {"offset" | "from"} key The key of the address that holds the page's offset. */
export function pager({ total, offset, limit, items }, key) {
  /** @param {string} name @param {number} to @param {boolean} possible */
  const turn = (name, to, possible) => h("a", { href: possible && link({ [key]: to > 0 ? String(to) : "" }), rel: name.toLowerCase() }, name);
  return h("div.pager", {},
    h("small", {}, `${number(offset + 1)}–${number(offset + items.length)} of ${number(total)}`),
    h("nav.segments", { "aria-label": "Pages" }, turn("Previous", offset - limit, offset > 0), turn("Next", offset + limit, offset + limit < total)));
}
