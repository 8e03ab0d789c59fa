import type { JSX } from "preact";

import type { ApiError } from "../api/client";
import type { NodeInfo } from "../api/objects";
import { usePoll } from "../api/poll";
import { functions, outage } from "../api/store";
import { USAGE_LIST_PATH, type UsageList } from "../api/usage";
import { href, namespace, route, setQuery } from "../app/router";
import {
  Button,
  Card,
  Empty,
  formatCount,
  formatPercent,
  formatRate,
  LinkButton,
  namespaceFlag,
  Notice,
  Page,
  SearchBox,
  Segmented,
  Stat,
  Stats,
  Text,
} from "../ui";
import { FunctionTable } from "./function-table";
import { isRunning, makeRows, needsAttention, parseOrder, search, sort, type Row } from "./rows";
import "./overview.css";

const POLL_MS = 3000;

const FILTERS = [
  { value: "", label: "All", keeps: () => true },
  { value: "attention", label: "Need attention", keeps: needsAttention },
  { value: "running", label: "Running", keeps: isRunning },
] as const;

function Totals({ rows, measured }: { rows: Row[]; measured: boolean }): JSX.Element {
  const sum = (figure: (row: Row) => number | undefined): number =>
    rows.reduce((total, row) => total + (figure(row) ?? 0), 0);
  const calls = sum((row) => row.usage?.total.calls);
  const errors = sum((row) => row.usage?.total.errors);
  const counted = rows.some((row) => row.instances !== undefined);
  const rate = sum((row) => row.usage?.callsPerSecond);
  return (
    <Stats>
      <Stat label="Rate now">{formatRate(measured ? rate : undefined)}</Stat>
      <Stat label="Calls, last hour">{formatCount(measured ? calls : undefined)}</Stat>
      <Stat
        label="Errors, last hour"
        note={errors > 0 && formatPercent(errors / calls)}
        bad={errors > 0}
      >
        {formatCount(measured ? errors : undefined)}
      </Stat>
      <Stat label="Instances">
        {formatCount(counted ? sum((row) => row.instances) : undefined)}
      </Stat>
    </Stats>
  );
}

function FiguresNotice({ error }: { error: ApiError }): JSX.Element {
  if (error.status === 404) {
    return (
      <Notice>
        Calls and latency are not measured, since this server has the setting{" "}
        <code>metrics: false</code>.
      </Notice>
    );
  }
  return (
    <Notice tone="warn" title="The figures are not current">
      <Text>{error.message}</Text>
    </Notice>
  );
}

function FunctionList({ rows }: { rows: Row[] }): JSX.Element {
  const { query } = route.value;
  const typed = query["q"] ?? "";
  const filter = FILTERS.find(({ value }) => value === query["show"]) ?? FILTERS[0];
  const order = parseOrder(query["sort"]);

  const found = search(rows, typed);
  const shown = sort(found.filter(filter.keeps), order);
  const options = FILTERS.map(({ value, label, keeps }) => ({
    value,
    label: (
      <>
        {label} <span class="faint number">{formatCount(found.filter(keeps).length)}</span>
      </>
    ),
  }));
  const showAll = <Button onClick={() => setQuery({ q: "", show: "" })}>Show all</Button>;

  return (
    <>
      <div class="row overview-tools">
        <SearchBox
          label="Search functions"
          placeholder="Search by name, runtime or label"
          value={typed}
          onInput={(q) => setQuery({ q })}
        />
        <Segmented
          label="Show"
          value={filter.value}
          options={options}
          onChange={(show) => setQuery({ show })}
        />
      </div>
      <div class="fill">
        {shown.length > 0 && (
          <FunctionTable rows={shown} order={order} view={JSON.stringify(query)} />
        )}
        {shown.length === 0 && (
          <Card>
            {filter.value === "attention" && !typed ? (
              <Empty icon="check" title="Nothing needs attention" action={showAll} />
            ) : (
              <Empty icon="search" title="No function matches" action={showAll} />
            )}
          </Card>
        )}
      </div>
    </>
  );
}

function NoFunctions(): JSX.Element {
  return (
    <Card class="fill">
      <Empty
        icon="function"
        title={namespace.value ? `No functions in ${namespace.value}` : "No functions yet"}
        action={
          <LinkButton variant="primary" icon="plus" needs="deploy" href={href.newFunction()}>
            Write a function
          </LinkButton>
        }
        command={`kaon deploy hello.py --route /hello${namespaceFlag(namespace.value)}`}
      >
        Write one here, or deploy a file or a folder from your terminal. It shows up on this page at
        once.
      </Empty>
    </Card>
  );
}

export function OverviewPage(): JSX.Element {
  const usage = usePoll<UsageList>(USAGE_LIST_PATH, POLL_MS);
  const node = usePoll<NodeInfo>("/v1/node", POLL_MS);
  const rows = makeRows(functions.in(namespace.value), usage.data?.items, node.data);
  if (rows.length === 0)
    return (
      <Page title="Functions">
        <NoFunctions />
      </Page>
    );

  const error = outage.value ? undefined : (node.error ?? usage.error);
  const create = (
    <LinkButton variant="primary" icon="plus" needs="deploy" href={href.newFunction()}>
      New function
    </LinkButton>
  );
  return (
    <Page title="Functions" actions={create}>
      {node.data?.problems?.map((problem) => (
        <Notice key={problem} tone="bad">
          <Text>{problem}</Text>
        </Notice>
      ))}
      {error && <FiguresNotice error={error} />}
      <Totals rows={rows} measured={usage.data !== undefined} />
      <FunctionList rows={rows} />
    </Page>
  );
}
