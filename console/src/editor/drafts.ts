// Text that has not been deployed. It outlasts navigating, a reload and the end of a session.

import { signal } from "@preact/signals";

import { functions } from "../api/store";

const KEY = "kaon.drafts";

export interface Draft {
  text: string;
  /** The code that it began from, and the function's generation then. Absent for a new function. */
  base?: { digest: string; generation: number };
  /** It has been deployed, and only stands in until the new code has been fetched. */
  isDeployed?: boolean;
}

type Drafts = Record<string, Draft | undefined>;

function recalled(): Drafts {
  try {
    return JSON.parse(sessionStorage.getItem(KEY) ?? "{}") as Drafts;
  } catch {
    return {};
  }
}

/** By a function's uid; those of new functions by "new" and their file's extension. */
const drafts = signal(recalled());

export function draftOf(key: string): Draft | undefined {
  return drafts.value[key];
}

export function keepDraft(key: string, draft: Draft | undefined): void {
  drafts.value = { ...drafts.peek(), [key]: draft };
  try {
    sessionStorage.setItem(KEY, JSON.stringify(drafts.peek()));
  } catch {
    // It then lasts as long as the page.
  }
}

addEventListener("beforeunload", (event) => {
  const exists = (uid: string): boolean =>
    functions.all.peek().some((fn) => fn.metadata.uid === uid);
  const isUnsaved = Object.entries(drafts.peek()).some(
    ([key, draft]) => draft && !draft.isDeployed && (!draft.base || exists(key)),
  );
  if (isUnsaved) event.preventDefault();
});
