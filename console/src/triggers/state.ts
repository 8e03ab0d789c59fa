// One word for how a trigger stands, as `kaon status` has it.

import type { Trigger } from "../api/objects";
import { functions } from "../api/store";
import type { Tone } from "../ui";
import type { Link } from "./links";
import { isRoute } from "./sources";

export interface TriggerState {
  label: string;
  tone: Tone;
  /** The reason, if something is wrong or under way. */
  detail?: string | undefined;
}

function connectionState(trigger: Trigger): TriggerState {
  const { connection, observedGeneration = 0, ingress } = trigger.status ?? {};
  if (ingress?.error) return { label: "No Ingress", tone: "bad", detail: ingress.error };
  if (isRoute(trigger)) return { label: "Serving", tone: "good" };

  const detail = connection?.message;
  if (connection?.state === "connecting") return { label: "Connecting", tone: "busy", detail };
  if (observedGeneration < trigger.metadata.generation) {
    const waiting = `The controller of ${trigger.spec.type} triggers has not taken it up yet.`;
    return { label: "Pending", tone: "busy", detail: waiting };
  }
  if (connection?.state === "disconnected") return { label: "Disconnected", tone: "bad", detail };
  return { label: "Connected", tone: "good" };
}

export function triggerState({ trigger, targets }: Link): TriggerState {
  if (trigger.spec.paused) return { label: "Paused", tone: "neutral" };
  const state = connectionState(trigger);
  if (state.tone !== "good") return state;

  if (!targets.length) {
    return { label: "No function", tone: "warn", detail: "No function has its selector's labels." };
  }
  const missing = targets.find(({ name }) => !functions.get(trigger.metadata.namespace, name));
  if (!missing) return state;
  return { label: "No function", tone: "warn", detail: `There is no function ${missing.name}.` };
}

/** The ticks to come. Those in the status may begin in the past. */
export function nextRuns({ spec, status }: Trigger): string[] {
  if (spec.paused) return [];
  return (status?.nextRuns ?? []).filter((run) => Date.parse(run) > Date.now());
}

export function progressOf(trigger: Trigger, name: string): { lag?: number; waiting?: string } {
  const all = trigger.status?.functions ?? {};
  return (Object.hasOwn(all, name) && all[name]) || {};
}
