/** @import { Counts } from "./types.js" */
import { h } from "./dom.js";
import { clock, living, number, percent, phases } from "./format.js";

const height = 100;

/** A round number at or above n whose half is whole. @param {number} n */
function ceiling(n) {
  const unit = 10 ** Math.floor(Math.log10(Math.max(n, 1)));
  return [1, 1.2, 1.6, 2, 3, 4, 5, 6, 8, 10].map((m) => m * unit).find((top) => top >= n && top % 2 === 0) ?? n;
}

/**
 * Servers by phase over time, stacked.
 * @param {Counts[]} series
 * @param {number[]} times
 * @param {number | undefined} cursor The sample under the pointer.
 */
export function stackedChart(series, times, cursor) {
  const top = ceiling(Math.max(...series.map(living)));
  const last = series.length - 1;
  /** @param {number[]} values */
  const points = (values) => values.map((value, x) => `${x},${(height - (height * value) / top).toFixed(1)}`);

  let below = series.map(() => 0);
  const layers = phases.flatMap((phase) => {
    const floor = below;
    const roof = series.map((counts, i) => (floor[i] ?? 0) + counts[phase]);
    below = roof;
    if (series.every((counts) => counts[phase] === 0)) return [];
    // An edge is drawn only where the layer has any thickness, or it would cover the edge below it.
    const edge = points(roof).map((point, i) => (i > 0 && (series[i]?.[phase] || series[i - 1]?.[phase]) ? "L" : "M") + point);
    return [[
      h(`path.area.${phase}`, { d: `M${points(roof).join("L")}L${points(floor).reverse().join("L")}Z` }),
      h(`path.edge.${phase}`, { d: edge.join("") }),
    ]];
  });

  return h("div.chart", {},
    h("div.y-axis", {}, [top, top / 2, 0].map((n) => h("span", {}, number(n)))),
    h("div.plot", {},
      h("svg", { viewBox: `0 0 ${last} ${height}`, preserveAspectRatio: "none", role: "img", "aria-label": "Servers by state over time" },
        [0, height / 2, height].map((y) => h("line.grid", { x1: 0, x2: last, y1: y, y2: y })),
        layers.reverse().flat()),
      cursor !== undefined && h("div.cursor", { "--at": percent(cursor, last) }, h("span", {}, clock(times[cursor] ?? 0)))),
    h("div.x-axis", {}, [0, 1 / 3, 2 / 3].map((at) => h("span", {}, clock(times[Math.round(at * last)] ?? 0))), h("span", {}, "now")));
}

/**
 * One bar in parts.
 * @param {[tone: string, size: number][]} parts
 * @param {number} whole
 */
export function bar(parts, whole) {
  return h("span.bar", {}, parts.filter(([, size]) => size > 0).map(([tone, size]) => h(`i.${tone}`, { "--size": percent(size, whole) })));
}
