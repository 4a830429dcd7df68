/** @import { Page, Server } from "./types.js" */
import { h, render } from "./dom.js";
import { duration, empty, stateBadge } from "./format.js";
import { pager } from "./pager.js";
import { get, lifeOf, link, timeWindow } from "./route.js";

const chips = /** @type {const} */ (["fleet", "phase", "node", "cause"]);

/** @param {Page<Server>} page @param {number} now */
export function renderTable(page, now) {
  const ended = get("ended") !== "";
  render("filters",
    h("nav.segments", { "aria-label": "Which servers" },
      h("a", { href: link({ ended: "", cause: "", offset: "" }), "aria-current": !ended }, "Present"),
      h("a", { href: link({ ended: "1", phase: "", node: "", offset: "" }), "aria-current": ended }, "Ended")),
    chips.filter(get).map((key) => h("a.chip", { href: link({ [key]: "", offset: "" }), title: "Remove this filter" },
      h("small", {}, key === "phase" ? "state" : key), get(key), h("small", { "aria-hidden": true }, "×"))));

  if (page.total === 0) {
    render("table", empty("No server matches", ended ? `Only those that ended in the last ${timeWindow()[1]} are listed.` : "If it has gone, look under Ended."));
    return;
  }
  const columns = ended ? ["Ended", "Lived"] : ["For", "Address", "Node"];
  render("table",
    h("div.scroll", {}, h("table", {},
      h("thead", {}, h("tr", {}, ["Name", "Fleet", "State", ...columns, "Why"].map((name) => h("th", { scope: "col", "data-column": name }, name)))),
      h("tbody", {}, page.items.map((server) => row(server, ended, now))))),
    pager(page, "offset"));
}

/** @param {Server} server @param {boolean} ended @param {number} now */
function row(server, ended, now) {
  const first = server.steps[0];
  const last = server.steps.at(-1);
  const since = last ? Date.parse(last.at) : now;
  const cells = ended
    ? [h("td", {}, `${duration(now - since)} ago`), h("td", {}, first && duration(since - Date.parse(first.at)))]
    : [h("td", {}, duration(now - since)), h("td.mono", {}, server.address), h("td", {}, server.node)];
  return h("tr", {},
    h("td.mono", {}, h("a", { href: lifeOf(server), title: `${server.namespace}/${server.name}` }, server.name)),
    h("td", {}, server.fleet),
    h("td", {}, stateBadge(server)),
    cells,
    h("td", {}, last && [h(last.failure ? "b.failure" : "b", {}, last.cause), " ", h("span.muted", {}, last.message || last.meaning)]));
}
