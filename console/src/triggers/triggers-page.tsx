import type { JSX } from "preact";
import { useState } from "preact/hooks";

import { namespace, route, setQuery } from "../app/router";
import { useLetterCounter, type LetterCounter } from "../dead-letters/counts";
import { Button, Card, Empty, formatCount, namespaceFlag, Page, SearchBox, Segmented } from "../ui";
import { Diagram } from "./diagram/diagram";
import { flowOrder } from "./diagram/order";
import { TriggerForm } from "./form/trigger-form";
import { linksIn, mentions, type Link } from "./links";
import { More } from "./more";
import { isRoute } from "./sources";
import { triggerState } from "./state";
import { TriggerTable } from "./trigger-table";

const FIRST_DRAWN = 10;
const STEP = 50;

type Test = (link: Link, countLetters: LetterCounter) => boolean;

const needsAttention: Test = (link, countLetters) => {
  const { namespace, name } = link.trigger.metadata;
  const { tone } = triggerState(link);
  return tone === "bad" || tone === "warn" || Boolean(countLetters({ namespace, trigger: name }));
};

const VIEWS: { value: string; label: string; test: Test }[] = [
  { value: "", label: "All", test: () => true },
  { value: "events", label: "Events", test: ({ trigger }) => !isRoute(trigger) },
  { value: "routes", label: "Routes", test: ({ trigger }) => isRoute(trigger) },
  { value: "trouble", label: "In trouble", test: needsAttention },
];

function NewButton({ label }: { label: string }): JSX.Element {
  return (
    <Button variant="primary" icon="plus" needs="deploy" onClick={() => setQuery({ new: true })}>
      {label}
    </Button>
  );
}

function NoTriggers(): JSX.Element {
  const command = "kaon trigger set nightly --type cron --function NAME schedule=@daily";
  return (
    <Card>
      <Empty
        icon="bolt"
        title="No triggers yet"
        action={<NewButton label="Create a trigger" />}
        command={command + namespaceFlag(namespace.value)}
      >
        A trigger calls a function when a request, a message or the tick of a schedule arrives.
      </Empty>
    </Card>
  );
}

function NoMatch(): JSX.Element {
  const clear = <Button onClick={() => setQuery({ q: "", view: "" })}>Show all</Button>;
  return (
    <Card>
      <Empty icon="search" title="No trigger matches" action={clear} />
    </Card>
  );
}

function Results(props: { links: Link[]; countLetters: LetterCounter }): JSX.Element {
  const { links, countLetters } = props;
  const [drawn, setDrawn] = useState(FIRST_DRAWN);
  const [listed, setListed] = useState(STEP);
  const showsNamespaces = new Set(links.map((link) => link.trigger.metadata.namespace)).size > 1;
  const shared = { countLetters, showsNamespaces };
  return (
    <>
      <Card title="What triggers what" flush>
        <Diagram links={flowOrder(links).slice(0, drawn)} {...shared} />
        <More shown={drawn} total={links.length} onMore={() => setDrawn(drawn + STEP)} />
      </Card>
      <Card flush>
        <TriggerTable links={links.slice(0, listed)} {...shared} />
        <More shown={listed} total={links.length} onMore={() => setListed(listed + STEP)} />
      </Card>
    </>
  );
}

function Triggers({ all }: { all: Link[] }): JSX.Element {
  const { q: search = "", view = "" } = route.value.query;
  const countLetters = useLetterCounter();
  const found = search ? all.filter((link) => mentions(link, search)) : all;
  const views = VIEWS.map(({ value, label, test }) => {
    const links = found.filter((link) => test(link, countLetters));
    return {
      value,
      links,
      label: (
        <>
          {label} <span class="faint">{formatCount(links.length)}</span>
        </>
      ),
    };
  });
  const links = views.find(({ value }) => value === view)?.links ?? found;

  return (
    <>
      <div class="row">
        <SearchBox
          label="Search triggers"
          placeholder="Search by name, topic or function"
          value={search}
          onInput={(q) => setQuery({ q })}
        />
        <Segmented
          label="Show"
          value={view}
          options={views}
          onChange={(view) => setQuery({ view })}
        />
      </div>
      {links.length ? <Results links={links} countLetters={countLetters} /> : <NoMatch />}
    </>
  );
}

export function TriggersPage(): JSX.Element {
  const all = linksIn(namespace.value);
  return (
    <Page title="Triggers" actions={<NewButton label="New trigger" />}>
      {all.length ? <Triggers all={all} /> : <NoTriggers />}
      {route.value.query["new"] && (
        <TriggerForm
          namespace={namespace.value || "default"}
          onClose={() => setQuery({ new: "" })}
        />
      )}
    </Page>
  );
}
