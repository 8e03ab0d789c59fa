// Requests to the API. Every failure is an ApiError, unless the caller aborted.

import { setToken, token } from "./token";

const DEADLINE_MS = 30_000;

export class ApiError extends Error {
  /** 0 if the server did not answer. */
  readonly status: number;
  /** The dotted path of the field at fault. */
  readonly field: string | undefined;

  constructor(status: number, message: string, field?: string) {
    super(message);
    this.status = status;
    this.field = field;
  }
}

export function asApiError(error: unknown): ApiError {
  if (error instanceof ApiError) return error;
  return new ApiError(0, error instanceof Error ? error.message : String(error));
}

export type Query = Record<string, string | number | boolean | undefined>;

/** Adds those parameters that have a value. */
export function withQuery(path: string, query: Query): string {
  const parameters = new URLSearchParams();
  for (const [name, value] of Object.entries(query)) {
    if (value !== undefined && value !== "") parameters.set(name, String(value));
  }
  const text = parameters.toString().replaceAll("+", "%20");
  return text ? `${path}?${text}` : path;
}

/** For example, pathIn("shop", "functions", "bill", "logs"). */
export function pathIn(namespace: string, ...segments: string[]): string {
  const escaped = [namespace, ...segments].map(encodeURIComponent);
  return `/v1/namespaces/${escaped.join("/").replaceAll("%40", "@")}`;
}

/** A fetch with the token, whatever the status of the answer. It has no deadline. */
export async function rawFetch(path: string, init: RequestInit = {}): Promise<Response> {
  const headers = new Headers(init.headers);
  if (!headers.has("Authorization")) headers.set("Authorization", `Bearer ${token.peek()}`);
  try {
    // Relative to the page, which a proxy may serve under a prefix.
    return await fetch(path.replace(/^\//, ""), { cache: "no-store", ...init, headers });
  } catch (error) {
    if (init.signal?.aborted) throw error;
    throw new ApiError(0, "The server does not answer.");
  }
}

export async function problemOf(response: Response): Promise<ApiError> {
  const problem = (await response.json().catch(() => null)) as {
    detail?: string;
    field?: string;
  } | null;
  const message = problem?.detail ?? `The server answered with status ${response.status}.`;
  return new ApiError(response.status, message, problem?.field);
}

/** Like rawFetch, but a refusal is thrown, and a refusal of the token signs the user out. */
export async function checkedFetch(path: string, init: RequestInit = {}): Promise<Response> {
  const sent = token.peek();
  const response = await rawFetch(path, init);
  if (response.ok) return response;
  if (response.status === 401 && token.peek() === sent) {
    setToken(undefined, "Your session has ended.");
  }
  throw await problemOf(response);
}

export type Method = "GET" | "POST" | "PUT" | "PATCH" | "DELETE";

/** Sends JSON and returns JSON. A PATCH is a merge patch. */
export async function request<T>(
  method: Method,
  path: string,
  body?: unknown,
  signal?: AbortSignal,
): Promise<T> {
  const attempt = new AbortController();
  const abort = (): void => attempt.abort();
  const deadline = setTimeout(abort, DEADLINE_MS);
  signal?.addEventListener("abort", abort);

  const init: RequestInit = { method, signal: attempt.signal };
  if (body !== undefined) {
    init.body = JSON.stringify(body);
    init.headers = {
      "Content-Type": method === "PATCH" ? "application/merge-patch+json" : "application/json",
    };
  }
  try {
    const text = await (await checkedFetch(path, init)).text();
    return (text ? JSON.parse(text) : undefined) as T;
  } catch (error) {
    if (error instanceof ApiError || signal?.aborted) throw error;
    const late = attempt.signal.aborted;
    throw new ApiError(0, late ? "The server took too long to answer." : "The answer broke off.");
  } finally {
    clearTimeout(deadline);
    signal?.removeEventListener("abort", abort);
  }
}

export function get<T>(path: string, signal?: AbortSignal): Promise<T> {
  return request<T>("GET", path, undefined, signal);
}
