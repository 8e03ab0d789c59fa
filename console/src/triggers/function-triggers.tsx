import type { JSX } from "preact";
import { useState } from "preact/hooks";

import type { KaonFunction } from "../api/objects";
import { useLetterCounter } from "../dead-letters/counts";
import { href } from "../app/router";
import { Button, Card, Empty, namespaceFlag, plural } from "../ui";
import { TriggerForm } from "./form/trigger-form";
import { linksIn } from "./links";
import { More } from "./more";
import { TriggerTable } from "./trigger-table";

const STEP = 20;

/** The triggers and routes that call one function. */
export function FunctionTriggers({ fn }: { fn: KaonFunction }): JSX.Element {
  const { namespace, name } = fn.metadata;
  const [adding, setAdding] = useState(false);
  const [listed, setListed] = useState(STEP);
  const countLetters = useLetterCounter();
  const links = linksIn(namespace).filter((link) => link.targets.some((to) => to.name === name));
  const dead = countLetters({ namespace, function: name });
  const command = `kaon trigger set nightly --type cron --function ${name} schedule=@daily`;

  const actions = (
    <>
      {dead ? (
        <a class="trigger-dead" href={href.deadLetters({ namespace, function: name })}>
          {plural(dead, "dead letter")}
        </a>
      ) : null}
      <Button small icon="plus" needs="deploy" onClick={() => setAdding(true)}>
        Add a trigger
      </Button>
    </>
  );
  return (
    <Card title="Triggers" actions={actions} flush>
      {links.length ? (
        <TriggerTable links={links.slice(0, listed)} countLetters={countLetters} only={name} />
      ) : (
        <Empty title="Nothing triggers it yet" command={command + namespaceFlag(namespace)}>
          Give it a route, a schedule or a topic.
        </Empty>
      )}
      <More shown={listed} total={links.length} onMore={() => setListed(listed + STEP)} />
      {adding && <TriggerForm {...{ namespace }} target={name} onClose={() => setAdding(false)} />}
    </Card>
  );
}
