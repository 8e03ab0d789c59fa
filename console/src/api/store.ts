// Every object that the token may view, which watch.ts keeps current.

import { computed, signal, type Signal } from "@preact/signals";

import type { ApiError } from "./client";
import { Collection } from "./collection";
import type {
  Config,
  KaonFunction,
  KaonObject,
  Runtime,
  Secret,
  Trigger,
  TriggerType,
} from "./objects";

export const functions = new Collection<KaonFunction>();
export const triggers = new Collection<Trigger>();
export const triggerTypes = new Collection<TriggerType>();
export const runtimes = new Collection<Runtime>();
export const secrets = new Collection<Secret>();
export const configs = new Collection<Config>();

const collections: Record<string, Collection<KaonObject>> = {
  Function: functions,
  Trigger: triggers,
  TriggerType: triggerTypes,
  Runtime: runtimes,
  Secret: secrets,
  Config: configs,
};

/** Whether the first list has come. No page is shown before it has. */
export const loaded = signal(false);

/** Why the store is not current, and since when. */
export const outage = signal<{ error: ApiError; since: number } | undefined>(undefined);

export const namespaces = computed(() => {
  const owners = [functions, triggers, secrets, configs].flatMap<KaonObject>(
    (kind) => kind.all.value,
  );
  return [...new Set(owners.map((object) => object.metadata.namespace))].sort();
});

/** A function's runtime is the one in its namespace, or else the one in `default`. */
export function runtimeFor(namespace: string, name: string): Runtime | undefined {
  return runtimes.get(namespace, name) ?? runtimes.get("default", name);
}

// Revisions outnumber all else tenfold, and a page shows only one function's. So the store just
// counts their changes, and useRevisions lists them.
const revisionCounters = new Map<string, Signal<number>>();

export function revisionChanges(namespace: string, name: string): Signal<number> {
  const key = `${namespace}/${name}`;
  let counter = revisionCounters.get(key);
  if (!counter) revisionCounters.set(key, (counter = signal(0)));
  return counter;
}

export function applyChange(object: KaonObject, deleted: boolean): void {
  if (object.kind === "Revision") {
    const counter = revisionCounters.get(`${object.metadata.namespace}/${object.spec.function}`);
    if (counter) counter.value++;
  } else if (deleted) {
    collections[object.kind]?.remove(object);
  } else {
    collections[object.kind]?.put(object);
  }
}

export function replaceAll(objects: KaonObject[]): void {
  for (const [kind, collection] of Object.entries(collections)) {
    collection.replaceAll(objects.filter((object) => object.kind === kind));
  }
  for (const counter of revisionCounters.values()) counter.value++;
}
