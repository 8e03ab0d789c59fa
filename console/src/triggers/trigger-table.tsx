import type { JSX } from "preact";

import { href } from "../app/router";
import type { LetterCounter } from "../dead-letters/counts";
import { Ago, formatCount, NONE, Status, Table, Text, visible, type Column } from "../ui";
import { PauseButton, RunButton } from "./actions";
import type { Link } from "./links";
import { isRoute } from "./sources";
import { nextRuns, progressOf, triggerState } from "./state";
import { targetText } from "./targets";
import "./triggers.css";

interface Props {
  links: readonly Link[];
  countLetters: LetterCounter;
  showsNamespaces?: boolean;
  /** The one function that the figures are about. */
  only?: string;
}

export function State({ link }: { link: Link }): JSX.Element {
  const { label, tone, detail } = triggerState(link);
  return (
    <Status tone={tone} title={detail && visible(detail)}>
      {label}
    </Status>
  );
}

function Clipped({ children, class: extra = "" }: { children: string; class?: string }) {
  return (
    <div class={`truncate trigger-clipped ${extra}`} title={visible(children)}>
      <Text>{children}</Text>
    </div>
  );
}

function targetsText({ targets }: Link): string {
  const named = targets.slice(0, 3).map(targetText).join(", ");
  return targets.length > 3 ? `${named} and ${targets.length - 3} more` : named || NONE;
}

function Figure({ count }: { count: number | undefined }): JSX.Element {
  return count ? <>{formatCount(count)}</> : <span class="faint">{count ?? NONE}</span>;
}

export function TriggerTable({ links, countLetters, showsNamespaces, only }: Props): JSX.Element {
  function name({ trigger: { metadata } }: Link): JSX.Element {
    return (
      <a class="trigger-name" href={href.trigger(metadata.namespace, metadata.name)}>
        {showsNamespaces && <span class="faint">{metadata.namespace}/</span>}
        {metadata.name}
      </a>
    );
  }

  function source({ source: { title, detail } }: Link): JSX.Element {
    return (
      <>
        <Clipped class="mono">{title}</Clipped>
        <Clipped class="trigger-note">{detail}</Clipped>
      </>
    );
  }

  function lag({ trigger }: Link): JSX.Element {
    // The functions of a split have one lag between them.
    const own = only ? progressOf(trigger, only).lag : undefined;
    return <Figure count={isRoute(trigger) ? undefined : (own ?? trigger.status?.lag ?? 0)} />;
  }

  function dead({ trigger }: Link): JSX.Element {
    const { namespace, name } = trigger.metadata;
    const filter = { namespace, trigger: name, function: only };
    const count = isRoute(trigger) ? undefined : countLetters(filter);
    if (!count) return <Figure count={count} />;
    return (
      <a class="trigger-dead" href={href.deadLetters(filter)}>
        {formatCount(count)}
      </a>
    );
  }

  function actions({ trigger }: Link): JSX.Element {
    return (
      <>
        <RunButton trigger={trigger} brief />
        <PauseButton trigger={trigger} brief />
      </>
    );
  }

  const targets: Column<Link> = {
    title: "Functions",
    wideOnly: true,
    cell: (link) => <Clipped>{targetsText(link)}</Clipped>,
  };
  const columns: Column<Link>[] = [
    { title: "Trigger", cell: name },
    { title: "State", cell: (link) => <State link={link} /> },
    { title: "Source", cell: source, wideOnly: true },
    ...(only ? [] : [targets]),
    {
      title: "Next run",
      wideOnly: true,
      cell: ({ trigger }) => (
        <span class="faint trigger-time">
          <Ago time={nextRuns(trigger)[0]} />
        </span>
      ),
    },
    { title: "Lag", cell: lag, number: true, wideOnly: true },
    { title: "Dead letters", cell: dead, number: true, wideOnly: true },
    { title: "Actions", cell: actions, actions: true },
  ];
  const rowKey = (link: Link): string => link.trigger.metadata.uid;
  return <Table label="Triggers" columns={columns} rows={links} rowKey={rowKey} />;
}
