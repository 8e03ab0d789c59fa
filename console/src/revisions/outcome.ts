// What became of a revision, and why.

import type { KaonFunction, Revision } from "../api/objects";
import type { Tone } from "../ui";

export interface Outcome {
  label: string;
  tone: Tone;
  /** May be a whole stack trace. */
  reason?: string | undefined;
  /** When it failed, or when its canary began. */
  time?: string | undefined;
}

/** The function has the freshest word on its latest revision, and the only one on old data. */
function statusOf(fn: KaonFunction, { spec, status }: Revision): Revision["status"] {
  const { latestRevision, observedGeneration, conditions, canary } = fn.status ?? {};
  if (spec.number !== latestRevision) return status;

  const ready = conditions?.find(({ type }) => type === "Ready");
  const failed = observedGeneration === fn.metadata.generation && ready?.status === "False";
  const { loadFailure: _, canary: __, ...lasting } = status;
  return {
    ...lasting,
    ...(canary && { canary }),
    ...(failed && { loadFailure: { message: ready.message, time: ready.lastTransitionTime } }),
  };
}

function buildOutcome({ status: { build } }: Revision): Outcome | undefined {
  if (!build || build.phase === "Succeeded") return undefined;
  const { message: reason, finishedAt: time } = build;
  if (build.phase === "Failed") return { label: "Build failed", tone: "bad", reason, time };
  if (build.phase === "Cancelled") return { label: "Cancelled", tone: "neutral", reason, time };
  return { label: build.phase === "Queued" ? "Queued" : "Building", tone: "busy", reason };
}

export function outcomeOf(fn: KaonFunction, revision: Revision): Outcome {
  const { servedAt, loadFailure, canary } = statusOf(fn, revision);
  const isLatest = revision.spec.number >= (fn.status?.latestRevision ?? 0);

  if (revision.spec.number === fn.status?.readyRevision) {
    return { label: "Serving", tone: "good" };
  }
  if (servedAt) return { label: "Served earlier", tone: "neutral" };
  const ofBuild = buildOutcome(revision);
  if (ofBuild) return ofBuild;
  if (loadFailure) {
    const { message: reason, time } = loadFailure;
    return { label: "Load failed", tone: "bad", reason, time };
  }
  if (canary?.phase === "RolledBack") {
    return { label: "Rolled back", tone: "warn", reason: canary.message, time: canary.finishedAt };
  }
  if (canary?.phase === "Running" && isLatest) {
    return { label: `Canary ${canary.weight}%`, tone: "busy", time: canary.startedAt };
  }
  if (canary?.phase === "Running") {
    const reason = `it was a canary with ${canary.weight}% of calls when the next revision came`;
    return { label: "Replaced", tone: "neutral", reason };
  }
  return isLatest ? { label: "Loading", tone: "busy" } : { label: "Replaced", tone: "neutral" };
}
