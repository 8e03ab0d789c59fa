// A log's rows. Only those in sight are drawn, and they stay in place while others come and go.

import type { Signal } from "@preact/signals";
import type { JSX } from "preact";
import { useId, useLayoutEffect, useRef } from "preact/hooks";

import { useRowWindow } from "../ui";
import type { LogBuffer, Row } from "./buffer";
import type { LogFeed } from "./feed";
import type { LogLine } from "./line";
import { LogRow } from "./log-row";
import "./log-list.css";

const ROW_HEIGHT = 20;

/** A line, and how far below the top edge it stands. */
interface Anchor {
  position: number;
  offset: number;
}

interface Props {
  feed: LogFeed;
  search: string;
  following: Signal<boolean>;
  selected: Signal<LogLine | undefined>;
}

function isAtEnd({ scrollHeight, scrollTop, clientHeight }: HTMLElement): boolean {
  return scrollHeight - scrollTop - clientHeight < ROW_HEIGHT / 2;
}

/** The selected line if it is in sight, or else the top one. */
function anchorOf(list: HTMLElement, rows: Row[], selected?: LogLine): Anchor | undefined {
  const top = Math.floor(list.scrollTop / ROW_HEIGHT);
  const inSight = rows.slice(top, top + Math.ceil(list.clientHeight / ROW_HEIGHT));
  const index = Math.max(
    inSight.findIndex((row) => row.line === selected),
    0,
  );
  const row = inSight[index];
  if (!row) return undefined;
  const offset = (top + index - row.part) * ROW_HEIGHT - list.scrollTop;
  return { position: row.line.position, offset };
}

/** The line that a key moves the selection to. */
function lineAfterKey(key: string, buffer: LogBuffer, from: LogLine): LogLine | undefined {
  const { rows } = buffer;
  if (key === "ArrowUp") return rows[buffer.indexOf(from.position) - 1]?.line ?? from;
  if (key === "ArrowDown") return rows[buffer.indexOf(from.position + 1)]?.line ?? from;
  return undefined;
}

/** Keeps the end in sight while following, and otherwise what was being read. */
function usePlace(scroller: { current: HTMLElement | null }, props: Props): () => void {
  const { feed, following, selected } = props;
  const drawn = useRef({ rows: feed.buffer.rows, top: 0, anchor: undefined as Anchor | undefined });

  /** Only the user's own scrolling pauses or resumes. */
  function noteScrolling(): void {
    const list = scroller.current;
    if (!list) return;
    const moved = list.scrollTop - drawn.current.top;
    if (moved < 0 && !isAtEnd(list)) following.value = false;
    if (moved > 0 && isAtEnd(list) && !selected.peek()) following.value = true;
    drawn.current.top = list.scrollTop;
    drawn.current.anchor = anchorOf(list, drawn.current.rows, selected.peek());
  }

  useLayoutEffect(() => {
    const list = scroller.current;
    if (!list) return;
    const { rows, anchor } = drawn.current;
    if (rows === feed.buffer.rows) noteScrolling();
    else if (anchor)
      list.scrollTop = feed.buffer.indexOf(anchor.position) * ROW_HEIGHT - anchor.offset;
    if (following.peek()) list.scrollTop = list.scrollHeight;
    drawn.current = {
      rows: feed.buffer.rows,
      top: list.scrollTop,
      anchor: anchorOf(list, feed.buffer.rows, selected.peek()),
    };
  });
  return noteScrolling;
}

export function LogList(props: Props): JSX.Element {
  const { feed, search, following, selected } = props;
  void feed.changes.value;
  void following.value;
  const { buffer } = feed;
  const scroller = useRef<HTMLDivElement>(null);
  const { first, end, before } = useRowWindow(scroller, buffer.rows.length, ROW_HEIGHT);
  const noteScrolling = usePlace(scroller, props);
  const listId = useId();
  const idOf = (line: LogLine, part = 0): string => `${listId}-${line.position}-${part}`;

  useLayoutEffect(() => {
    const list = scroller.current;
    if (!list || !selected.value) return;
    const top = buffer.indexOf(selected.value.position) * ROW_HEIGHT;
    list.scrollTop = Math.min(top, Math.max(list.scrollTop, top + ROW_HEIGHT - list.clientHeight));
  }, [selected.value]);

  function select(line: LogLine | undefined): void {
    if (line) following.value = false;
    selected.value = line;
  }

  function click(line: LogLine): void {
    const isCopying = getSelection()?.isCollapsed === false;
    if (!isCopying) select(line === selected.value ? undefined : line);
  }

  function pressKey(event: KeyboardEvent): void {
    const list = scroller.current;
    if (event.key === "Escape") select(undefined);
    if (!list || !["ArrowUp", "ArrowDown"].includes(event.key)) return;
    event.preventDefault();
    const lastInSight = Math.floor((list.scrollTop + list.clientHeight) / ROW_HEIGHT) - 1;
    const start = buffer.rows[Math.min(lastInSight, buffer.rows.length - 1)]?.line;
    select(selected.value ? lineAfterKey(event.key, buffer, selected.value) : start);
  }

  return (
    <div
      ref={scroller}
      class="log-list"
      role="listbox"
      aria-label="Log lines"
      aria-activedescendant={selected.value && idOf(selected.value)}
      tabIndex={0}
      style={{ "--row-height": `${ROW_HEIGHT}px` }}
      onScroll={noteScrolling}
      onKeyDown={pressKey}
    >
      <div style={{ height: `${buffer.rows.length * ROW_HEIGHT}px`, paddingTop: `${before}px` }}>
        {buffer.rows.slice(first, end).map((row) => (
          <LogRow
            key={idOf(row.line, row.part)}
            id={idOf(row.line, row.part)}
            row={row}
            search={search}
            isSelected={row.line === selected.value}
            onClick={() => click(row.line)}
          />
        ))}
      </div>
    </div>
  );
}
