// How one revision differs from another.

import type { Revision } from "../api/objects";

export interface Change {
  /** Such as "memory" or "env.MODE". */
  field: string;
  from: string | undefined;
  to: string | undefined;
}

const IDENTITY = ["function", "functionUid", "number"];
const SHORT_DIGEST = /^sha256:(.{12}).*/;

function flatten(value: unknown, path: string): [string, string][] {
  if (Array.isArray(value)) return [[path, value.join(", ")]];
  if (path === "source.digest") return [["code", String(value).replace(SHORT_DIGEST, "$1")]];
  if (value === "") return [[path, '""']];
  if (typeof value !== "object" || value === null) return [[path, String(value)]];
  return Object.entries(value).flatMap(([key, inner]) =>
    flatten(inner, path ? `${path}.${key}` : key),
  );
}

function fieldsOf(revision: Revision | undefined): Map<string, string> {
  return new Map(flatten(revision?.spec ?? {}, "").filter(([path]) => !IDENTITY.includes(path)));
}

/** With nothing before, every field is new. */
export function changesBetween(before: Revision | undefined, after: Revision): Change[] {
  const [old, present] = [fieldsOf(before), fieldsOf(after)];
  return [...new Set([...present.keys(), ...old.keys()])]
    .map((field) => ({ field, from: old.get(field), to: present.get(field) }))
    .filter(({ from, to }) => from !== to);
}

export function summarise(before: Revision | undefined, after: Revision): string {
  if (after.status.restores) return `Rollback to revision ${after.status.restores}`;
  if (!before) return after.spec.number === 1 ? "First deploy" : "The oldest that is kept";
  const fields = changesBetween(before, after).map(({ field }) => field);
  return fields.length > 0 ? `Changed ${fields.join(", ")}` : "Another try, with no change";
}
