import type { JSX } from "preact";
import { useState } from "preact/hooks";

import { usePoll } from "../api/poll";
import { href, namespace, route, setQuery } from "../app/router";
import {
  Button,
  Card,
  Empty,
  formatCount,
  LinkButton,
  Loaded,
  namespaceFlag,
  Page,
  plural,
  visible,
} from "../ui";
import {
  groupCounts,
  passes,
  total,
  useLetterCounts,
  type Filter,
  type LetterCount,
} from "./counts";
import { LetterDialog } from "./letter-dialog";
import { LetterTable } from "./letter-table";
import { pagePath, purgeAll, replayAll, type LetterName, type LetterPage } from "./letters";
import "./dead-letters.css";

const POLL_MS = 3000;

function currentFilter(): Filter {
  const { trigger, function: name } = route.value.query;
  return namespace.value ? { namespace: namespace.value, trigger, function: name } : {};
}

function openLetter(): LetterName | undefined {
  const [space, id] = route.value.query["letter"]?.split("/") ?? [];
  return space && id ? { namespace: space, id } : undefined;
}

interface PickerProps {
  by: "trigger" | "function";
  filter: Filter;
  counts: LetterCount[];
}

/** Offers those that have any. Choosing one chooses its namespace too. */
function Picker({ by, filter, counts }: PickerProps): JSX.Element {
  const others = { ...filter, [by]: undefined };
  const groups = groupCounts(
    counts.filter((count) => passes(count, others)),
    by,
  );
  const chosen = filter[by] ? `${filter.namespace}/${filter[by]}` : "";
  if (chosen && !groups.has(chosen)) groups.set(chosen, []);

  function choose(key: string): void {
    const [space, name] = key.split("/");
    setQuery({ ...(space && { namespace: space }), [by]: name, before: "" });
  }

  return (
    <select
      aria-label={by === "trigger" ? "Trigger" : "Function"}
      value={chosen}
      onChange={(event) => choose(event.currentTarget.value)}
    >
      <option value="">All {by}s</option>
      {[...groups].map(([key, group]) => (
        <option key={key} value={key}>
          {visible(filter.namespace ? key.slice(filter.namespace.length + 1) : key)} (
          {formatCount(total(group))})
        </option>
      ))}
    </select>
  );
}

function Nothing({ filter }: { filter: Filter }): JSX.Element {
  if (filter.trigger || filter.function || route.value.query["before"]) {
    const action = <LinkButton href={href.deadLetters()}>Show all</LinkButton>;
    return <Empty icon="check" title="No dead letters here" action={action} />;
  }
  return (
    <Empty
      icon="check"
      title="No dead letters"
      command={`kaon dead-letters list${namespaceFlag(namespace.value)}`}
    >
      An event that fails all its attempts waits here, with its payload and its error, until you
      replay or purge it.
    </Empty>
  );
}

function Pager({ next }: { next: string | undefined }): JSX.Element | null {
  const { query } = route.value;
  if (!next && !query["before"]) return null;
  return (
    <nav class="row letter-pager" aria-label="Pages">
      {query["before"] && (
        <LinkButton small icon="arrowUp" href={href.deadLetters({ ...query, before: "" })}>
          Newest
        </LinkButton>
      )}
      {next && (
        <LinkButton small icon="arrowDown" href={href.deadLetters({ ...query, before: next })}>
          Older
        </LinkButton>
      )}
    </nav>
  );
}

function Letters(props: { page: LetterPage; filter: Filter; onChange: () => void }): JSX.Element {
  const { page, filter, onChange } = props;
  const letters = page.items.map((item) => ({ namespace: filter.namespace ?? "", ...item }));
  if (!letters.length) return <Nothing filter={filter} />;
  const showsNamespaces = new Set(letters.map((letter) => letter.namespace)).size > 1;
  return (
    <>
      <LetterTable letters={letters} showsNamespaces={showsNamespaces} onChange={onChange} />
      <Pager next={page.metadata.continue} />
    </>
  );
}

export function DeadLettersPage(): JSX.Element {
  const [version, setVersion] = useState(0);
  const changed = (): void => setVersion((old) => old + 1);
  const filter = currentFilter();
  const page = usePoll<LetterPage>(pagePath(filter, route.value.query["before"]), POLL_MS, version);
  const counts = useLetterCounts(version).data?.items ?? [];
  const matching = counts.filter((count) => passes(count, filter));
  const opened = openLetter();

  const actions = matching.length > 0 && (
    <>
      <Button
        icon="trash"
        needs="deploy"
        onClick={() => purgeAll(filter, matching).finally(changed)}
      >
        Purge all
      </Button>
      <Button
        variant="primary"
        icon="refresh"
        needs="deploy"
        onClick={() => replayAll(filter, matching).finally(changed)}
      >
        Replay all
      </Button>
    </>
  );
  return (
    <Page title="Dead letters" actions={actions}>
      {(matching.length > 0 || filter.trigger || filter.function) && (
        <div class="row">
          <Picker by="trigger" filter={filter} counts={counts} />
          <Picker by="function" filter={filter} counts={counts} />
          <span class="muted">{plural(total(matching), "dead letter")}, newest first</span>
        </div>
      )}
      <Card flush>
        <Loaded from={page}>
          {(data) => <Letters page={data} filter={filter} onChange={changed} />}
        </Loaded>
      </Card>
      {opened && (
        <LetterDialog name={opened} onChange={changed} onClose={() => setQuery({ letter: "" })} />
      )}
    </Page>
  );
}
