// Where the user is. It is all in the address's hash, so that back, reload and links work.

import { computed, effect, signal } from "@preact/signals";
import { useEffect } from "preact/hooks";

import { withQuery, type Query } from "../api/client";
import { identity } from "../api/session";

export interface Route {
  /** The decoded segments: ["functions", "shop", "bill", "logs"]. */
  path: string[];
  query: Record<string, string | undefined>;
}

export type FunctionTab = "" | "revisions" | "logs" | "call" | "code";

function decode(segment: string): string {
  try {
    return decodeURIComponent(segment);
  } catch {
    return segment;
  }
}

function parse(hash: string): Route {
  const [path = "", ...query] = hash.replace(/^#/, "").split("?");
  return {
    path: hash.startsWith("#/") ? path.split("/").filter(Boolean).map(decode) : [],
    query: Object.fromEntries(new URLSearchParams(query.join("?"))),
  };
}

function format(path: string[], query: Query = {}): string {
  return withQuery(`#/${path.filter(Boolean).map(encodeURIComponent).join("/")}`, query);
}

const hash = signal(location.hash);
export const route = computed(() => parse(hash.value));

// A page about one object has no filter in its address, and keeps that of the list before it.
const namespaceFilter = signal("");
effect(() => {
  const { path, query } = route.value;
  const wanted = query["namespace"] ?? "";
  // Only a real name will do: it ends up in commands that people copy.
  if (path.length < 2) namespaceFilter.value = /^\w[\w-]{0,62}$/.test(wanted) ? wanted : "";
});

/** The namespace that lists show, or "" for all. */
export const namespace = computed(() => identity.value?.namespace ?? namespaceFilter.value);

function listHref(page: string): (query?: Query) => string {
  return (query) => format([page], { namespace: namespaceFilter.value, ...query });
}

export const href = {
  overview: listHref(""),
  newFunction: listHref("new"),
  triggers: listHref("triggers"),
  deadLetters: listHref("dead-letters"),
  secrets: listHref("secrets"),
  runtimes: listHref("runtimes"),
  function: (space: string, name: string, tab: FunctionTab = "", query?: Query): string =>
    format(["functions", space, name, tab], query),
  trigger: (space: string, name: string, query?: Query): string =>
    format(["triggers", space, name], query),
};

export function navigate(to: string): void {
  location.hash = to;
}

/** Goes there without a step for the back button. */
export function redirect(to: string): void {
  hash.value = to;
  try {
    history.replaceState(null, "", to);
  } catch {
    // Safari refuses more than a few a second, as when a key is held down in a search box.
  }
}

/** Changes filters in the address. Undefined and "" remove one. */
export function setQuery(changes: Query): void {
  const { path, query } = route.peek();
  redirect(format(path, { ...query, ...changes }));
}

addEventListener("hashchange", () => (hash.value = location.hash));

export function useTitle(title: string): void {
  useEffect(() => {
    document.title = `${title} · Kaon`;
  }, [title]);
}
