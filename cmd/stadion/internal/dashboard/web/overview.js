/** @import { Fleet, Overview, Page } from "./types.js" */
import { bar, stackedChart } from "./chart.js";
import { h, render } from "./dom.js";
import { duration, empty, living, number, percent, phaseName, phases } from "./format.js";
import { pager } from "./pager.js";
import { get, lifeOf, link, only, timeWindow } from "./route.js";

/** @typedef {{ fleet: string, index: number }} Cursor */

/** @param {Overview} overview @param {Cursor | undefined} cursor */
export function renderOverview(overview, cursor) {
  render("problems", overview.problems.map((problem) => h("p.notice.failure", { role: "alert" }, problem)));
  render("totals", totals(overview));
  renderFleets(overview, cursor);
  render("endings", endings(overview));
  render("failures", failures(overview));
  render("nodes", nodes(overview));
}

/** @param {Overview} overview */
function totals({ counts, causes }) {
  const all = living(counts);
  const ended = causes.reduce((sum, { count }) => sum + count, 0);
  const failed = causes.reduce((sum, { count, failure }) => sum + (failure ? count : 0), 0);
  const notes = {
    allocated: `${Math.round(parseFloat(percent(counts.allocated, all)))}% of ${number(all)} servers`,
    reserved: "held by their games",
    ready: "waiting for a match",
    starting: "on their way to Ready",
  };
  return [
    ...phases.map((phase) => h(`a.card.total.${phase}`, only({ phase }),
      h("span.key", {}, phaseName(phase)), h("strong", {}, number(counts[phase])), h("small", {}, notes[phase]))),
    h("a.card.total.over", only({ ended: "1" }), h("span.key", {}, "Ended"), h("strong", {}, number(ended)),
      h("small", {}, failed > 0 && [h("b.failure", {}, `${number(failed)} failed`), " "], `in the last ${timeWindow()[1]}`)),
  ];
}

/** @param {Overview} overview @param {Cursor | undefined} cursor */
export function renderFleets(overview, cursor) {
  if (overview.fleets.total === 0) {
    render("fleets", h("div.card", {}, overview.loading
      ? empty("Reading the cluster…")
      : empty("No fleets yet", "Create one, and it appears here: ", h("code", {}, "kubectl apply -f fleet.yaml"))));
    return;
  }
  render("fleets", overview.fleets.items.map((fleet) => fleetCard(fleet, overview.times, cursor)), rest(overview.fleets, "fleets"));
}

/** @param {Fleet} fleet @param {number[]} times @param {Cursor | undefined} cursor */
function fleetCard(fleet, times, cursor) {
  const key = `${fleet.namespace}/${fleet.name}`;
  const index = cursor?.fleet === key ? cursor.index : undefined;
  const counts = (index !== undefined && fleet.series[index]) || fleet.counts;
  return h("article.card.fleet", { "data-fleet": key },
    h("div.fleet-head", {},
      h("div", {},
        h("h2", {}, h("a", only({ fleet: key }), fleet.name), h("span.tag", {}, fleet.namespace)),
        h("small", {}, [
          `${number(living(fleet.counts))} of ${number(fleet.desired)} servers`,
          fleet.revision > 0 && `revision ${fleet.revision}`,
          fleet.autoscaler && "autoscaled",
        ].filter(Boolean).join(" · "))),
      h("div.legend", {}, phases.map((phase) => h(`a.${phase}`, { ...only({ fleet: key, phase }), "data-zero": counts[phase] === 0 },
        h("span.key", {}, phaseName(phase)), h("strong", {}, number(counts[phase])))))),
    stackedChart(fleet.series, times, index),
    rollout(fleet),
    fleet.status === "Stalled" && h("p.notice.failure", {}, h("b", {}, "Stalled"), " by ", fleet.message),
    fleet.warnings?.map((warning) => h("p.notice.starting", {}, warning)));
}

/** @param {Fleet} fleet */
function rollout({ status, revision, updated, old }) {
  if (old === 0) return false;
  const done = !["RollingOut", "Stalled", "Pending"].includes(status);
  return h("div.rollout", {},
    h("span.badge.accent", {}, done ? "Rolled out" : "Rolling out"),
    bar([["accent", updated]], updated + old),
    h("small", {}, `${number(updated)} on revision ${revision}, ${number(old)} ${done ? "finishing matches on an older one" : "on an older one"}`));
}

/** @param {Overview} overview */
function endings({ causes }) {
  const most = Math.max(...causes.map(({ count }) => count));
  return [
    h("div.toolbar", {}, h("h2", {}, "Why servers ended"), h("small", {}, `last ${timeWindow()[1]}`)),
    causes.length === 0
      ? empty("None has ended", "Each ending is counted here under its cause.")
      : h("div.meters", {}, causes.map(({ cause, meaning, failure, count }) => h("a", { ...only({ ended: "1", cause }), title: meaning },
        h("span.name", {}, cause), bar([[failure ? "failure" : "over", count]], most), h("b", {}, number(count))))),
  ];
}

/** @param {Overview} overview */
function failures(overview) {
  return overview.failures.length === 0 ? [] : [
    h("h2", {}, "Latest failures"),
    h("div.feed", {}, overview.failures.map((server) => {
      const last = server.steps.at(-1);
      return last && h("a", { href: lifeOf(server) },
        h("span.mono", {}, server.name), h("small", {}, `${duration(Date.parse(overview.now) - Date.parse(last.at))} ago`),
        h("small.detail", {}, h("b.failure", {}, last.cause), " ", last.message || last.meaning));
    })),
  ];
}

/** @param {Overview} overview */
function nodes(overview) {
  const shown = overview.nodes.items;
  const most = Math.max(...shown.map(({ counts }) => living(counts)));
  return [
    h("div.toolbar", {}, h("h2", {}, "Nodes"), h("small", {}, "busiest first")),
    shown.length === 0
      ? empty("No nodes")
      : h("div.meters", {}, shown.map(({ name, trouble, counts }) => h("a",
        { ...only({ node: name }), title: `${name}: ${phases.map((phase) => `${counts[phase]} ${phaseName(phase)}`).join(", ")}` },
        h("span.name", {}, name, trouble && h("small.failure", {}, trouble)),
        bar(phases.map((phase) => [phase, counts[phase]]), most),
        h("b", {}, number(living(counts)))))),
    ...rest(overview.nodes, "nodes"),
  ];
}

/**
 * The way to the rest of a list: a link while only its first few are shown, and then a pager.
 * @param {Page<unknown>} page @param {string} name
 */
function rest(page, name) {
  const partial = page.total > page.items.length;
  if (get("all") === name) return [partial && pager(page, "from"), h("a.more", { href: link({ all: "", from: "" }) }, "Show fewer")];
  return [partial && h("a.more", { href: link({ all: name, from: "" }) }, `Show more of the ${number(page.total)} ${name}`)];
}
