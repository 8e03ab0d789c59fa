// The keys of a secret or a config while they are edited.

import type { Config, Secret } from "../api/objects";
import { keysOf } from "./entries";

export interface Pair {
  id: number;
  key: string;
  value: string;
  /** Whether the key is stored already. */
  stored: boolean;
  /** A stored value that the form does not have: a secret's, or one that is not text. */
  hidden: boolean;
  edited: boolean;
}

type Values = Record<string, string | null>;

let nextId = 0;

export function blankPair(): Pair {
  return { id: nextId++, key: "", value: "", stored: false, hidden: false, edited: false };
}

export function pairsOf(object: Secret | Config | undefined): Pair[] {
  const values = new Map(Object.entries((object?.kind === "Config" && object.spec?.data) || {}));
  const pairs = keysOf(object).map((key) => ({
    ...blankPair(),
    key,
    value: values.get(key) ?? "",
    stored: true,
    hidden: !values.has(key),
  }));
  return pairs.length > 0 ? pairs : [blankPair()];
}

/** The pairs whose value is to be written. An empty field keeps a hidden value. */
export function written(pairs: Pair[]): Pair[] {
  return pairs.filter(({ key, value, stored, hidden, edited }) => {
    if (!stored) return key !== "" || value !== "";
    return hidden ? value !== "" : edited;
  });
}

export function faultOf(pairs: Pair[]): string | undefined {
  if (written(pairs).some(({ key }) => key === "")) return "Every value needs a key.";
  const keys = pairs.map(({ key }) => key).filter(Boolean);
  const repeated = keys.find((key, index) => keys.indexOf(key) !== index);
  return repeated && `The key ${repeated} is there twice.`;
}

/** A merge patch of only what was changed, so that it undoes nobody else's change. */
export function patchOf(before: Pair[], after: Pair[]): { data: Values; binaryData: Values } {
  const kept = new Set(after.map(({ id }) => id));
  const removed = before.filter(({ id, stored }) => stored && !kept.has(id));
  const changed = written(after);
  const erase = (pairs: Pair[]): Values => Object.fromEntries(pairs.map(({ key }) => [key, null]));
  return {
    data: { ...erase(removed), ...valuesOf(changed) },
    binaryData: erase([...removed, ...changed]),
  };
}

export function valuesOf(pairs: Pair[]): Values {
  return Object.fromEntries(pairs.map(({ key, value }) => [key, value]));
}
