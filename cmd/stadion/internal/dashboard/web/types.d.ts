// What the dashboard's API sends. Times are RFC 3339.

/** The states, as far as they differ to someone who runs a fleet. */
export type Phase = "starting" | "ready" | "reserved" | "allocated" | "over";
export type Counts = Record<Exclude<Phase, "over">, number>;

export interface Overview {
  cluster: string;
  /** Empty when all namespaces are shown. */
  namespace: string;
  now: string;
  loading: boolean;
  problems: string[];
  counts: Counts;
  /** The times that every series is sampled at, in milliseconds. */
  times: number[];
  fleets: Page<Fleet>;
  nodes: Page<Node>;
  causes: Cause[];
  failures: Server[];
}

export interface Fleet {
  namespace: string;
  name: string;
  desired: number;
  autoscaler?: string;
  counts: Counts;
  series: Counts[];
  revision: number;
  updated: number;
  old: number;
  status: string;
  message?: string;
  warnings?: string[];
}

export interface Node {
  name: string;
  trouble?: string;
  counts: Counts;
}

export interface Cause {
  cause: string;
  meaning: string;
  failure: boolean;
  count: number;
}

export interface Step {
  state: string;
  phase: Phase;
  at: string;
  cause: string;
  meaning: string;
  failure: boolean;
  message?: string;
}

export interface Server {
  namespace: string;
  name: string;
  uid: string;
  fleet?: string;
  node?: string;
  address?: string;
  state: string;
  phase: Phase;
  gone: boolean;
  steps: Step[];
  labels?: Record<string, string>;
  places?: { name: string; used: number; capacity: number }[];
}

export interface Detail extends Server {
  verdict: string;
  advice?: string;
  traceID: string;
  traceURL?: string;
}

/** A part of a list. */
export interface Page<T> {
  total: number;
  offset: number;
  limit: number;
  items: T[];
}
