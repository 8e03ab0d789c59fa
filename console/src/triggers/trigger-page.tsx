import type { JSX } from "preact";

import type { Trigger } from "../api/objects";
import { triggers } from "../api/store";
import { href, route, setQuery } from "../app/router";
import { useLetterCounter } from "../dead-letters/counts";
import { Ago, Badge, Button, Card, Empty, LinkButton, Notice, Page, plural, Text } from "../ui";
import { DeleteButton, PauseButton, RunButton } from "./actions";
import { Diagram } from "./diagram/diagram";
import { neighbourhood } from "./diagram/order";
import { TriggerForm } from "./form/trigger-form";
import { History } from "./history";
import { linkOf, linksIn, type Link } from "./links";
import { DeliveryCard, NextRunsCard, SourceCard } from "./settings";
import { isRoute } from "./sources";
import { progressOf, triggerState } from "./state";
import "./triggers.css";

/** The status keeps an error for good, but an old one is no news. */
const FRESH_ERROR_MS = 15 * 60_000;

function StateNotice({ link }: { link: Link }): JSX.Element | null {
  const { trigger, targets } = link;
  if (trigger.spec.paused) {
    const effect = isRoute(trigger)
      ? "Its address does not answer."
      : "It takes no events. What its source keeps is delivered when you resume it.";
    return <Notice title="This trigger is paused">{effect}</Notice>;
  }
  const { label, tone, detail } = triggerState(link);
  const held = targets.find(({ name }) => progressOf(trigger, name).waiting);
  if (detail) {
    return (
      <Notice tone={tone} title={label}>
        <Text>{detail}</Text>
      </Notice>
    );
  }
  if (!held) return null;
  return (
    <Notice tone="warn" title={`Events wait for ${held.name}`}>
      <Text>{progressOf(trigger, held.name).waiting}</Text>
    </Notice>
  );
}

function LastError({ trigger, dead }: { trigger: Trigger; dead: number }): JSX.Element | null {
  const { namespace, name } = trigger.metadata;
  const error = trigger.status?.lastError;
  if (!error && !dead) return null;

  const isFresh = Date.now() - Date.parse(error?.time ?? "") < FRESH_ERROR_MS;
  const letters = plural(dead, "dead letter");
  const title = error ? (
    <>
      Last error, <Ago time={error.time} />
      <Text>{error.function && `, from ${error.function}`}</Text>
    </>
  ) : (
    "Some events could not be delivered"
  );
  const actions = dead > 0 && (
    <LinkButton small icon="inbox" href={href.deadLetters({ namespace, trigger: name })}>
      See {letters}
    </LinkButton>
  );
  return (
    <Notice tone={isFresh || dead ? "warn" : "neutral"} title={title} actions={actions}>
      <Text>{error?.message}</Text>
    </Notice>
  );
}

function Summary({ trigger }: { trigger: Trigger }): JSX.Element {
  const { namespace, creationTimestamp } = trigger.metadata;
  const lag = trigger.status?.lag;
  return (
    <>
      <span>
        <span class="faint">Namespace</span> {namespace}
      </span>
      <span>
        <span class="faint">Created</span> <Ago time={creationTimestamp} />
      </span>
      {!isRoute(trigger) && (
        <span>
          <span class="faint">Lag</span> {lag ? plural(lag, "event") : "none"}
        </span>
      )}
    </>
  );
}

function Actions({ trigger }: { trigger: Trigger }): JSX.Element {
  return (
    <>
      <RunButton trigger={trigger} />
      <PauseButton trigger={trigger} />
      <Button icon="edit" needs="deploy" onClick={() => setQuery({ edit: true })}>
        Edit
      </Button>
      <DeleteButton trigger={trigger} />
    </>
  );
}

function Found({ trigger }: { trigger: Trigger }): JSX.Element {
  const { namespace, name } = trigger.metadata;
  const link = linkOf(trigger);
  const { label, tone } = triggerState(link);
  const countLetters = useLetterCounter();

  return (
    <Page
      title={name}
      parent={{ label: "Triggers", href: href.triggers() }}
      badge={<Badge tone={tone}>{label}</Badge>}
      summary={<Summary trigger={trigger} />}
      actions={<Actions trigger={trigger} />}
    >
      <StateNotice link={link} />
      <LastError trigger={trigger} dead={countLetters({ namespace, trigger: name }) ?? 0} />
      <Card flush>
        <Diagram
          links={neighbourhood(link, linksIn(namespace))}
          current={trigger}
          countLetters={countLetters}
        />
      </Card>
      <div class="trigger-cards">
        <SourceCard trigger={trigger} />
        <DeliveryCard trigger={trigger} />
        <NextRunsCard trigger={trigger} />
      </div>
      {!isRoute(trigger) && <History trigger={trigger} />}
      {route.value.query["edit"] && (
        <TriggerForm
          namespace={namespace}
          trigger={trigger}
          onClose={() => setQuery({ edit: "" })}
        />
      )}
    </Page>
  );
}

export function TriggerPage({ namespace, name }: { namespace: string; name: string }): JSX.Element {
  const trigger = triggers.get(namespace, name);
  if (trigger) return <Found trigger={trigger} />;

  const back = <LinkButton href={href.triggers()}>See all triggers</LinkButton>;
  return (
    <Page title={name} parent={{ label: "Triggers", href: href.triggers() }}>
      <Card>
        <Empty icon="bolt" title="There is no such trigger" action={back}>
          <Text>{`It may have been deleted, or be in another namespace than ${namespace}.`}</Text>
        </Empty>
      </Card>
    </Page>
  );
}
