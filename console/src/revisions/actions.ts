// What can be done about a release.

import { ApiError, get, pathIn, request } from "../api/client";
import type { KaonFunction } from "../api/objects";
import { confirm, toast } from "../ui";

export function pathOf({ metadata }: KaonFunction, ...segments: string[]): string {
  return pathIn(metadata.namespace, "functions", metadata.name, ...segments);
}

export async function rollBack(fn: KaonFunction, revision: number): Promise<void> {
  const title = `Roll back to revision ${revision}?`;
  const body = `A new revision gets its code and settings, and takes all calls once it has loaded. Secrets' values and scale stay as they are.`;
  if (!(await confirm({ title, body, action: "Roll back" }))) return;
  await request("POST", pathOf(fn, "rollback"), { revision });
  toast(`Rolling back to revision ${revision}`);
}

/** These act on the latest revision, which may have changed while the question was open. */
async function steerLatest(fn: KaonFunction, ...segments: string[]): Promise<void> {
  const latest = (await get<KaonFunction>(pathOf(fn))).status?.latestRevision;
  if (latest !== fn.status?.latestRevision) {
    throw new ApiError(409, `Revision ${latest} was deployed meanwhile, so nothing was done.`);
  }
  await request("POST", pathOf(fn, ...segments));
}

export async function cancelBuild(fn: KaonFunction): Promise<void> {
  const body = "The revision will never be served. Deploying again starts a new build.";
  if (await confirm({ title: "Stop the build?", body, action: "Stop the build", danger: true })) {
    await steerLatest(fn, "cancel");
  }
}

export async function promoteCanary(fn: KaonFunction): Promise<void> {
  const title = `Promote revision ${fn.status?.latestRevision}?`;
  const body = "It takes all calls now, whatever its figures say.";
  if (await confirm({ title, body, action: "Promote" })) {
    await steerLatest(fn, "canary", "promote");
  }
}

export async function abortCanary(fn: KaonFunction): Promise<void> {
  const body = `All calls go back to revision ${fn.status?.readyRevision}.`;
  if (await confirm({ title: "Abort the canary?", body, action: "Abort", danger: true })) {
    await steerLatest(fn, "canary", "abort");
  }
}

export async function retryCanary(fn: KaonFunction): Promise<void> {
  await request("POST", pathOf(fn, "canary", "retry"));
}
