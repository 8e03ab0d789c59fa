// The objects of one kind. Reading them in a component subscribes it to their changes.

import { computed, signal, type ReadonlySignal, type Signal } from "@preact/signals";

import type { Metadata } from "./objects";

interface Named {
  metadata: Pick<Metadata, "namespace" | "name">;
}

export function keyOf({ metadata }: Named): string {
  return `${metadata.namespace}/${metadata.name}`;
}

export function compareText(a: string, b: string): number {
  return a < b ? -1 : Number(a > b);
}

function compareNames({ metadata: a }: Named, { metadata: b }: Named): number {
  return compareText(a.name, b.name) || compareText(a.namespace, b.namespace);
}

export class Collection<T extends Named> {
  private objects = new Map<string, T>();
  private readonly changes = signal(0);
  /** Those that someone has asked for by name, who need not hear of the others' changes. */
  private readonly singles = new Map<string, Signal<T | undefined>>();

  /** Of every namespace, by name. */
  readonly all: ReadonlySignal<T[]> = computed(() => {
    void this.changes.value;
    return [...this.objects.values()].sort(compareNames);
  });

  /** Of one namespace, or of all for "". */
  in(namespace: string): T[] {
    const all = this.all.value;
    return namespace ? all.filter((object) => object.metadata.namespace === namespace) : all;
  }

  get(namespace: string, name: string): T | undefined {
    const key = keyOf({ metadata: { namespace, name } });
    let single = this.singles.get(key);
    if (!single) this.singles.set(key, (single = signal(this.objects.get(key))));
    return single.value;
  }

  put(object: T): void {
    this.objects.set(keyOf(object), object);
    this.announce(keyOf(object));
  }

  remove(object: T): void {
    this.objects.delete(keyOf(object));
    this.announce(keyOf(object));
  }

  replaceAll(objects: T[]): void {
    this.objects = new Map(objects.map((object) => [keyOf(object), object]));
    for (const [key, single] of this.singles) single.value = this.objects.get(key);
    this.changes.value = this.changes.peek() + 1;
  }

  private announce(key: string): void {
    const single = this.singles.get(key);
    if (single) single.value = this.objects.get(key);
    this.changes.value = this.changes.peek() + 1;
  }
}
