// A trigger with all that it links: its source, its functions and the topics that it publishes to.

import type { KaonFunction, Trigger, TriggerType } from "../api/objects";
import { functions, triggers, triggerTypes } from "../api/store";
import { outletsOf, sourceOf, type Outlet, type Source } from "./sources";
import { targetsOf, type Target } from "./targets";

export interface Link {
  trigger: Trigger;
  source: Source;
  targets: Target[];
  outlets: Outlet[];
}

/** Every namespace sees the types of `default`. */
export function typeNamed(name: string): TriggerType | undefined {
  return triggerTypes.get("default", name);
}

interface Known {
  link: Link;
  type: TriggerType | undefined;
  candidates: KaonFunction[];
}

const NO_CANDIDATES: KaonFunction[] = [];

// One trigger's lag changes every second, and the thousands beside it should cost little then.
const known = new WeakMap<Trigger, Known>();

export function linkOf(trigger: Trigger): Link {
  const type = typeNamed(trigger.spec.type);
  const candidates = trigger.spec.selector ? functions.all.value : NO_CANDIDATES;
  const last = known.get(trigger);
  if (last && last.type === type && last.candidates === candidates) return last.link;

  const link = {
    trigger,
    source: sourceOf(trigger, type),
    targets: targetsOf(trigger, candidates),
    outlets: outletsOf(trigger, type),
  };
  known.set(trigger, { link, type, candidates });
  return link;
}

/** Of one namespace, or of all for "". */
export function linksIn(namespace: string): Link[] {
  return triggers.in(namespace).map(linkOf);
}

export function mentions({ trigger, source, targets, outlets }: Link, search: string): boolean {
  const names = [
    trigger.metadata.name,
    trigger.spec.type,
    source.title,
    source.detail,
    ...targets.map((target) => target.name),
    ...outlets.map((outlet) => outlet.topic.title),
  ];
  const text = names.join("\n").toLowerCase();
  return search
    .toLowerCase()
    .split(/\s+/)
    .every((word) => text.includes(word));
}
