// What runs for a function now, and what is kept frozen for its next call.

import type { JSX } from "preact";

import type { Activity, Instance } from "../api/activity";
import { Card, formatBytes, NONE, plural, Status, Table, type Column, type Tone } from "../ui";

const MOST_ROWS = 50;

interface Row {
  name: string;
  state: string;
  tone: Tone;
  revision: number;
  start: string;
  memoryBytes: number | undefined;
}

const STATES: Record<Instance["state"], Pick<Row, "state" | "tone">> = {
  starting: { state: "Starting", tone: "busy" },
  serving: { state: "Serving", tone: "good" },
  draining: { state: "Draining", tone: "warn" },
};

const COLUMNS: Column<Row>[] = [
  { title: "Instance", cell: (row) => <span class="mono">{row.name}</span> },
  { title: "State", cell: (row) => <Status tone={row.tone}>{row.state}</Status> },
  { title: "Started by", cell: (row) => row.start, wideOnly: true },
  { title: "Revision", cell: (row) => row.revision, number: true, wideOnly: true },
  { title: "Memory", cell: (row) => formatBytes(row.memoryBytes), number: true },
];

function rowsOf({ instances, frozen }: Activity): Row[] {
  const live = instances.map<Row>(({ id, state, revision, start, memoryBytes }) => ({
    name: id,
    ...STATES[state],
    revision,
    start,
    memoryBytes,
  }));
  const kept = frozen.map<Row>(({ kind, revision, memoryBytes }) => ({
    name: kind,
    state: "Frozen",
    tone: "neutral",
    revision,
    start: NONE,
    memoryBytes,
  }));
  return [...live, ...kept];
}

export function Instances({ activity }: { activity: Activity }): JSX.Element {
  const rows = rowsOf(activity);
  const load = `${plural(activity.active, "call")} running, ${activity.waiting} waiting`;
  return (
    <Card title="Running now" flush actions={<span class="activity-aside">{load}</span>}>
      {rows.length === 0 ? (
        <p class="activity-remark">Nothing runs. The next call starts an instance.</p>
      ) : (
        <Table
          label="Instances"
          columns={COLUMNS}
          rows={rows.slice(0, MOST_ROWS)}
          rowKey={(row) => `${row.name}@${row.revision}`}
        />
      )}
      {rows.length > MOST_ROWS && (
        <p class="activity-remark">And {rows.length - MOST_ROWS} more.</p>
      )}
    </Card>
  );
}
