// Which page each address shows.

import type { JSX } from "preact";

import { DeadLettersPage } from "../dead-letters/dead-letters-page";
import { NewFunctionPage } from "../editor/new-function-page";
import { OverviewPage } from "../overview/overview-page";
import { RuntimesPage } from "../runtimes/runtimes-page";
import { SecretsPage } from "../secrets/secrets-page";
import { TriggerPage } from "../triggers/trigger-page";
import { TriggersPage } from "../triggers/triggers-page";
import { Empty, LinkButton } from "../ui";
import { FunctionPage } from "./function-page";
import { href, route, useTitle } from "./router";

const LISTS = new Map([
  ["", OverviewPage],
  ["new", NewFunctionPage],
  ["triggers", TriggersPage],
  ["dead-letters", DeadLettersPage],
  ["secrets", SecretsPage],
  ["runtimes", RuntimesPage],
]);

function NoSuchPage(): JSX.Element {
  useTitle("No such page");
  return (
    <Empty
      icon="search"
      title="No such page"
      action={<LinkButton href={href.overview()}>See all functions</LinkButton>}
    >
      The console has nothing at this address.
    </Empty>
  );
}

export function CurrentPage(): JSX.Element {
  const [section = "", namespace, name, tab = ""] = route.value.path;
  const key = `${namespace}/${name}`;

  if (namespace && name && section === "functions") {
    return <FunctionPage key={key} namespace={namespace} name={name} tab={tab} />;
  }
  if (namespace && name && section === "triggers") {
    return <TriggerPage key={key} namespace={namespace} name={name} />;
  }
  const List = (!namespace && LISTS.get(section)) || NoSuchPage;
  return <List />;
}
