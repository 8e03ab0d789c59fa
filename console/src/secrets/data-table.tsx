import type { JSX } from "preact";
import { useState } from "preact/hooks";

import { pathIn, request } from "../api/client";
import { href } from "../app/router";
import {
  Ago,
  Badge,
  Button,
  confirm,
  formatCount,
  Icon,
  plural,
  RowName,
  Table,
  Tag,
  toast,
  type Column,
} from "../ui";
import { keysOf, type Entry, type User } from "./entries";

const FEW = 4;

/** The first few, and a button for the rest. */
function Some({ children }: { children: JSX.Element[] }): JSX.Element {
  const [all, setAll] = useState(false);
  const shown = all || children.length <= FEW + 1 ? children : children.slice(0, FEW);
  const rest = children.length - shown.length;
  return (
    <div class="secrets-some">
      {shown}
      {rest > 0 && (
        <Button variant="ghost" small onClick={() => setAll(true)}>
          {formatCount(rest)} more
        </Button>
      )}
    </div>
  );
}

function UserLink({ user: { kind, metadata } }: { user: User }): JSX.Element {
  const isTrigger = kind === "Trigger";
  return (
    <a
      class="secrets-user"
      title={kind}
      href={(isTrigger ? href.trigger : href.function)(metadata.namespace, metadata.name)}
    >
      <Icon name={isTrigger ? "bolt" : "function"} />
      {metadata.name}
    </a>
  );
}

async function remove({ kind, namespace, name, users }: Entry): Promise<void> {
  const use =
    users.length > 0
      ? `It is still named by ${plural(users.length, "function or trigger", "functions or triggers")}, which may fail without it.`
      : "Nothing names it.";
  const body = `${use} Its values cannot be brought back.`;
  if (!(await confirm({ title: `Delete ${kind} ${name}?`, body, action: "Delete", danger: true })))
    return;
  await request("DELETE", pathIn(namespace, `${kind}s`, name));
  toast(`Deleted ${kind} ${name}`);
}

type Edit = (entry: Entry) => void;

function Actions({ entry, onEdit }: { entry: Entry; onEdit: Edit }): JSX.Element {
  const { kind, name, object } = entry;
  if (!object) {
    return (
      <Button small label={`Create ${kind} ${name}`} needs="deploy" onClick={() => onEdit(entry)}>
        Create
      </Button>
    );
  }
  // A config's form is also where a viewer reads its values.
  const needs = kind === "secret" ? "deploy" : undefined;
  return (
    <>
      <Button
        variant="ghost"
        small
        icon="edit"
        label={`Edit ${kind} ${name}`}
        needs={needs}
        onClick={() => onEdit(entry)}
      />
      <Button
        variant="ghost"
        small
        icon="trash"
        label={`Delete ${kind} ${name}`}
        needs="deploy"
        onClick={() => remove(entry)}
      />
    </>
  );
}

const COLUMNS: Column<Entry>[] = [
  {
    title: "Name",
    width: "24%",
    cell: ({ name, namespace }) => <RowName name={name} note={namespace} />,
  },
  {
    title: "Keys",
    width: "30%",
    cell: ({ object }) =>
      object ? (
        <Some>
          {keysOf(object).map((key) => (
            <Tag key={key}>{key}</Tag>
          ))}
        </Some>
      ) : (
        <Badge tone="warn">Missing</Badge>
      ),
  },
  {
    title: "Used by",
    wideOnly: true,
    cell: ({ users }) =>
      users.length > 0 ? (
        <Some>
          {users.map((user) => (
            <UserLink key={user.metadata.uid} user={user} />
          ))}
        </Some>
      ) : (
        <span class="faint">Nothing</span>
      ),
  },
  {
    title: "Created",
    width: "110px",
    wideOnly: true,
    cell: ({ object }) => (
      <span class="faint">
        <Ago time={object?.metadata.creationTimestamp} />
      </span>
    ),
  },
];

export function DataTable({
  label,
  entries,
  onEdit,
}: {
  label: string;
  entries: Entry[];
  onEdit: Edit;
}): JSX.Element {
  const actions: Column<Entry> = {
    title: "Actions",
    actions: true,
    cell: (entry) => <Actions entry={entry} onEdit={onEdit} />,
  };
  return (
    <Table
      label={label}
      columns={[...COLUMNS, actions]}
      rows={entries}
      rowKey={({ namespace, name }) => `${namespace}/${name}`}
    />
  );
}
