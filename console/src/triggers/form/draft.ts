// What the user has typed, and the request that it makes. Only the fields that were touched are
// sent, so an edit keeps what the form does not show, and what others changed meanwhile.

import { valueText } from "../sources";
import { idOf, type FormField } from "./fields";

export type Rows = string[][];
export type Input = string | Rows;

/** By the fields' ids. */
export type Edits = ReadonlyMap<string, Input>;

type Mapping = Record<string, unknown>;

function isMapping(value: unknown): value is Mapping {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

export function valueAt(object: unknown, path: string[]): unknown {
  return path.reduce<unknown>(
    (outer, step) => (isMapping(outer) && Object.hasOwn(outer, step) ? outer[step] : undefined),
    object,
  );
}

export function putAt(object: Mapping, [step = "", ...rest]: string[], value: unknown): void {
  if (rest.length) putAt((object[step] ??= {}) as Mapping, rest, value);
  else object[step] = value;
}

export function inputOf(field: FormField, value: unknown): Input {
  if (!field.columns) return valueText(value);
  if (Array.isArray(value)) return value.map((item) => [valueText(item)]);
  if (!isMapping(value)) return [];
  return Object.entries(value).map(([name, item]) => [name, valueText(item)]);
}

export function splitList(text: string): string[] {
  return text
    .split(",")
    .map((item) => item.trim())
    .filter(Boolean);
}

/** What is no number goes as text, for the server to refuse in its own words. */
function integerOf(text: string): number | string {
  return /^-?\d+$/.test(text) && Number.isSafeInteger(Number(text)) ? Number(text) : text;
}

function valueOfRows(field: FormField, rows: Rows): unknown {
  const filled = rows.filter((row) => row.some((cell) => cell.trim()));
  if (!filled.length) return undefined;
  if (field.type === "list") return filled.map(([item = ""]) => item.trim());
  return Object.fromEntries(
    filled.map(([name = "", value = ""]) => [
      name.trim(),
      field.holdsIntegers ? integerOf(value.trim()) : value,
    ]),
  );
}

/** Undefined for a field that is empty. */
export function valueOf(field: FormField, input: Input): unknown {
  if (typeof input !== "string") return valueOfRows(field, input);
  const text = field.type === "multiline" ? input : input.trim();
  if (!text) return undefined;
  if (field.type === "integer") return integerOf(text);
  if (field.type === "boolean") return text === "true";
  return field.type === "list" ? splitList(text) : text;
}

/** The merge patch that makes old into next. */
function replacement(old: unknown, next: unknown): unknown {
  if (!isMapping(old) || !isMapping(next)) return next ?? null;
  return { ...Object.fromEntries(Object.keys(old).map((name) => [name, null])), ...next };
}

/** A merge patch of the stored trigger or, without one, the new trigger. */
export function changesOf(fields: FormField[], edits: Edits, stored: unknown): Mapping {
  const changes: Mapping = {};
  for (const field of fields) {
    const input = edits.get(idOf(field));
    if (input === undefined) continue;
    const [old, next] = [valueAt(stored, field.path), valueOf(field, input)];
    if (old !== undefined || next !== undefined) putAt(changes, field.path, replacement(old, next));
  }
  return changes;
}
