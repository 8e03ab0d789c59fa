// A trigger's spec, in words.

import type { ComponentChildren, JSX } from "preact";

import type { Trigger } from "../api/objects";
import { routeUrl } from "../api/routes";
import { href } from "../app/router";
import { Ago, Card, Facts, formatTime, plural, Text } from "../ui";
import { guaranteesOf } from "./guarantees";
import { typeNamed } from "./links";
import { isRoute, valueText } from "./sources";
import { nextRuns } from "./state";

type Fact = [string, ComponentChildren];

function code(value: unknown): JSX.Element | undefined {
  if (value === undefined) return undefined;
  return (
    <code class="trigger-value">
      <Text>{valueText(value)}</Text>
    </code>
  );
}

export function SourceCard({ trigger }: { trigger: Trigger }): JSX.Element {
  const { type, config = {}, secret } = trigger.spec;
  const { namespace } = trigger.metadata;
  const facts: Fact[] = [
    ["Address", isRoute(trigger) && code(routeUrl(trigger))],
    ...Object.entries(config).map(([key, value]): Fact => [key, code(value)]),
    ["Secret", secret && <a href={href.secrets({ namespace })}>{secret}</a>],
  ];
  return (
    <Card title={`Source: ${type}`}>
      <Facts facts={facts} />
    </Card>
  );
}

export function DeliveryCard({ trigger }: { trigger: Trigger }): JSX.Element | null {
  const { type, config = {}, delivery = {} } = trigger.spec;
  const guarantee = delivery.guarantee ?? guaranteesOf(typeNamed(type), config).allowed[0];
  if (!guarantee) return null;

  const { retries = 3, backoff = "1s", maxBackoff, concurrency = 64, batch } = delivery;
  const pauses = `${retries}, the first after ${backoff}${maxBackoff ? `, at most ${maxBackoff} apart` : ""}`;
  const topic = (name: string | undefined) => name && <>To the topic {code(name)}</>;
  const facts: Fact[] = [
    ["Guarantee", guarantee === "at-most-once" ? "At most once" : "At least once"],
    ["Retries", retries && guarantee !== "at-most-once" ? pauses : "None"],
    ["Concurrency", `${plural(concurrency, "call")} at once per function`],
    ["Batches", batch?.size && `Up to ${batch.size}, filled for ${batch.wait ?? "100ms"}`],
    ["Success", delivery.successStatuses?.join(", ")],
    ["Replies", topic(delivery.replyTopic)],
    ["Dead letters", topic(delivery.deadLetterTopic) ?? "Kept in the server"],
  ];
  return (
    <Card title="Delivery">
      <Facts facts={facts} />
    </Card>
  );
}

export function NextRunsCard({ trigger }: { trigger: Trigger }): JSX.Element | null {
  const runs = nextRuns(trigger);
  if (!runs.length) return null;
  return (
    <Card title="Next runs">
      <ol class="trigger-runs">
        {runs.map((run) => (
          <li key={run}>
            {formatTime(run)}
            <span class="faint trigger-time">
              <Ago time={run} />
            </span>
          </li>
        ))}
      </ol>
    </Card>
  );
}
