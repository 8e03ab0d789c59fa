import type { JSX } from "preact";
import { useState } from "preact/hooks";

import { configs, functions, secrets, triggers } from "../api/store";
import { namespace, route, setQuery } from "../app/router";
import { Button, Card, Empty, formatCount, namespaceFlag, Page, SearchBox } from "../ui";
import { DataDialog } from "./data-dialog";
import { DataTable } from "./data-table";
import { keysOf, makeEntries, type DataKind, type Entry } from "./entries";
import "./secrets.css";

const MOST_SHOWN = 200;

const KINDS = {
  secret: {
    title: "Secrets",
    icon: "lock",
    objects: secrets,
    purpose:
      "A secret holds passwords and keys for functions and triggers. Its values are encrypted, and never shown again.",
    example: "db user=shop --from-file password=-",
  },
  config: {
    title: "Configs",
    icon: "logs",
    objects: configs,
    purpose:
      "A config holds settings that functions read as files, and that you can change without a deploy.",
    example: "shop currency=EUR",
  },
} as const;

function matches({ name, object }: Entry, typed: string): boolean {
  return [name, ...keysOf(object)].some((text) =>
    text.toLowerCase().includes(typed.trim().toLowerCase()),
  );
}

function Section({ kind, typed }: { kind: DataKind; typed: string }): JSX.Element {
  const { title, icon, objects, purpose, example } = KINDS[kind];
  const [edited, setEdited] = useState<Entry>();
  const space = namespace.value;
  const entries = makeEntries(kind, objects.in(space), [
    ...functions.in(space),
    ...triggers.in(space),
  ]);
  const found = entries.filter((entry) => matches(entry, typed));
  const blank: Entry = { kind, namespace: space || "default", name: "", users: [] };

  return (
    <Card
      flush
      title={title}
      actions={
        <Button small icon="plus" needs="deploy" onClick={() => setEdited(blank)}>
          New {kind}
        </Button>
      }
    >
      {entries.length === 0 && (
        <Empty
          icon={icon}
          title={`No ${kind}s yet`}
          command={`kaon ${kind} set ${example}${namespaceFlag(space)}`}
        >
          {purpose}
        </Empty>
      )}
      {entries.length > 0 && found.length === 0 && <p class="secrets-remark">No {kind} matches.</p>}
      {found.length > 0 && (
        <DataTable label={title} entries={found.slice(0, MOST_SHOWN)} onEdit={setEdited} />
      )}
      {found.length > MOST_SHOWN && (
        <p class="secrets-remark">
          Search to find the other {formatCount(found.length - MOST_SHOWN)}.
        </p>
      )}
      {edited && <DataDialog entry={edited} onClose={() => setEdited(undefined)} />}
    </Card>
  );
}

export function SecretsPage(): JSX.Element {
  const typed = route.value.query["q"] ?? "";
  return (
    <Page title="Secrets and configs">
      <div class="row">
        <SearchBox label="Search by name or key" value={typed} onInput={(q) => setQuery({ q })} />
      </div>
      <Section kind="secret" typed={typed} />
      <Section kind="config" typed={typed} />
    </Page>
  );
}
