// The console's one watch: list, then follow; resume after a break; list again when too far behind.

import { batch } from "@preact/signals";

import { asApiError, get, withQuery } from "./client";
import type { KaonObject, List } from "./objects";
import { applyChange, loaded, outage, replaceAll } from "./store";
import { sleep, streamLines, whileVisible } from "./stream";

const LISTED = "functions,triggers,triggertypes,runtimes,secrets,configs";
const WATCHED = `${LISTED},revisions`;
const PAGE_SIZE = 2000;
/** However fast changes come, pages are drawn again at most this often. */
const FLUSH_MS = 150;
const RETRY_MS = [250, 500, 1000, 2000, 4000];

type WatchLine =
  | { type: "ADDED" | "MODIFIED" | "DELETED"; object: KaonObject }
  | { type: "BOOKMARK"; resourceVersion: string };

class Watch {
  /** What the store has reached. Undefined when it needs a list. */
  private version: string | undefined;
  private pending: WatchLine[] = [];
  private flushTimer: number | undefined;
  private failures = 0;
  private heardAt = Date.now();

  async run(abort: AbortSignal): Promise<void> {
    while (!abort.aborted) {
      try {
        this.version ??= await this.list(abort);
        await this.follow(abort);
      } catch (thrown) {
        if (abort.aborted) return;
        const error = asApiError(thrown);
        if (error.status === 410) this.version = undefined;
        // One break is not news: a controller that is upgraded drops its streams.
        const isNews = this.failures++ > 0 || error.status === 504;
        if (isNews) outage.value = { error, since: this.heardAt };
      }
      await sleep(RETRY_MS[Math.min(this.failures, RETRY_MS.length - 1)] ?? 0, abort);
    }
  }

  /** Returns the first page's version, from which a watch misses nothing. */
  private async list(abort: AbortSignal): Promise<string> {
    const readPage = (next?: string): Promise<List<KaonObject>> =>
      get(withQuery("/v1/objects", { kinds: LISTED, limit: PAGE_SIZE, continue: next }), abort);
    const first = await readPage();
    const objects = first.items;
    for (let page = first; page.metadata.continue;) {
      page = await readPage(page.metadata.continue);
      objects.push(...page.items);
    }
    batch(() => {
      replaceAll(objects);
      loaded.value = true;
    });
    return first.metadata.resourceVersion;
  }

  private async follow(abort: AbortSignal): Promise<void> {
    const query = { kinds: WATCHED, watch: true, bookmarks: true, resourceVersion: this.version };
    try {
      await streamLines<WatchLine>(withQuery("/v1/objects", query), abort, (lines) => {
        this.failures = 0;
        this.heardAt = Date.now();
        outage.value = undefined;
        for (const line of lines) this.pending.push(line);
        if (this.flushTimer === undefined) this.flush();
      });
    } finally {
      this.flush();
    }
  }

  /** A lone change shows at once; those that follow it wait for the timer. */
  private flush(): void {
    clearTimeout(this.flushTimer);
    this.flushTimer = undefined;
    if (this.pending.length === 0) return;
    batch(() => this.pending.splice(0).forEach((line) => this.apply(line)));
    this.flushTimer = setTimeout(() => this.flush(), FLUSH_MS);
  }

  private apply(line: WatchLine): void {
    if (line.type === "BOOKMARK") {
      this.version = line.resourceVersion;
    } else {
      this.version = line.object.metadata.resourceVersion;
      applyChange(line.object, line.type === "DELETED");
    }
  }
}

/** Fills the store and keeps it current. The function that it returns stops, and empties it. */
export function startWatch(): () => void {
  const watch = new Watch();
  const stop = whileVisible((abort) => watch.run(abort));
  return () => {
    stop();
    batch(() => {
      loaded.value = false;
      outage.value = undefined;
      replaceAll([]);
    });
  };
}
