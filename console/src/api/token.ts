// The token that requests carry. All tabs share it, so that links open signed in.

import { signal } from "@preact/signals";

import { recall, remember } from "../ui/storage";

const KEY = "kaon.token";

export const token = signal(recall(KEY));

/** Why the last token was dropped, for the sign-in page. */
export const signOutReason = signal<string | undefined>(undefined);

export function setToken(value: string | undefined, reason?: string): void {
  remember(KEY, value);
  signOutReason.value = reason;
  token.value = value;
}

addEventListener("storage", (event) => {
  if (event.key === KEY) token.value = event.newValue ?? undefined;
});
