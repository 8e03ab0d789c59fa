// Fills a buffer from a function's log, and resumes exactly where a break left off.

import { signal } from "@preact/signals";
import { useEffect, useMemo } from "preact/hooks";

import { asApiError, pathIn, withQuery, type ApiError, type Query } from "../api/client";
import type { KaonFunction } from "../api/objects";
import { sleep, streamLines, whileVisible } from "../api/stream";
import { LogBuffer, MOST_ROWS } from "./buffer";
import type { LogLine } from "./line";

/** Enough to read at first. The rest is fetched for a search, or when asked for. */
const FIRST_LINES = 2000;
/** However fast lines come, the page is drawn again at most this often. */
const DRAW_MS = 100;
const RETRY_MS = 1000;

export class LogFeed {
  readonly buffer = new LogBuffer();
  /** Rises when the buffer has changed. */
  readonly changes = signal(0);
  readonly isLoaded = signal(false);
  readonly error = signal<ApiError | undefined>(undefined);
  readonly earlier = signal<"none" | "some" | "loading">("none");

  private drawTimer: number | undefined;
  private readonly closed = new AbortController();

  constructor(
    private readonly path: string,
    private readonly request: string,
  ) {}

  /** Returns the function that ends it. */
  open(): () => void {
    const stop = whileVisible((abort) => this.follow(abort));
    return () => {
      stop();
      this.closed.abort();
    };
  }

  filter(passes: (line: LogLine) => boolean): void {
    this.buffer.filter(passes);
    this.announce();
  }

  async loadEarlier(): Promise<void> {
    if (this.earlier.peek() !== "some") return;
    this.earlier.value = "loading";
    try {
      const lines = await this.readLast(MOST_ROWS, this.closed.signal);
      const first = this.buffer.firstPosition ?? 0;
      this.buffer.prepend(lines.filter((line) => line.position < first));
      this.buffer.hasDropped ||= lines.length === MOST_ROWS;
      this.earlier.value = "none";
      this.announce();
    } catch (error) {
      this.earlier.value = "some";
      if (!this.closed.signal.aborted) throw error;
    }
  }

  private pathWith(query: Query): string {
    return withQuery(this.path, { request: this.request, positions: true, ...query });
  }

  private async readLast(tail: number, abort: AbortSignal): Promise<LogLine[]> {
    const batches: LogLine[][] = [];
    await streamLines<LogLine>(this.pathWith({ tail }), abort, (lines) => batches.push(lines));
    return batches.flat();
  }

  private async load(abort: AbortSignal): Promise<void> {
    const lines = await this.readLast(FIRST_LINES, abort);
    abort.throwIfAborted();
    this.buffer.append(lines);
    this.earlier.value = lines.length < FIRST_LINES ? "none" : "some";
    this.isLoaded.value = true;
  }

  private async follow(abort: AbortSignal): Promise<void> {
    while (!abort.aborted) {
      try {
        if (!this.isLoaded.peek()) await this.load(abort);
        const path = this.pathWith({ follow: true, after: this.buffer.lastPosition });
        await streamLines<LogLine>(path, abort, (lines) => abort.aborted || this.receive(lines));
      } catch (error) {
        if (!abort.aborted) this.error.value = asApiError(error);
      }
      await sleep(RETRY_MS, abort);
    }
  }

  private receive(lines: LogLine[]): void {
    this.error.value = undefined;
    this.buffer.append(lines);
    this.drawTimer ??= setTimeout(() => this.announce(), DRAW_MS);
  }

  private announce(): void {
    clearTimeout(this.drawTimer);
    this.drawTimer = undefined;
    this.changes.value = this.changes.peek() + 1;
  }
}

/** Of one request, or of all for "". The component is drawn again as lines come. */
export function useLogFeed({ metadata }: KaonFunction, request: string): LogFeed {
  const path = pathIn(metadata.namespace, "functions", metadata.name, "logs");
  const feed = useMemo(() => new LogFeed(path, request), [path, request]);
  useEffect(() => feed.open(), [feed]);
  void feed.changes.value;
  return feed;
}
