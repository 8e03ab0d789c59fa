// Secrets and configs as the page lists them: with who names each, even one that does not exist.

import { compareText } from "../api/collection";
import type { Config, KaonFunction, Secret, Trigger } from "../api/objects";

export type DataKind = "secret" | "config";
export type User = KaonFunction | Trigger;

export interface Entry {
  kind: DataKind;
  namespace: string;
  name: string;
  /** Absent if it is named but missing. */
  object?: Secret | Config;
  users: User[];
}

export function keysOf(object: Secret | Config | undefined): string[] {
  if (object?.kind === "Secret") return object.status?.keys ?? [];
  return Object.keys({ ...object?.spec?.data, ...object?.spec?.binaryData }).sort();
}

function namedBy(user: User, kind: DataKind): string[] {
  if (user.kind === "Trigger")
    return kind === "secret" && user.spec.secret ? [user.spec.secret] : [];
  const { secrets = [], configs = [], build } = user.spec;
  return kind === "secret" ? [...new Set([...secrets, ...(build?.secrets ?? [])])] : configs;
}

/** The missing ones first, and then by name. */
export function makeEntries(kind: DataKind, objects: (Secret | Config)[], users: User[]): Entry[] {
  const entries = new Map<string, Entry>();
  function entryFor(namespace: string, name: string): Entry {
    const key = `${namespace}/${name}`;
    const entry = entries.get(key) ?? { kind, namespace, name, users: [] };
    entries.set(key, entry);
    return entry;
  }

  for (const object of objects)
    entryFor(object.metadata.namespace, object.metadata.name).object = object;
  for (const user of users) {
    for (const name of namedBy(user, kind))
      entryFor(user.metadata.namespace, name).users.push(user);
  }
  return [...entries.values()].sort(
    (a, b) => Number(!b.object) - Number(!a.object) || compareText(a.name, b.name),
  );
}
