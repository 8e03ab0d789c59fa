// Getting a session, from the ticket that `kaon console` puts in the address or from a token.

import { signal } from "@preact/signals";

import { redirect } from "../app/router";
import { ApiError, asApiError, problemOf, rawFetch, request } from "./client";
import { setToken, signOutReason, token } from "./token";

const DEADLINE_MS = 30_000;

export const redeemingTicket = signal(false);

/** The browser keeps only the session, which ends by itself, and never the credential. */
export async function signIn(credential: string): Promise<void> {
  if (!/^[!-~]+$/.test(credential)) throw new ApiError(401, "That is not a token.");
  const response = await rawFetch("/v1/sessions", {
    method: "POST",
    headers: { Authorization: `Bearer ${credential}` },
    signal: AbortSignal.timeout(DEADLINE_MS),
  });
  if (!response.ok) throw await problemOf(response);
  setToken(((await response.json()) as { token: string }).token);
}

export async function signOut(): Promise<void> {
  try {
    await request("DELETE", "/v1/sessions/current");
    setToken(undefined);
  } catch (thrown) {
    const { status, message } = asApiError(thrown);
    const doubt = `This browser has forgotten your session, but the server has not: ${message}`;
    setToken(undefined, status === 401 ? undefined : doubt);
  }
}

async function redeemTicket(): Promise<void> {
  const parameters = new URLSearchParams(location.hash.slice(1));
  const ticket = parameters.get("ticket");
  if (location.hash.startsWith("#/") || ticket === null) return;

  const next = parameters.get("next");
  redirect(next?.startsWith("/") ? `#${next}` : "#/");
  redeemingTicket.value = true;
  try {
    await signIn(ticket);
  } catch (thrown) {
    const { status, message } = asApiError(thrown);
    const spent = "That link has expired or has been used. Each one works once.";
    if (!token.value) signOutReason.value = status === 401 ? spent : message;
  } finally {
    redeemingTicket.value = false;
  }
}

/** Now, and whenever a link is pasted into the open page, which does not load it again. */
export function signInFromAddress(): void {
  void redeemTicket();
  addEventListener("hashchange", () => void redeemTicket());
}
