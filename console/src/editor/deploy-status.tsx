import type { JSX } from "preact";
import { useEffect, useState } from "preact/hooks";

import { request } from "../api/client";
import { functionState } from "../api/function-state";
import type { KaonFunction } from "../api/objects";
import { useRevisions } from "../api/poll";
import { href } from "../app/router";
import { Button, LinkButton, Status, Text } from "../ui";
import { failingLine } from "./failing-line";

/** Whether the routers know of the serving revision, so that a call made now would reach it. */
function useSynced(revision: number | undefined): boolean {
  const [synced, setSynced] = useState<number | undefined>(undefined);
  useEffect(() => {
    const note = (): void => setSynced((last) => Math.max(last ?? 0, revision ?? 0));
    // A router that is behind does not undo the deploy.
    if (revision) request("POST", "/v1/sync").then(note, note);
  }, [revision]);
  return synced === revision;
}

interface Props {
  fn: KaonFunction;
  file: string;
  onLine: (number: number) => void;
}

/** What has become of the latest revision. */
export function DeployStatus({ fn, file, onLine }: Props): JSX.Element {
  const { namespace, name } = fn.metadata;
  const { latestRevision: latest, readyRevision: serving } = fn.status ?? {};
  const { label, tone, detail = "" } = functionState(fn);
  const isSynced = useSynced(serving);
  const revision = useRevisions(namespace, name).data?.find(({ spec }) => spec.number === latest);
  const phase = revision?.status.build?.phase;
  const isBuilding = phase === "Queued" || phase === "Running";
  const isLive = tone === "good" && isSynced;
  const line = tone === "bad" ? failingLine(detail, file) : undefined;

  let words = `Revision ${latest}: ${label.toLowerCase()}`;
  if (isLive) words = `Revision ${serving} is live`;
  else if (isBuilding) words = `Building revision ${latest}…`;
  else if (label === "Deploying" || tone === "good") words = `Loading revision ${latest}…`;

  return (
    <>
      {tone === "bad" && detail && (
        <pre class="editor-failure" role="group" aria-label="Why it failed" tabIndex={0}>
          <Text>{detail.trimEnd()}</Text>
        </pre>
      )}
      <footer class="row editor-bar">
        <span class="row" role="status" aria-label="Deploy">
          <Status tone={tone === "good" && !isLive ? "busy" : tone}>{words}</Status>
          {serving && serving !== latest && (
            <span class="faint">Revision {serving} is still serving</span>
          )}
        </span>
        <span class="grow" />
        {line && (
          <Button small onClick={() => onLine(line)}>
            Go to line {line}
          </Button>
        )}
        {(isBuilding || phase === "Failed") && (
          <LinkButton
            small
            href={href.function(namespace, name, "revisions", { revision: latest })}
          >
            Build log
          </LinkButton>
        )}
        {isLive && (
          <LinkButton small icon="play" href={href.function(namespace, name, "call")}>
            Try it
          </LinkButton>
        )}
      </footer>
    </>
  );
}
