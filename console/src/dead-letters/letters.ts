// Dead letters in the API.

import { pathIn, request, withQuery } from "../api/client";
import { confirm, plural, toast } from "../ui";
import { total, type Filter, type LetterCount } from "./counts";

export const PAGE_SIZE = 50;

export interface Message {
  headers?: [name: string, value: string][];
  body?: string;
  bodyBase64?: string;
}

export interface Letter {
  id: string;
  time: string;
  namespace: string;
  trigger?: string;
  function: string;
  attempts: number;
  error: string;
  status?: number;
  eventId: string;
  topic?: string;
  size: number;
}

export interface WholeLetter extends Omit<Letter, "namespace"> {
  event: Message & { key?: string; method?: string; path?: string };
  response?: Message & { status: number; truncated?: boolean };
}

export interface LetterPage {
  /** Only the list of all namespaces names each one's. */
  items: (Omit<Letter, "namespace"> & { namespace?: string })[];
  metadata: { continue?: string };
}

export type LetterName = Pick<Letter, "namespace" | "id">;

export function headerOf(message: Message | undefined, wanted: string): string | undefined {
  return message?.headers?.find(([name]) => name.toLowerCase() === wanted)?.[1];
}

export function letterPath({ namespace, id }: LetterName, ...segments: string[]): string {
  return pathIn(namespace, "dead-letters", id, ...segments);
}

export function pagePath({ namespace, ...names }: Filter, before: string | undefined): string {
  const paging = { newestFirst: true, limit: PAGE_SIZE, continue: before };
  if (!namespace) return withQuery("/v1/dead-letters", paging);
  return withQuery(pathIn(namespace, "dead-letters"), { ...names, ...paging });
}

export async function replayOne(letter: LetterName): Promise<void> {
  await request("POST", letterPath(letter, "replay"));
  toast("Replayed 1 event");
}

/** False if the user thinks better of it. */
export async function purgeOne(letter: LetterName): Promise<boolean> {
  const body = "Its event will be lost for good.";
  if (!(await confirm({ title: "Purge this dead letter?", body, action: "Purge", danger: true })))
    return false;
  await request("DELETE", letterPath(letter));
  toast("Purged 1 dead letter");
  return true;
}

function describe(filter: Filter, counts: LetterCount[]): string {
  const namespaces = [...new Set(counts.map((count) => count.namespace))];
  return [
    filter.trigger && `from the trigger ${filter.trigger}`,
    filter.function && `for the function ${filter.function}`,
    namespaces.length === 1
      ? `in the namespace ${namespaces[0]}`
      : `in ${namespaces.length} namespaces`,
  ]
    .filter(Boolean)
    .join(" ");
}

/** The API takes one namespace at a time. Returns how many letters it was done to. */
async function changeAll(
  done: "replayed" | "purged",
  filter: Filter,
  counts: LetterCount[],
): Promise<number> {
  const names = { trigger: filter.trigger, function: filter.function };
  const [method, ...segments] =
    done === "purged" ? (["DELETE"] as const) : (["POST", "replay"] as const);
  let sum = 0;
  for (const namespace of new Set(counts.map((count) => count.namespace))) {
    const path = withQuery(pathIn(namespace, "dead-letters", ...segments), names);
    sum += (await request<Record<typeof done, number>>(method, path))[done];
  }
  return sum;
}

/** counts are those that pass the filter. */
export async function replayAll(filter: Filter, counts: LetterCount[]): Promise<void> {
  const title = `Replay ${plural(total(counts), "dead letter")}?`;
  const body = `All those ${describe(filter, counts)} will be delivered again. What fails again comes back here.`;
  if (!(await confirm({ title, body, action: "Replay" }))) return;
  toast(`Replayed ${plural(await changeAll("replayed", filter, counts), "event")}`);
}

export async function purgeAll(filter: Filter, counts: LetterCount[]): Promise<void> {
  const title = `Purge ${plural(total(counts), "dead letter")}?`;
  const body = `All those ${describe(filter, counts)} will be lost for good.`;
  if (!(await confirm({ title, body, action: "Purge", danger: true }))) return;
  toast(`Purged ${plural(await changeAll("purged", filter, counts), "dead letter")}`);
}
