// One revision: why it stands as it does, what it changed, and its build.

import type { JSX } from "preact";

import type { Build, KaonFunction, Revision } from "../api/objects";
import { href } from "../app/router";
import {
  Badge,
  Button,
  Card,
  CodeBlock,
  Facts,
  formatDuration,
  formatTime,
  LinkButton,
  NONE,
  Text,
} from "../ui";
import { cancelBuild, promoteCanary, retryCanary } from "./actions";
import { BuildLog } from "./build-log";
import { changesBetween } from "./changes";
import { outcomeOf } from "./outcome";

interface Props {
  fn: KaonFunction;
  revision: Revision;
  before: Revision | undefined;
}

function isUnderWay(build: Build | undefined): boolean {
  return build?.phase === "Queued" || build?.phase === "Running";
}

function Actions({ fn, revision }: Props): JSX.Element | null {
  const { number } = revision.spec;
  const { latestRevision, canary } = fn.status ?? {};
  if (isUnderWay(revision.status.build)) {
    return (
      <Button small needs="deploy" onClick={() => cancelBuild(fn)}>
        Stop the build
      </Button>
    );
  }
  if (number === latestRevision && canary?.phase === "RolledBack") {
    return (
      <>
        {canary.startedAt && (
          <Button small needs="deploy" onClick={() => promoteCanary(fn)}>
            Promote anyway
          </Button>
        )}
        <Button small icon="refresh" needs="deploy" onClick={() => retryCanary(fn)}>
          Retry
        </Button>
      </>
    );
  }
  return null;
}

function Changes({ revision, before }: Props): JSX.Element {
  const changes = changesBetween(before, revision);
  if (changes.length === 0) return <p class="muted">Nothing.</p>;
  return (
    <table class="revision-table" aria-label="Changes">
      <thead>
        <tr>
          <th scope="col">Field</th>
          {before && <th scope="col">Before</th>}
          <th scope="col">{before ? "After" : "Value"}</th>
        </tr>
      </thead>
      <tbody>
        {changes.map(({ field, from = NONE, to = NONE }) => (
          <tr key={field} class="mono">
            <th scope="row">
              <Text>{field}</Text>
            </th>
            {before && (
              <td class="muted">
                <Text>{from}</Text>
              </td>
            )}
            <td>
              <Text>{to}</Text>
            </td>
          </tr>
        ))}
      </tbody>
    </table>
  );
}

function describeBuild({ steps, from, startedAt, finishedAt }: Build): string {
  if (from) return `That of revision ${from}`;
  if (!startedAt || !finishedAt) return steps.join(", ");
  return `${steps.join(", ")}, in ${formatDuration(Date.parse(finishedAt) - Date.parse(startedAt))}`;
}

export function RevisionDetail(props: Props): JSX.Element {
  const { fn, revision, before } = props;
  const { number } = revision.spec;
  const { build, canary, restores, servedAt } = revision.status;
  const { label, tone, reason, time } = outcomeOf(fn, revision);
  const logs = href.function(fn.metadata.namespace, fn.metadata.name, "logs", { revision: number });
  const actions = (
    <>
      <LinkButton small variant="ghost" icon="logs" href={logs}>
        Its logs
      </LinkButton>
      <Actions {...props} />
    </>
  );
  return (
    <Card title={`Revision ${number}`} actions={actions} class="revision-detail">
      <div class="stack">
        <Facts
          facts={[
            ["State", <Badge tone={tone}>{label}</Badge>],
            ["Deployed", formatTime(revision.metadata.creationTimestamp)],
            ["Took all calls", servedAt && formatTime(servedAt)],
            [tone === "busy" ? "Started" : "Ended", time && formatTime(time)],
            ["Rollback to", restores && `Revision ${restores}`],
            ["Canary", canary?.phase === "Promoted" && canary.message],
            ["Build", build && describeBuild(build)],
          ]}
        />
        {reason && <h3>Why</h3>}
        {reason && <CodeBlock label="Why">{reason}</CodeBlock>}
        {build && <h3>Build log</h3>}
        {build && <BuildLog fn={fn} build={build.from ?? number} isRunning={isUnderWay(build)} />}
        <h3>{before ? `Changes from revision ${before.spec.number}` : "Settings"}</h3>
        <Changes {...props} />
      </div>
    </Card>
  );
}
