// What a revision's build has written, as it writes it.

import type { JSX } from "preact";
import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";

import { asApiError, withQuery } from "../api/client";
import type { KaonFunction } from "../api/objects";
import { sleep, streamLines, whileVisible } from "../api/stream";
import { CodeBlock, Text } from "../ui";
import { pathOf } from "./actions";

const MOST_LINES = 2000;
const RETRY_MS = 2000;
const NEAR_END_PX = 40;

// Build tools colour their output, and draw progress bars by going back to the start of the line.
// eslint-disable-next-line no-control-regex -- they are what it is for
const TERMINAL_EFFECTS = /\x1b\[[0-9;?]*[A-Za-z]|^.*\r(?=.)|\r$/g;

interface Line {
  text: string;
  position: string;
}

interface Log {
  /** Undefined until the server has answered. */
  lines?: string[] | undefined;
  error?: string;
}

/** Reads on from where it was when the build ends, the tab shows again or the stream breaks. */
function useBuildLog(path: string, build: number, follow: boolean): Log {
  const [log, setLog] = useState<Log>({});
  const position = useRef<string | undefined>(undefined);

  function add(batch: Line[]): void {
    position.current = batch.at(-1)?.position ?? position.current;
    const texts = batch.map(({ text }) => text.replace(TERMINAL_EFFECTS, ""));
    setLog(({ lines = [] }) => ({ lines: [...lines, ...texts].slice(-MOST_LINES) }));
  }

  async function read(abort: AbortSignal): Promise<void> {
    while (!abort.aborted) {
      const start = position.current ? { after: position.current } : { tail: MOST_LINES };
      try {
        await streamLines(
          withQuery(path, { build, follow, positions: true, ...start }),
          abort,
          add,
        );
        if (!follow) return;
      } catch (thrown) {
        if (abort.aborted) return;
        setLog(({ lines }) => ({ lines, error: asApiError(thrown).message }));
      }
      await sleep(RETRY_MS, abort);
    }
  }

  useEffect(() => whileVisible(read), [path, build, follow]);
  return log;
}

interface Props {
  fn: KaonFunction;
  build: number;
  isRunning: boolean;
}

export function BuildLog({ fn, build, isRunning }: Props): JSX.Element {
  const { lines, error } = useBuildLog(pathOf(fn, "logs"), build, isRunning);
  const box = useRef<HTMLDivElement>(null);
  const scrolled = box.current?.querySelector("pre");
  const wasAtEnd =
    !scrolled || scrolled.scrollHeight - scrolled.scrollTop - scrolled.clientHeight < NEAR_END_PX;
  useLayoutEffect(() => {
    const text = box.current?.querySelector("pre");
    if (text && wasAtEnd) text.scrollTop = text.scrollHeight;
  }, [lines]);

  let note = error;
  if (!lines) note ??= "Loading…";
  else if (lines.length === 0) note ??= isRunning ? "No output yet." : "No output is kept.";
  else if (lines.length === MOST_LINES) note ??= `These are its last ${MOST_LINES} lines.`;
  return (
    <div ref={box} class="stack">
      {lines && lines.length > 0 && <CodeBlock label="Build log">{lines.join("\n")}</CodeBlock>}
      {note && (
        <p class="muted">
          <Text>{note}</Text>
        </p>
      )}
    </div>
  );
}
