// The types of a Kaon function's arguments, for editors and TypeScript. Nothing here runs.
//
//     JavaScript:  /** @type {import("./kaon").Handler} */
//     TypeScript:  import type { Handler } from "./kaon.js";

/** A name that repeats has an array. */
export type Fields<Value = string> = Record<string, Value | Value[] | undefined>;

/** A file in a multipart form. */
export interface Upload {
  filename: string;
  contentType: string;
  body: Buffer;
}

export interface Event<Data = any> {
  /** The exact bytes. */
  body: Buffer;
  /** The body, parsed by its content type: JSON, text, a form's fields, or else the bytes. */
  data: Data;
  method: string;
  /** As the caller wrote it: not decoded, and without the query. */
  path: string;
  query: Fields;
  /** The values of the route's {templates}. */
  params: Record<string, string | undefined>;
  /** By lower-case name, with repeated values joined. */
  headers: Record<string, string | undefined>;
  headersDistinct: Record<string, string[] | undefined>;
  /** This and the next four are CloudEvents attributes. */
  id: string;
  source: string;
  type: string;
  /** In RFC 3339. */
  time: string;
  subject: string | null;
  /** From a queue. */
  topic: string | null;
  key: string | null;
  /** Which try this is, from 1. */
  attempt: number;
}

/** In the `http` style this is `req.kaon`, and in the `fetch` style the second argument. */
export interface Context {
  functionName: string;
  namespace: string;
  revision: number;
  runtime: string;
  /** In bytes. */
  memoryLimit: number;
  trigger: string | null;
  /** The function whose context.call() this is. */
  caller: string | null;
  requestId: string;
  /** When the call times out, to compare with Date.now(). */
  deadline: number;
  readonly logger: Console;
  /** Calls NAME or NAME@REVISION in this namespace. From status 400, rejects with a CallError. */
  call<Result = any>(name: string, data?: unknown): Promise<Result>;
  /** A reply with a status and headers, for the handler to return. */
  response(body?: unknown, status?: number, headers?: HeaderList): object;
}

export type HeaderValue = string | number | string[] | null | undefined;
export type HeaderList = Record<string, HeaderValue> | Iterable<[string, HeaderValue]>;

export interface CallError extends Error {
  name: "CallError";
  status: number;
  /** The reply's Kaon-Error, such as "timeout"; null if the function chose the status. */
  kind: string | null;
  body: Buffer;
}

/** Returns text, bytes, a JSON value, nothing, an iterator to stream, or a response. */
export type Handler<Data = any> = (event: Event<Data>, context: Context) => unknown;
