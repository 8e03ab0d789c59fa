// One word for how a function stands, the same on every page.

import type { Tone } from "../ui/badge";
import type { KaonFunction } from "./objects";

export interface FunctionState {
  label: string;
  tone: Tone;
  /** The reason, if something is wrong or under way. */
  detail?: string | undefined;
}

export function functionState({ metadata, status = {} }: KaonFunction): FunctionState {
  const ready = status.conditions?.find((condition) => condition.type === "Ready");
  const canary = status.canary?.revision === status.latestRevision ? status.canary : undefined;

  if (!ready || (status.observedGeneration ?? 0) < metadata.generation) {
    return { label: "Deploying", tone: "busy" };
  }
  if (ready.status === "False") {
    const label = ready.reason === "BuildFailed" ? "Build failed" : "Load failed";
    return { label, tone: "bad", detail: ready.message };
  }
  if (canary?.phase === "RolledBack") {
    return { label: "Rolled back", tone: "warn", detail: canary.message };
  }
  if (canary?.phase === "Running" || canary?.phase === "Pending") {
    return { label: `Canary ${canary.weight}%`, tone: "busy", detail: canary.message };
  }
  return { label: "Ready", tone: "good" };
}
