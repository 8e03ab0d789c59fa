// A function's figures and charts over the last hour or day.

import { useSignal } from "@preact/signals";
import type { JSX } from "preact";
import { useMemo } from "preact/hooks";

import type { KaonFunction, Revision } from "../api/objects";
import { usePoll, useRevisions } from "../api/poll";
import { usagePath, type Totals, type Usage, type UsageRange } from "../api/usage";
import { href, route, setQuery } from "../app/router";
import { outcomeOf } from "../revisions/outcome";
import {
  Card,
  Empty,
  formatCount,
  formatDuration,
  formatPercent,
  LinkButton,
  Loaded,
  namespaceFlag,
  Segmented,
  Stat,
  Stats,
} from "../ui";
import { Chart } from "./chart";
import type { Picture } from "./plot";
import { chartsOf, stepAt, timelineOf, type Release } from "./series";

const POLL_MS = 2000;

const RANGES = [
  { value: "1h", label: "Last hour" },
  { value: "24h", label: "Last day" },
] as const;

function Figures({ total }: { total: Totals }): JSX.Element {
  const { calls, errors } = total;
  return (
    <Stats>
      <Stat label="Calls">{formatCount(calls)}</Stat>
      <Stat label="Failed" bad={errors > 0} note={errors > 0 && formatPercent(errors / calls)}>
        {formatCount(errors)}
      </Stat>
      <Stat label="Latency, p50">{formatDuration(total.p50Ms)}</Stat>
      <Stat label="Latency, p99">{formatDuration(total.p99Ms)}</Stat>
    </Stats>
  );
}

/** It is marked where it got its first calls, or else where it was made. */
function releaseOf(fn: KaonFunction, revision: Revision): Release {
  const { metadata, spec, status } = revision;
  const { label, tone } = outcomeOf(fn, revision);
  return {
    revision: spec.number,
    time: Date.parse(status.canary?.startedAt ?? status.servedAt ?? metadata.creationTimestamp),
    fault: tone === "bad" || tone === "warn" ? label.toLowerCase() : undefined,
  };
}

function picturesOf(fn: KaonFunction, usage: Usage, revisions: Revision[] = []): Picture[] {
  const timeline = timelineOf(usage);
  const releases = revisions
    .map((revision) => releaseOf(fn, revision))
    .filter(({ time }) => time >= timeline.start && stepAt(timeline, time) < timeline.steps);
  return chartsOf(usage).map((spec) => ({ spec, timeline, releases }));
}

function Charts({ fn, usage }: { fn: KaonFunction; usage: Usage }): JSX.Element {
  const revisions = useRevisions(fn.metadata.namespace, fn.metadata.name).data;
  const pictures = useMemo(() => picturesOf(fn, usage, revisions), [fn, usage, revisions]);
  const cursor = useSignal<number | undefined>(undefined);
  return (
    <>
      <Figures total={usage.total} />
      <div class="activity-grid">
        {pictures.map((picture) => (
          <Chart key={picture.spec.title} picture={picture} cursor={cursor} />
        ))}
      </div>
    </>
  );
}

function NoCalls({ fn, range }: { fn: KaonFunction; range: UsageRange }): JSX.Element {
  const { namespace, name } = fn.metadata;
  return (
    <Card>
      <Empty
        icon="bolt"
        title={`No calls in the last ${range === "1h" ? "hour" : "day"}`}
        action={
          <LinkButton href={href.function(namespace, name, "call")} icon="play" needs="invoke">
            Make a test call
          </LinkButton>
        }
        command={`kaon call ${name}${namespaceFlag(namespace)}`}
      >
        Charts appear within seconds of the next one.
      </Empty>
    </Card>
  );
}

function MetricsAreOff(): JSX.Element {
  return (
    <Card>
      <Empty icon="info" title="This server keeps no figures">
        Its settings have <code>metrics: false</code>. For charts, remove that line and restart it.
      </Empty>
    </Card>
  );
}

export function UsagePanel({ fn }: { fn: KaonFunction }): JSX.Element {
  const range: UsageRange = route.value.query["range"] === "24h" ? "24h" : "1h";
  const polled = usePoll<Usage>(usagePath(fn.metadata.namespace, fn.metadata.name, range), POLL_MS);
  if (polled.error?.message.includes("metrics: false")) return <MetricsAreOff />;

  return (
    <>
      <div class="row">
        <Segmented
          label="Time range"
          value={range}
          options={RANGES}
          onChange={(chosen) => setQuery({ range: chosen === "1h" ? undefined : chosen })}
        />
      </div>
      <Loaded from={polled}>
        {(usage) =>
          usage.total.calls ? <Charts fn={fn} usage={usage} /> : <NoCalls fn={fn} range={range} />
        }
      </Loaded>
    </>
  );
}
