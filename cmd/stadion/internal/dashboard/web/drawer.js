/** @import { Detail, Step } from "./types.js" */
import { bar } from "./chart.js";
import { h, render } from "./dom.js";
import { clock, duration, empty, number, percent, stateBadge, tone } from "./format.js";
import { link } from "./route.js";

/** @param {Detail | undefined} server @param {number} now */
export function renderDrawer(server, now) {
  const close = h("a.icon", { href: link({ server: "" }), "aria-label": "Close" },
    h("svg", { viewBox: "0 0 16 16" }, h("path", { d: "M4 4l8 8M12 4l-8 8" })));
  if (!server) {
    render("drawer", h("div.sheet", {}, h("div.toolbar", {}, h("h2", {}, "Not found"), close),
      empty("The cluster has no record of this server", "An ending is kept as long as the cluster keeps Events: an hour, by default.")));
    return;
  }
  const labels = Object.entries(server.labels ?? {});
  render("drawer", h("div.sheet", {},
    h("div.toolbar", {}, h("h2.mono", {}, server.name), stateBadge(server), server.gone && h("span.tag", {}, "gone"), close),
    h(`p.notice.verdict.${server.steps.at(-1)?.failure ? "failure" : server.phase}`, {}, server.verdict, server.advice && h("small", {}, server.advice)),
    h("h3", {}, "Its life"),
    waterfall(server, now),
    h("h3", {}, "Details"),
    h("dl", {},
      fact("Namespace", server.namespace), fact("Fleet", server.fleet), fact("Node", server.node), fact("Address", server.address),
      fact("Trace", server.traceURL
        ? h("a.mono.external", { href: server.traceURL, target: "_blank", rel: "noreferrer" }, server.traceID)
        : h("span.mono", {}, server.traceID)),
      fact("Terminal", h("code", {}, `stadion why -n ${server.namespace} ${server.name}`))),
    server.places && [h("h3", {}, "Counters and lists"), h("div.meters", {}, server.places.map(({ name, used, capacity }) =>
      h("div", {}, h("span.name", {}, name), bar([["allocated", used]], capacity), h("b", {}, `${number(used)} / ${number(capacity)}`))))],
    labels.length > 0 && [h("h3", {}, "Labels"), h("div.labels", {}, labels.map(([key, value]) => h("code", {}, h("span.muted", {}, `${key}=`), value)))]));
}

/** @param {string} name @param {Node | string | undefined} value */
const fact = (name, value) => (value ? [h("dt", {}, name), h("dd", {}, value)] : []);

/** @param {Detail} server @param {number} now */
function waterfall({ steps, phase }, now) {
  const times = steps.map((step) => Date.parse(step.at));
  const start = times[0] ?? now;
  const end = Math.max(phase === "over" ? start : now, ...times);
  return h("ol.waterfall", {}, steps.map((step, i) => {
    const from = times[i] ?? start;
    const to = times[i + 1] ?? end;
    const final = step.phase === "over" && i === steps.length - 1;
    return h(`li.${tone(step)}`, {},
      h("span.key", {}, step.state),
      h("span.track", {}, h("i", { "--at": percent(from - start, end - start), "--size": percent(to - from, end - start) })),
      h("b", {}, final ? "end" : duration(to - from)),
      h("small", {}, clock(from)),
      why(step));
  }));
}

/** @param {Step} step */
const why = ({ cause, meaning, message }) => h("small.why", {}, h("b", {}, cause), " ", message || meaning);
