// The table of functions. Only the rows in sight exist, so thousands cost no more than thirty.

import type { JSX } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";

import { keyOf } from "../api/collection";
import { href, setQuery } from "../app/router";
import {
  classes,
  formatCount,
  formatDuration,
  formatPercent,
  formatRate,
  Icon,
  Labels,
  NONE,
  Status,
  useRowWindow,
  visible,
} from "../ui";
import { errorShare, type Order, type Row, type SortKey } from "./rows";
import { Sparkline } from "./sparkline";

/** overview.css has it too. */
const ROW_HEIGHT = 52;

interface Heading {
  key: SortKey;
  title: string;
  hint?: string;
  number?: true;
}

const HEADINGS: Heading[] = [
  { key: "name", title: "Name" },
  { key: "state", title: "State" },
  { key: "calls", title: "Last hour", hint: "Calls, with errors in red" },
  { key: "rate", title: "Rate", hint: "Over the last minute", number: true },
  { key: "errors", title: "Errors", hint: "Answers of 5xx in the last hour", number: true },
  { key: "p50", title: "p50", hint: "Median latency in the last hour", number: true },
  { key: "p99", title: "p99", hint: "99th percentile of latency in the last hour", number: true },
  { key: "instances", title: "Instances", number: true },
];

function SortHeading({ heading, order }: { heading: Heading; order: Order }): JSX.Element {
  const { key, title, hint, number } = heading;
  const active = order.key === key;
  const ascending = (key === "name") !== order.reversed;
  const direction = ascending ? "ascending" : "descending";
  return (
    <th
      scope="col"
      class={classes(`overview-${key}`, number && "number")}
      aria-sort={active ? direction : undefined}
    >
      <button
        type="button"
        title={hint}
        onClick={() => setQuery({ sort: active && !order.reversed ? `-${key}` : key })}
      >
        {title}
        {active && <Icon name={ascending ? "arrowUp" : "arrowDown"} />}
      </button>
    </th>
  );
}

function Figure({
  of,
  bad,
  children,
}: {
  of: SortKey;
  bad?: boolean;
  children: string;
}): JSX.Element {
  const quiet = children === NONE || /^0(%|\/s)?$/.test(children);
  return (
    <td class={classes(`overview-${of}`, "number", quiet && "faint", bad && "overview-bad")}>
      {children}
    </td>
  );
}

function StateCell({ row: { fn, state } }: { row: Row }): JSX.Element {
  const { readyRevision, latestRevision, canary } = fn.status ?? {};
  const { namespace, name } = fn.metadata;
  const behind = readyRevision !== latestRevision;
  let note = behind ? `Still on revision ${readyRevision}` : `Revision ${readyRevision}`;
  if (canary?.phase === "Running") note = `Rest on revision ${readyRevision}`;
  if (!readyRevision) note = "Not serving";
  return (
    <td class="overview-state">
      <a
        href={href.function(namespace, name, behind ? "revisions" : "")}
        tabIndex={-1}
        title={state.detail && visible(state.detail)}
      >
        <Status tone={state.tone}>{state.label}</Status>
        <div class="overview-note truncate">{note}</div>
      </a>
    </td>
  );
}

function FunctionRow({ row, index }: { row: Row; index: number }): JSX.Element {
  const { fn, usage } = row;
  const { namespace, name, labels } = fn.metadata;
  const errors = errorShare(row);
  return (
    <tr aria-rowindex={index + 2}>
      <td class="overview-name">
        <div class="truncate">
          <a href={href.function(namespace, name)} title={name}>
            {name}
          </a>
          <Labels labels={labels} />
        </div>
        <div class="overview-note truncate">
          {namespace} · {fn.spec.runtime}
        </div>
      </td>
      <StateCell row={row} />
      <td class="overview-calls">
        <Sparkline usage={usage} />
      </td>
      <Figure of="rate">{formatRate(usage?.total.calls ? usage.callsPerSecond : undefined)}</Figure>
      <Figure of="errors" bad={Boolean(errors)}>
        {formatPercent(errors)}
      </Figure>
      <Figure of="p50">{formatDuration(usage?.total.p50Ms)}</Figure>
      <Figure of="p99">{formatDuration(usage?.total.p99Ms)}</Figure>
      <Figure of="instances">{formatCount(row.instances)}</Figure>
    </tr>
  );
}

interface Props {
  rows: Row[];
  order: Order;
  /** When it changes, the table goes back to its top. */
  view: string;
}

export function FunctionTable({ rows, order, view }: Props): JSX.Element {
  const scroller = useRef<HTMLDivElement>(null);
  const { first, end, before, after } = useRowWindow(scroller, rows.length, ROW_HEIGHT);
  useLayoutEffect(() => void scroller.current?.scrollTo(0, 0), [view]);

  return (
    <div ref={scroller} class="card overview-table">
      <table class="table" aria-label="Functions" aria-rowcount={rows.length + 1}>
        <thead>
          <tr aria-rowindex={1}>
            {HEADINGS.map((heading) => (
              <SortHeading key={heading.key} heading={heading} order={order} />
            ))}
          </tr>
        </thead>
        <tbody>
          <tr aria-hidden="true" style={{ height: `${before}px` }} />
          {rows.slice(first, end).map((row, offset) => (
            <FunctionRow key={keyOf(row.fn)} row={row} index={first + offset} />
          ))}
          <tr aria-hidden="true" style={{ height: `${after}px` }} />
        </tbody>
      </table>
    </div>
  );
}
