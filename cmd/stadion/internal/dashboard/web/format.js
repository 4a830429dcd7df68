/** @import { Counts, Phase } from "./types.js" */
import { h } from "./dom.js";

/** The phases of a living server, from the bottom of a stack to its top. */
export const phases = /** @type {const} */ (["allocated", "reserved", "ready", "starting"]);

/** @param {Phase} phase */
export const phaseName = (phase) => phase.charAt(0).toUpperCase() + phase.slice(1);

/** @param {Counts} counts */
export const living = (counts) => phases.reduce((sum, phase) => sum + counts[phase], 0);

const numbers = new Intl.NumberFormat();
const clocks = new Intl.DateTimeFormat(undefined, { timeStyle: "medium", hourCycle: "h23" });

/** @param {number} n */
export const number = (n) => numbers.format(n);

/** @param {number | string} time */
export const clock = (time) => clocks.format(new Date(time));

/** @param {number} ms */
export function duration(ms) {
  const s = Math.max(0, ms) / 1000;
  if (s < 1) return `${Math.round(s * 1000)} ms`;
  if (s < 10) return `${s.toFixed(1)} s`;
  if (s < 60) return `${Math.floor(s)} s`;
  if (s < 3600) return `${Math.floor(s / 60)} min ${Math.floor(s % 60)} s`;
  if (s < 86400) return `${Math.floor(s / 3600)} h ${Math.floor((s % 3600) / 60)} min`;
  return `${Math.floor(s / 86400)} d ${Math.floor((s % 86400) / 3600)} h`;
}

/** @param {number} part @param {number} whole */
export const percent = (part, whole) => `${whole > 0 ? ((100 * part) / whole).toFixed(2) : 0}%`;

/** The class that colours a state. @param {{ state: string, phase: Phase }} of */
export const tone = ({ state, phase }) => (state === "Unhealthy" || state === "Error" ? "failure" : phase);

/** @param {{ state: string, phase: Phase }} of */
export const stateBadge = (of) => h(`span.badge.${tone(of)}`, {}, of.state);

/** @param {string} title @param {...(Node | string)} advice */
export const empty = (title, ...advice) => h("div.empty", {}, h("strong", {}, title), h("p", {}, ...advice));
