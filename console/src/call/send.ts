// Makes a call, and reports how it stands as the reply comes.

import { readBytes, type Bytes } from "../api/bytes";
import { ApiError, checkedFetch, get, pathIn, withQuery } from "../api/client";
import type { KaonFunction } from "../api/objects";
import { sleep } from "../api/stream";
import type { CallForm, CallRequest } from "./request";

const MOST_BYTES = 8 << 20;
const RETRY_MS = 1000;

export interface Reply {
  status: number;
  headers: [string, string][];
  body: Bytes;
  /** A body that is `long` has more than was kept, and one that is `broken` was cut off. */
  state: "coming" | "whole" | "long" | "broken";
}

export interface Progress {
  reply?: Reply | undefined;
  elapsedMs?: number;
  /** For a queued call. */
  result?: Result;
}

interface Result {
  id: string;
  state: "pending" | "succeeded" | "failed";
  attempts?: number;
  error?: string;
  response?: {
    status?: number;
    headers?: [string, string][];
    body?: string;
    bodyBase64?: string;
    truncated?: boolean;
  };
}

type Report = (progress: Progress) => void;

export function headerIn({ headers }: Reply, wanted: string): string | undefined {
  return headers.find(([name]) => name.toLowerCase() === wanted)?.[1];
}

/** A value need not be UTF-8, which decodeURIComponent would insist on. */
function unwrappedHeaders(response: Response): [string, string][] {
  const pairs = response.headers.get("Kaon-Reply-Header") ?? "";
  return [...new URLSearchParams(pairs.split(/,\s*/).join("&"))];
}

async function receive(response: Response, startedAt: number, report: Report): Promise<void> {
  const reply: Reply = {
    status: Number(response.headers.get("Kaon-Reply-Status")),
    headers: unwrappedHeaders(response),
    body: new Uint8Array(),
    state: "coming",
  };
  const update = (changes: Partial<Reply>): void =>
    report({
      reply: { ...Object.assign(reply, changes) },
      elapsedMs: performance.now() - startedAt,
    });

  update({});
  try {
    const { bytes, isWhole } = await readBytes(response, MOST_BYTES, (body) => update({ body }));
    update({ body: bytes, state: isWhole ? "whole" : "long" });
  } catch {
    update({ state: "broken" });
  }
}

function replyOf({ response }: Result): Reply | undefined {
  if (!response?.status) return undefined;
  const { status, headers = [], body = "", bodyBase64, truncated } = response;
  const bytes = bodyBase64
    ? Uint8Array.from(atob(bodyBase64), (byte) => byte.charCodeAt(0))
    : new TextEncoder().encode(body);
  return { status, headers, body: bytes, state: truncated ? "long" : "whole" };
}

async function awaitResult(path: string, abort: AbortSignal): Promise<Result> {
  for (;;) {
    try {
      const result = await get<Result>(withQuery(path, { wait: "20s" }), abort);
      if (result.state !== "pending") return result;
    } catch (error) {
      const isPassing = error instanceof ApiError && (error.status === 0 || error.status >= 500);
      if (!isPassing) throw error;
      await sleep(RETRY_MS, abort);
      abort.throwIfAborted();
    }
  }
}

/** Rejects if the API refuses the call. Whatever the function answers is reported. */
export async function sendCall(
  { metadata: { namespace, name } }: KaonFunction,
  { revision, isAsync }: CallForm,
  { method, target, headers, body }: CallRequest,
  abort: AbortSignal,
  report: Report,
): Promise<void> {
  const path = pathIn(namespace, "functions", revision ? `${name}@${revision}` : name, "invoke");
  const mode: [string, string] = isAsync
    ? ["Prefer", "respond-async"]
    : ["Kaon-Wrap-Reply", "true"];
  const startedAt = performance.now();
  const response = await checkedFetch(path + target, {
    method,
    headers: [...headers, mode],
    body: body ?? null,
    credentials: "omit",
    signal: abort,
  });
  if (response.headers.has("Kaon-Reply-Status")) return receive(response, startedAt, report);

  const { result: id } = (await response.json()) as { result: string };
  report({ result: { id, state: "pending" } });
  const result = await awaitResult(pathIn(namespace, "results", id), abort);
  report({ result, reply: replyOf(result), elapsedMs: performance.now() - startedAt });
}
