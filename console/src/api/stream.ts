// Answers that come a line of JSON at a time, and what it takes to keep following them.

import { effect, signal } from "@preact/signals";

import { ApiError, checkedFetch } from "./client";

/** Three of the server's bookmarks or heartbeats. */
const SILENCE_MS = 25_000;

const pageVisible = signal(!document.hidden);
document.addEventListener("visibilitychange", () => (pageVisible.value = !document.hidden));

/** Resolves after that long, or at once on abort. */
export function sleep(ms: number, abort: AbortSignal): Promise<void> {
  return new Promise((resolve) => {
    const wake = (): void => {
      clearTimeout(timer);
      abort.removeEventListener("abort", wake);
      resolve();
    };
    const timer = setTimeout(wake, abort.aborted ? 0 : ms);
    abort.addEventListener("abort", wake);
  });
}

/**
 * Runs work whenever the tab shows, and aborts it when the tab hides: all tabs together get only
 * six connections to the server. Returns the function that ends this.
 */
export function whileVisible(work: (abort: AbortSignal) => Promise<void>): () => void {
  return effect(() => {
    if (!pageVisible.value) return undefined;
    const run = new AbortController();
    // Outside the effect, so that the signals which the work reads do not restart it.
    queueMicrotask(() => {
      if (run.signal.aborted) return;
      work(run.signal).catch((error: unknown) => {
        if (!run.signal.aborted) reportError(error);
      });
    });
    return () => run.abort();
  });
}

/**
 * Gives onLines an empty batch when the stream opens, then the lines as they come. Resolves when
 * the server ends the stream, and rejects if it breaks or falls silent.
 */
export async function streamLines<T>(
  path: string,
  abort: AbortSignal,
  onLines: (lines: T[]) => void,
): Promise<void> {
  const attempt = new AbortController();
  const stop = (): void => attempt.abort();
  let silence = setTimeout(stop, SILENCE_MS);
  abort.addEventListener("abort", stop);
  try {
    abort.throwIfAborted();
    const { body } = await checkedFetch(path, { signal: attempt.signal });
    if (!body) return;
    onLines([]);
    const reader = body.pipeThrough(new TextDecoderStream()).getReader();
    let unfinished = "";
    for (let chunk = await reader.read(); !chunk.done; chunk = await reader.read()) {
      clearTimeout(silence);
      silence = setTimeout(stop, SILENCE_MS);
      const lines = chunk.value.split("\n");
      lines[0] = unfinished + lines[0];
      unfinished = lines.pop() ?? "";
      const parsed = lines.filter((line) => line.trim()).map((line) => JSON.parse(line) as T);
      if (parsed.length > 0) onLines(parsed);
    }
  } catch (error) {
    if (error instanceof ApiError || abort.aborted) throw error;
    if (attempt.signal.aborted) throw new ApiError(504, "The server has fallen silent.");
    throw new ApiError(0, "The connection to the server broke.");
  } finally {
    clearTimeout(silence);
    abort.removeEventListener("abort", stop);
    stop();
  }
}
