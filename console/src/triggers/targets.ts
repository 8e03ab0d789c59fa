// The functions that a trigger calls.
import type { KaonFunction, Trigger } from "../api/objects";

export interface Target {
  name: string;
  /** Empty for whichever serves. */
  revision: string;
  /** Its part of a split, from 0 to 1. */
  share?: number;
}

export function parseTarget(text: string): Target {
  const [name = "", revision = ""] = text.split("@");
  return { name, revision };
}

function selects(selector: Record<string, string>, fn: KaonFunction): boolean {
  return Object.entries(selector).every(([key, value]) => fn.metadata.labels?.[key] === value);
}

/** functions may be of any namespace, and are read only for a selector. */
export function targetsOf(trigger: Trigger, functions: readonly KaonFunction[]): Target[] {
  const { selector, split } = trigger.spec;
  if (selector) {
    return functions
      .filter((fn) => fn.metadata.namespace === trigger.metadata.namespace && selects(selector, fn))
      .map((fn) => parseTarget(fn.metadata.name));
  }
  if (split) {
    const total = Object.values(split).reduce((sum, weight) => sum + weight, 0);
    return Object.entries(split).map(([text, weight]) => ({
      ...parseTarget(text),
      share: weight / total,
    }));
  }
  return (trigger.spec.functions ?? []).map(parseTarget);
}

export function targetText({ name, revision }: Target): string {
  return revision ? `${name}@${revision}` : name;
}
