// How many dead letters each trigger and function has.

import { useMemo } from "preact/hooks";

import { usePoll, type Polled } from "../api/poll";

const POLL_MS = 4000;

export interface LetterCount {
  namespace: string;
  /** Absent for async calls. */
  trigger?: string;
  function: string;
  count: number;
  latest: string;
}

/** What is absent or empty lets all through. A trigger or a function needs a namespace. */
export type Filter = Partial<Record<"namespace" | "trigger" | "function", string>>;

/** Undefined until the counts have come. */
export type LetterCounter = (filter: Filter) => number | undefined;

export function useLetterCounts(version?: unknown): Polled<{ items: LetterCount[] }> {
  return usePoll("/v1/dead-letters/counts", POLL_MS, version);
}

export function passes(count: LetterCount, filter: Filter): boolean {
  const parts = ["namespace", "trigger", "function"] as const;
  return parts.every((part) => !filter[part] || filter[part] === count[part]);
}

export function total(counts: LetterCount[]): number {
  return counts.reduce((sum, { count }) => sum + count, 0);
}

/** The counts by "NAMESPACE/NAME" of their triggers or their functions. */
export function groupCounts(
  counts: LetterCount[],
  by: "trigger" | "function",
): Map<string, LetterCount[]> {
  const groups = new Map<string, LetterCount[]>();
  for (const count of counts.filter((each) => each[by])) {
    const key = `${count.namespace}/${count[by]}`;
    const group = groups.get(key) ?? [];
    group.push(count);
    groups.set(key, group);
  }
  return groups;
}

/** It is cheap to ask about each of thousands of triggers. */
export function useLetterCounter(): LetterCounter {
  const counts = useLetterCounts().data?.items;
  const byTrigger = useMemo(() => groupCounts(counts ?? [], "trigger"), [counts]);
  return (filter) => {
    if (!counts) return undefined;
    const candidates = filter.trigger
      ? byTrigger.get(`${filter.namespace}/${filter.trigger}`)
      : counts;
    return total(candidates?.filter((count) => passes(count, filter)) ?? []);
  };
}
