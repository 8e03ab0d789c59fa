// What functions have done lately, as the controller keeps it. Both paths answer 404 on a server
// whose settings have `metrics: false`.

export const START_KINDS = ["fork", "thaw", "pool", "fresh"] as const;
export type StartKind = (typeof START_KINDS)[number];

export type UsageRange = "1h" | "24h";

/** The calls that ended in a stretch of time. Latencies are null if there were none. */
export interface Totals {
  calls: number;
  /** Those with a status of 5xx. */
  errors: number;
  p50Ms: number | null;
  p95Ms: number | null;
  p99Ms: number | null;
}

/** One function's figures, with a value for each step, oldest first. */
export interface Usage {
  range: UsageRange;
  /** When the first step began. */
  start: string;
  /** The server's time, which lies in the last step. */
  time: string;
  stepSeconds: number;
  total: Totals;
  calls: number[];
  errors: number[];
  p50Ms: (number | null)[];
  p95Ms: (number | null)[];
  p99Ms: (number | null)[];
  /** The most that there were at once. */
  instances: number[];
  starts: Record<StartKind, number[]>;
}

export interface RecentUsage {
  namespace: string;
  name: string;
  /** Over the last minute or so. */
  callsPerSecond: number;
  errorsPerSecond: number;
  /** Now. */
  instances: number;
  /** Over the last hour. */
  total: Totals;
  /** The last hour in 20 steps, oldest first. */
  calls: number[];
  errors: number[];
}

/** A function that has had neither a call nor an instance for an hour is left out. */
export interface UsageList {
  items: RecentUsage[];
}

/** Of every namespace that the token may view. */
export const USAGE_LIST_PATH = "/v1/usage";

export function usagePath(namespace: string, name: string, range: UsageRange): string {
  return `/v1/namespaces/${namespace}/functions/${name}/usage?range=${range}`;
}
