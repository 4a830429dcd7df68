/** @import { Detail, Overview, Page, Server } from "./types.js" */
/** @import { Cursor } from "./overview.js" */
import { byId, h, render } from "./dom.js";
import { renderDrawer } from "./drawer.js";
import { renderFleets, renderOverview } from "./overview.js";
import { filterKeys, get, link, timeWindow, windows } from "./route.js";
import { renderTable } from "./table.js";

const drawer = /** @type {HTMLDialogElement} */ (byId("drawer"));
const search = /** @type {HTMLInputElement} */ (byId("search"));

/** @type {Overview | undefined} */
let overview;
/** @type {Cursor | undefined} */
let cursor;
/** @type {EventSource | undefined} */
let stream;

/**
 * Opens the one stream that carries all of the present view. A hidden tab holds none, since browsers allow only six
 * connections to one address.
 */
function subscribe() {
  stream?.close();
  if (document.hidden) return;
  const query = new URLSearchParams({ window: timeWindow()[0], server: get("server"), all: get("all"), from: get("from") });
  for (const key of filterKeys) query.set(key, get(key));
  stream = new EventSource(`api/live?${query}`);
  let first = true;
  stream.onmessage = (event) => {
    show(JSON.parse(event.data), first);
    first = false;
  };
  stream.onerror = () => {
    renderStatus(false);
    // The browser retries a broken stream by itself, but not a refused one.
    if (stream?.readyState === EventSource.CLOSED) setTimeout(subscribe, 3000);
  };
}

/** @param {{ overview: Overview, page: Page<Server>, detail?: Detail }} frame @param {boolean} first */
function show(frame, first) {
  overview = frame.overview;
  const now = Date.parse(overview.now);
  renderStatus(true);
  renderOverview(overview, cursor);
  // Rows hold still under a mouse, or those of a busy cluster could not be clicked.
  if (first || !matchMedia("(hover: hover)").matches || !document.querySelector("tbody:hover")) renderTable(frame.page, now);
  if (get("server") && !overview.loading) {
    renderDrawer(frame.detail, now);
    if (!drawer.open) drawer.showModal();
  }
}

/** @param {boolean} connected */
function renderStatus(connected) {
  const [tone, state] = !connected ? ["failure", "Disconnected"]
    : overview?.problems.length ? ["failure", "Incomplete"]
    : overview?.loading ? ["starting", "Loading"] : ["ready", "Live"];
  document.body.classList.toggle("stale", !connected);
  document.title = overview ? `${overview.cluster} · Stadion` : "Stadion";
  render("status",
    overview && [h("b", {}, overview.cluster), h("span.muted", {}, overview.namespace || "all namespaces")],
    h(`span.badge.${tone}`, {}, state));
}

function navigate() {
  render("window", windows.map(([value]) => h("a", { href: link({ window: value }), "aria-current": value === timeWindow()[0] }, value)));
  if (search.value !== get("search")) search.value = get("search");
  if (!get("server")) drawer.close();
  subscribe();
}

/** @param {PointerEvent} event */
function moveCursor(event) {
  if (!overview) return;
  const plot = event.type === "pointermove" && event.target instanceof Element ? event.target.closest(".plot") : null;
  const fleet = plot?.closest("[data-fleet]")?.getAttribute("data-fleet");
  const before = cursor;
  cursor = undefined;
  if (plot && fleet) {
    const { left, width } = plot.getBoundingClientRect();
    cursor = { fleet, index: Math.round(Math.min(1, Math.max(0, (event.clientX - left) / width)) * (overview.times.length - 1)) };
  }
  if (cursor?.fleet !== before?.fleet || cursor?.index !== before?.index) renderFleets(overview, cursor);
}

function setUpTheme() {
  const root = document.documentElement;
  root.dataset.theme = localStorage.getItem("theme") ?? "";
  byId("theme").addEventListener("click", () => {
    const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
    const next = (root.dataset.theme || system) === "dark" ? "light" : "dark";
    // Choosing what the system has chosen means following it again.
    root.dataset.theme = next === system ? "" : next;
    localStorage.setItem("theme", root.dataset.theme);
  });
}

setUpTheme();
addEventListener("hashchange", navigate);
document.addEventListener("visibilitychange", subscribe);
byId("fleets").addEventListener("pointermove", moveCursor);
byId("fleets").addEventListener("pointerleave", moveCursor);
search.addEventListener("input", () => {
  history.replaceState(null, "", link({ search: search.value, offset: "" }));
  navigate();
});
drawer.addEventListener("close", () => {
  if (get("server")) location.hash = link({ server: "" });
});
document.addEventListener("click", ({ target }) => {
  if (target === drawer) drawer.close();
  const reveal = target instanceof Element && target.closest("[data-reveal]")?.getAttribute("data-reveal");
  if (reveal) byId(reveal).scrollIntoView();
});
document.addEventListener("keydown", (event) => {
  if (event.key !== "/" || event.target === search || drawer.open) return;
  event.preventDefault();
  search.focus();
});
navigate();
