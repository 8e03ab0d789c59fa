// What became of a trigger's latest events.

import type { JSX } from "preact";
import { useState } from "preact/hooks";

import type { Trigger } from "../api/objects";
import { usePoll } from "../api/poll";
import { href, route, setQuery } from "../app/router";
import {
  Ago,
  Card,
  Empty,
  formatDuration,
  Loaded,
  namespaceFlag,
  Segmented,
  Status,
  Table,
  Text,
  type Column,
  type Tone,
} from "../ui";
import { pathOf } from "./actions";
import { More } from "./more";
import { parseTarget } from "./targets";

interface Outcome {
  time: string;
  outcome: keyof typeof OUTCOMES;
  event?: string;
  function?: string;
  attempt?: number;
  status?: number;
  durationMs?: number;
  request?: string;
  message?: string;
  /** It stands for this many. */
  count?: number;
}

const POLL_MS = 2000;
const STEP = 25;

const OUTCOMES = {
  succeeded: { label: "Succeeded", tone: "good" },
  retrying: { label: "Retrying", tone: "warn" },
  "dead-lettered": { label: "Dead letter", tone: "bad" },
  skipped: { label: "Skipped", tone: "neutral" },
  missed: { label: "Missed", tone: "warn" },
} satisfies Record<string, { label: string; tone: Tone }>;

const VIEWS = [
  { value: "", label: "All" },
  { value: "problems", label: "Problems" },
];

function keyOf({ time, outcome, event, function: target, attempt }: Outcome): string {
  return [time, outcome, event, target, attempt].join();
}

function Result({ record }: { record: Outcome }): JSX.Element {
  const { label, tone } = OUTCOMES[record.outcome];
  return (
    <>
      <Status tone={tone}>
        {label}
        {(record.count ?? 1) > 1 && ` × ${record.count}`}
      </Status>
      {record.message && (
        <div class="trigger-message">
          <Text>{record.message}</Text>
        </div>
      )}
    </>
  );
}

function columnsIn(namespace: string): Column<Outcome>[] {
  function log({ function: target, request }: Outcome): JSX.Element | null {
    if (!target || !request) return null;
    return (
      <a href={href.function(namespace, parseTarget(target).name, "logs", { request })}>Log</a>
    );
  }
  const time = (record: Outcome): JSX.Element => (
    <span class="muted trigger-time">
      <Ago time={record.time} />
    </span>
  );
  return [
    { title: "When", cell: time, width: "1%" },
    { title: "Outcome", cell: (record) => <Result record={record} /> },
    { title: "Function", cell: (record) => <Text>{record.function}</Text>, wideOnly: true },
    { title: "Attempt", cell: (record) => record.attempt, number: true, wideOnly: true },
    { title: "Status", cell: (record) => record.status, number: true, wideOnly: true },
    {
      title: "Took",
      cell: (record) => formatDuration(record.durationMs),
      number: true,
      wideOnly: true,
    },
    { title: "Log", cell: log, actions: true },
  ];
}

export function History({ trigger }: { trigger: Trigger }): JSX.Element {
  const { namespace, name } = trigger.metadata;
  const view = route.value.query["history"] ?? "";
  const [listed, setListed] = useState(STEP);
  const history = usePoll<{ items: Outcome[] }>(pathOf(trigger, "history"), POLL_MS);

  function list(all: Outcome[]): JSX.Element {
    if (!all.length) {
      return (
        <Empty
          title="No events yet"
          command={`kaon trigger fire ${name}${namespaceFlag(namespace)}`}
        >
          The outcome of each call will show here.
        </Empty>
      );
    }
    const records = all.filter((record) => !view || record.outcome !== "succeeded").reverse();
    if (!records.length) return <Empty icon="check" title="No problems among the latest events" />;
    const rows = records.slice(0, listed);
    return (
      <>
        <Table label="History" columns={columnsIn(namespace)} rows={rows} rowKey={keyOf} />
        <More shown={listed} total={records.length} onMore={() => setListed(listed + 4 * STEP)} />
      </>
    );
  }

  const actions = (
    <Segmented
      label="Show"
      value={view}
      options={VIEWS}
      onChange={(to) => setQuery({ history: to })}
    />
  );
  return (
    <Card title="History" actions={actions} flush>
      <Loaded from={history}>{({ items }) => list(items)}</Loaded>
    </Card>
  );
}
