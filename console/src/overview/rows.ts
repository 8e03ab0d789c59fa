// What the overview says of each function, and which ones it shows in what order.

import { compareText, keyOf } from "../api/collection";
import { functionState, type FunctionState } from "../api/function-state";
import type { KaonFunction, NodeInfo } from "../api/objects";
import type { RecentUsage } from "../api/usage";

/** From this share of the last minute's calls, errors are the function's state. */
const FAILING_SHARE = 0.05;

export interface Row {
  fn: KaonFunction;
  state: FunctionState;
  usage: RecentUsage | undefined;
  instances: number | undefined;
}

function stateOf(fn: KaonFunction, usage?: RecentUsage, problem?: string): FunctionState {
  const release = functionState(fn);
  if (release.tone === "bad") return release;
  if (problem) return { label: "In trouble", tone: "bad", detail: problem };
  if (
    usage?.errorsPerSecond &&
    usage.errorsPerSecond >= FAILING_SHARE * usage.callsPerSecond &&
    release.tone === "good"
  ) {
    return { label: "Calls failing", tone: "warn" };
  }
  return release;
}

export function makeRows(
  functions: KaonFunction[],
  usages: RecentUsage[] = [],
  node?: NodeInfo,
): Row[] {
  const usageByKey = new Map(usages.map((usage) => [keyOf({ metadata: usage }), usage]));
  return functions.map((fn) => {
    const usage = usageByKey.get(keyOf(fn));
    const load = node?.functions?.[fn.metadata.uid];
    const instances = node ? (load?.instances ?? 0) : usage?.instances;
    return { fn, usage, instances, state: stateOf(fn, usage, load?.problem) };
  });
}

export function needsAttention({ state }: Row): boolean {
  return state.tone === "bad" || state.tone === "warn";
}

export function isRunning({ instances }: Row): boolean {
  return Boolean(instances);
}

export function errorShare({ usage }: Row): number | undefined {
  return usage?.total.calls ? usage.total.errors / usage.total.calls : undefined;
}

/** Rows that have every word. `runtime:NAME` is that runtime and no other. */
export function search(rows: Row[], typed: string): Row[] {
  const words = typed.toLowerCase().split(/\s+/).filter(Boolean);
  if (words.length === 0) return rows;
  return rows.filter(({ fn, state }) => {
    const labels = Object.entries(fn.metadata.labels ?? {}).map(
      ([key, value]) => `${key}=${value}`,
    );
    const text = [keyOf(fn), fn.spec.runtime, state.label, ...labels].join(" ").toLowerCase();
    return words.every((word) => text.includes(word) || word === `runtime:${fn.spec.runtime}`);
  });
}

type Comparison = (a: Row, b: Row) => number;

const URGENCY = { bad: 3, warn: 2, busy: 0, good: 0, neutral: 0 };

function mostFirst(figure: (row: Row) => number | null | undefined): Comparison {
  return (a, b) => (figure(b) ?? -1) - (figure(a) ?? -1);
}

const COMPARISONS = {
  name: (a, b) => compareText(a.fn.metadata.name, b.fn.metadata.name),
  state: mostFirst((row) => URGENCY[row.state.tone]),
  calls: mostFirst((row) => row.usage?.total.calls),
  rate: mostFirst((row) => row.usage?.callsPerSecond),
  errors: mostFirst(errorShare),
  p50: mostFirst((row) => row.usage?.total.p50Ms),
  p99: mostFirst((row) => row.usage?.total.p99Ms),
  instances: mostFirst((row) => row.instances),
} satisfies Record<string, Comparison>;

export type SortKey = keyof typeof COMPARISONS;

export interface Order {
  key: SortKey;
  reversed: boolean;
}

/** From the address, where it is such as `rate` or `-rate`. */
export function parseOrder(text = ""): Order {
  const key = text.replace(/^-/, "");
  if (!Object.hasOwn(COMPARISONS, key)) return { key: "state", reversed: false };
  return { key: key as SortKey, reversed: key !== text };
}

/** Rows that tie keep their order. */
export function sort(rows: Row[], { key, reversed }: Order): Row[] {
  const compare = COMPARISONS[key];
  return [...rows].sort(reversed ? (a, b) => compare(b, a) : compare);
}
