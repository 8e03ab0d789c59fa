// Who is signed in, to which server, and what they may do.

import { signal } from "@preact/signals";

import type { ServerInfo } from "./objects";

export type Role = "view" | "invoke" | "deploy" | "admin";

/** GET /v1/identity */
export interface Identity {
  name: string;
  role: Role;
  /** Absent if it is for all. */
  namespace?: string;
  expires?: string;
}

/** Both are set before any page is shown. */
export const identity = signal<Identity | undefined>(undefined);
export const server = signal<ServerInfo | undefined>(undefined);

const HOLDERS: Record<Role, Role[]> = {
  view: ["view", "deploy", "admin"],
  invoke: ["invoke", "deploy", "admin"],
  deploy: ["deploy", "admin"],
  admin: ["admin"],
};

export function may(role: Role, who = identity.value): boolean {
  return who !== undefined && HOLDERS[role].includes(who.role);
}

/** Why the user may not do what needs that role, or undefined if they may. */
export function refusal(role: Role): string | undefined {
  if (may(role)) return undefined;
  return `This needs the role ${role}, and your token has the role ${identity.value?.role}.`;
}

/** Where routes answer, such as http://localhost:8080, as far as the browser can tell. */
export function publicOrigin(): string {
  const { listen = "", scheme = "http" } = server.value ?? {};
  return `${scheme}://${listen.replace(/^(0\.0\.0\.0|\[::\])?(?=:\d+$)/, location.hostname)}`;
}
