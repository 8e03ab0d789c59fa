// The executor's short histories: failures, scaling decisions and starts.

import type { ComponentChildren, JSX } from "preact";
import { useState } from "preact/hooks";

import type { Decision, Failure, Start } from "../api/activity";
import type { KaonFunction, Scale } from "../api/objects";
import { href } from "../app/router";
import { Ago, Button, Card, CodeBlock, formatDuration, LinkButton, Text } from "../ui";
import { headline } from "./headline";

const SHOWN_AT_FIRST = 5;
const NO_BREAK_SPACE = "\u00a0";

interface EventsProps<T> {
  /** Oldest first. */
  events: T[];
  /** What is said if there are none. */
  none?: string;
  children: (event: T) => ComponentChildren;
}

/** The newest few, and the rest on request. */
function Events<T extends { time: string }>({
  events,
  none,
  children,
}: EventsProps<T>): JSX.Element {
  const [showsAll, setShowsAll] = useState(false);
  if (events.length === 0) return <p class="activity-remark">{none}</p>;

  const shown = events.slice(showsAll ? 0 : -SHOWN_AT_FIRST).reverse();
  return (
    <>
      <ol class="activity-events">
        {shown.map((event) => (
          <li key={JSON.stringify(event)}>
            <div>{children(event)}</div>
            <Ago time={event.time} />
          </li>
        ))}
      </ol>
      {events.length > SHOWN_AT_FIRST && (
        <div class="activity-more">
          <Button variant="ghost" small onClick={() => setShowsAll(!showsAll)}>
            {showsAll ? "Show fewer" : `Show ${events.length - SHOWN_AT_FIRST} more`}
          </Button>
        </div>
      )}
    </>
  );
}

function FailureText({ message }: { message: string }): JSX.Element {
  const summary = <Text>{headline(message)}</Text>;
  if (!message.trimEnd().includes("\n")) return summary;
  return (
    <details>
      <summary>{summary}</summary>
      <CodeBlock>{message}</CodeBlock>
    </details>
  );
}

export function Failures({ fn, failures }: { fn: KaonFunction; failures: Failure[] }): JSX.Element {
  const logs = (
    <LinkButton
      small
      icon="logs"
      href={href.function(fn.metadata.namespace, fn.metadata.name, "logs")}
    >
      See the logs
    </LinkButton>
  );
  return (
    <Card title="Failed instances" flush actions={logs}>
      <Events events={failures}>{({ message }) => <FailureText message={message} />}</Events>
    </Card>
  );
}

/** What the function's own settings say, as they are written. */
function describeScale(scale: Scale = {}): string {
  return Object.entries(scale)
    .map(([key, value]) => `${key} ${value}`)
    .join(", ");
}

export function Decisions({
  fn,
  decisions,
}: {
  fn: KaonFunction;
  decisions: Decision[];
}): JSX.Element {
  const settings = <span class="activity-aside">{describeScale(fn.spec.scale)}</span>;
  return (
    <Card title="Scaling decisions" flush actions={settings}>
      <Events events={decisions} none="None since the server started.">
        {({ revision, from, to, reason }) => (
          <>
            <b>{from === to ? `Stayed at ${to}` : `${from} → ${to}`}</b>{" "}
            <span class="muted">
              revision {revision}: <Text>{reason}</Text>
            </span>
          </>
        )}
      </Events>
    </Card>
  );
}

const START_MEANINGS: Record<string, string> = {
  fork: "Forked from a template that had loaded the code",
  thaw: "Woken from being frozen",
  pool: "Loaded the code in a container that was ready",
  fresh: "Found the pool empty, and started a container first",
};

function StartText({ start }: { start: Start }): JSX.Element {
  const phases = start.phases.map(({ name, us }) =>
    `${name} ${formatDuration(us / 1000)}`.replaceAll(" ", NO_BREAK_SPACE),
  );
  return (
    <>
      <b title={START_MEANINGS[start.kind]}>
        {start.kind}, {formatDuration(start.totalUs / 1000)}
      </b>{" "}
      <span class="muted">
        {start.template ? "a template of revision" : "revision"} {start.revision}
      </span>
      {phases.length > 1 && <div class="activity-aside">{phases.join(" · ")}</div>}
    </>
  );
}

export function Starts({ starts }: { starts: Start[] }): JSX.Element {
  return (
    <Card title="Latest starts" flush>
      <Events events={starts} none="None since the server started.">
        {(start) => <StartText start={start} />}
      </Events>
    </Card>
  );
}
