// The heading and the tabs of one function.

import type { ComponentType, JSX } from "preact";

import { ActivityTab } from "../activity/activity-tab";
import { pathIn, request } from "../api/client";
import { functionState } from "../api/function-state";
import type { KaonFunction } from "../api/objects";
import { routesOf, routeUrl } from "../api/routes";
import { functions } from "../api/store";
import { CallTab } from "../call/call-tab";
import { CodeTab } from "../editor/code-tab";
import { LogsTab } from "../logs/logs-tab";
import { ReleaseBanner } from "../revisions/release-banner";
import { RevisionsTab } from "../revisions/revisions-tab";
import {
  Badge,
  Button,
  confirm,
  Empty,
  Icon,
  Labels,
  LinkButton,
  Page,
  Tabs,
  Text,
  toast,
} from "../ui";
import { href, navigate, useTitle, type FunctionTab } from "./router";

const MOST_ROUTES = 2;

interface Tab {
  path: FunctionTab;
  label: string;
  View: ComponentType<{ fn: KaonFunction }>;
}

const TABS: Tab[] = [
  { path: "", label: "Activity", View: ActivityTab },
  { path: "revisions", label: "Revisions", View: RevisionsTab },
  { path: "logs", label: "Logs", View: LogsTab },
  { path: "call", label: "Call", View: CallTab },
  { path: "code", label: "Code", View: CodeTab },
];

async function remove(namespace: string, name: string): Promise<void> {
  const body =
    "Its revisions, its logs and the routes that were deployed with it go too. This cannot be undone.";
  if (!(await confirm({ title: `Delete ${name}?`, body, action: "Delete", danger: true }))) return;
  await request("DELETE", pathIn(namespace, "functions", name));
  toast(`Deleted ${name}`);
  navigate(href.overview());
}

/** A link, unless it has a part to fill in. */
function RouteAddress({ url }: { url: string }): JSX.Element {
  const text = <Text>{url.replace(/^https?:\/\//, "")}</Text>;
  if (!/^https?:[^{*]*$/.test(url)) return <span class="truncate">{text}</span>;
  return (
    <a class="truncate" href={url} target="_blank" rel="noreferrer">
      {text} <Icon name="external" />
    </a>
  );
}

function Summary({ fn }: { fn: KaonFunction }): JSX.Element {
  const serving = fn.status?.readyRevision;
  return (
    <>
      <span>
        <span class="faint">Namespace</span> {fn.metadata.namespace}
      </span>
      <span>
        <span class="faint">Runtime</span> {fn.spec.runtime}
      </span>
      <span>
        <span class="faint">Serving</span> {serving ? `revision ${serving}` : "nothing yet"}
      </span>
      {routesOf(fn)
        .slice(0, MOST_ROUTES)
        .map((trigger) => (
          <RouteAddress key={trigger.metadata.uid} url={routeUrl(trigger)} />
        ))}
      {fn.metadata.labels && (
        <span class="row">
          <Labels labels={fn.metadata.labels} />
        </span>
      )}
    </>
  );
}

function NoSuchFunction({ namespace, name }: { namespace: string; name: string }): JSX.Element {
  useTitle("No such function");
  return (
    <Empty
      icon="search"
      title="No such function"
      action={<LinkButton href={href.overview()}>See all functions</LinkButton>}
    >
      <Text>{`There is no function ${name} in the namespace ${namespace}. It may have been deleted, or your token may be for another namespace.`}</Text>
    </Empty>
  );
}

interface Props {
  namespace: string;
  name: string;
  tab: string;
}

export function FunctionPage({ namespace, name, tab }: Props): JSX.Element {
  const fn = functions.get(namespace, name);
  if (!fn) return <NoSuchFunction namespace={namespace} name={name} />;

  const state = functionState(fn);
  const View = TABS.find(({ path }) => path === tab)?.View ?? ActivityTab;
  const tabs = TABS.map((each) => ({
    label: each.label,
    href: href.function(namespace, name, each.path),
    current: each.View === View,
  }));
  return (
    <Page
      title={name}
      parent={{ label: "Functions", href: href.overview() }}
      badge={<Badge tone={state.tone}>{state.label}</Badge>}
      summary={<Summary fn={fn} />}
      actions={
        <Button
          variant="ghost"
          icon="trash"
          label="Delete function"
          needs="deploy"
          onClick={() => remove(namespace, name)}
        />
      }
    >
      <Tabs label="Function" tabs={tabs} />
      {View !== RevisionsTab && <ReleaseBanner fn={fn} />}
      <View key={fn.metadata.uid} fn={fn} />
    </Page>
  );
}
