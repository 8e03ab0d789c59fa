import type { JSX } from "preact";

import { keyOf } from "../api/collection";
import type { Pool, Runtime } from "../api/objects";
import { functions, runtimeFor, runtimes } from "../api/store";
import { href, namespace } from "../app/router";
import { Card, Empty, NONE, plural, RowName, Status, Table, Tag, type Column } from "../ui";

interface Row {
  runtime: Runtime;
  users: number;
  /** Undefined while they are not known. */
  pools: Pool[] | undefined;
}

/** Those in use first. */
function makeRows(space: string, pools: Pool[] | undefined): Row[] {
  const users = new Map<Runtime | undefined, number>();
  for (const fn of functions.in(space)) {
    const runtime = runtimeFor(fn.metadata.namespace, fn.spec.runtime);
    users.set(runtime, (users.get(runtime) ?? 0) + 1);
  }
  return runtimes.all.value
    .filter(({ metadata }) => !space || [space, "default"].includes(metadata.namespace))
    .map((runtime) => ({
      runtime,
      users: users.get(runtime) ?? 0,
      pools: pools?.filter((pool) => pool.runtime === runtime.metadata.name),
    }))
    .sort((a, b) => Number(b.users > 0) - Number(a.users > 0));
}

function Name({ runtime: { metadata, spec } }: Row): JSX.Element {
  const files = spec.images ? "Ready-made images" : spec.extensions?.join(" ");
  const owner = metadata.namespace === "default" ? undefined : `only in ${metadata.namespace}`;
  return <RowName name={metadata.name} note={[files, owner].filter(Boolean).join(" · ")} />;
}

function Users({ runtime, users }: Row): JSX.Element {
  if (users === 0) return <span class="faint">{NONE}</span>;
  return (
    <a class="runtimes-users" href={href.overview({ q: `runtime:${runtime.metadata.name}` })}>
      {plural(users, "function")}
    </a>
  );
}

function Pools({ pools }: Row): JSX.Element {
  if (!pools?.length) return <span class="faint">{NONE}</span>;
  return (
    <>
      {pools.map(({ ready, target, network, links }, index) => (
        <div key={index}>
          <Status tone={ready >= target ? "good" : "busy"}>
            {ready} of {target} ready
          </Status>
          <div class="runtimes-network wide-only">
            Network: {network}
            {links && ", with links"}
          </div>
        </div>
      ))}
    </>
  );
}

const COLUMNS: Column<Row>[] = [
  { title: "Name", cell: Name },
  { title: "Used by", cell: Users },
  { title: "Pool", cell: Pools },
  {
    title: "New instances",
    wideOnly: true,
    cell: ({ runtime }) => (
      <span class="muted">{runtime.spec.run?.forks ? "Are forked" : "Start afresh"}</span>
    ),
  },
  {
    title: "Styles",
    wideOnly: true,
    width: "36%",
    cell: ({ runtime }) => (
      <div class="runtimes-styles">
        {runtime.spec.styles?.map((style) => (
          <Tag key={style}>{style}</Tag>
        ))}
      </div>
    ),
  },
];

export function RuntimeTable({ pools }: { pools: Pool[] | undefined }): JSX.Element {
  const rows = makeRows(namespace.value, pools);
  if (rows.length === 0) {
    return (
      <Card>
        <Empty icon="layers" title="No runtimes">
          The server puts the built-in ones back when it starts.
        </Empty>
      </Card>
    );
  }
  return (
    <>
      <Card flush>
        <Table
          label="Runtimes"
          columns={COLUMNS}
          rows={rows}
          rowKey={({ runtime }) => keyOf(runtime)}
        />
      </Card>
      <p class="faint">
        A pool holds started sandboxes with no code in them, so that a cold start need not wait for
        one. A runtime has one only while a function uses it.
      </p>
    </>
  );
}
