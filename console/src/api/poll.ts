// What has no watch is asked for again and again, while the tab shows.

import { useCallback, useEffect, useState } from "preact/hooks";

import { asApiError, get, pathIn, withQuery, type ApiError } from "./client";
import type { List, Revision } from "./objects";
import { revisionChanges } from "./store";
import { sleep, whileVisible } from "./stream";

const RETRY_MS = 3000;

/** With neither data nor error, it is loading. With both, the data is from before the error. */
export interface Polled<T> {
  data: T | undefined;
  error: ApiError | undefined;
  /** Asks again now. */
  refresh: () => void;
}

interface Answer<T> {
  path?: string | undefined;
  data?: T | undefined;
  error?: ApiError;
}

/**
 * Gets a path, unless it is undefined, and again `everyMs` after each answer; with 0, only until
 * one comes. A change of `version` asks again at once, keeping the old data meanwhile.
 */
export function usePoll<T>(
  path: string | undefined,
  everyMs: number,
  version?: unknown,
): Polled<T> {
  const [answer, setAnswer] = useState<Answer<T>>({});
  const [round, setRound] = useState(0);
  const refresh = useCallback(() => setRound((count) => count + 1), []);

  useEffect(() => {
    if (path === undefined) return undefined;
    return whileVisible(async (abort) => {
      while (!abort.aborted) {
        try {
          setAnswer({ path, data: await get<T>(path, abort) });
          if (everyMs === 0) return;
        } catch (thrown) {
          if (abort.aborted) return;
          const error = asApiError(thrown);
          setAnswer((last) => ({ path, data: last.path === path ? last.data : undefined, error }));
        }
        await sleep(everyMs || RETRY_MS, abort);
      }
    });
  }, [path, everyMs, round, version]);

  const current = answer.path === path ? answer : {};
  return { data: current.data, error: current.error, refresh };
}

/** A function's revisions, oldest first, as live as the watch. */
export function useRevisions(namespace: string, name: string): Polled<Revision[]> {
  const path = withQuery(pathIn(namespace, "revisions"), { function: name });
  const list = usePoll<List<Revision>>(path, 0, revisionChanges(namespace, name).value);
  return { ...list, data: list.data?.items };
}
