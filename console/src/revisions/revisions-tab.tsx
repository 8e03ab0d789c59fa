// A function's releases, newest first, beside the details of one.

import type { JSX } from "preact";
import { useEffect, useRef } from "preact/hooks";

import { headline } from "../activity/headline";
import type { KaonFunction, Revision } from "../api/objects";
import { useRevisions } from "../api/poll";
import { href, route } from "../app/router";
import { Ago, Button, Card, Empty, Loaded, Status, Text } from "../ui";
import { rollBack } from "./actions";
import { CanaryCard } from "./canary-card";
import { summarise } from "./changes";
import { outcomeOf } from "./outcome";
import { RevisionDetail } from "./revision-detail";
import "./revisions.css";

interface ItemProps {
  fn: KaonFunction;
  revision: Revision;
  before: Revision | undefined;
  isChosen: boolean;
}

function Item({ fn, revision, before, isChosen }: ItemProps): JSX.Element {
  const { number } = revision.spec;
  const { label, tone, reason } = outcomeOf(fn, revision);
  const { namespace, name } = fn.metadata;
  const hasFailed = tone === "bad" || tone === "warn" || label === "Cancelled";
  return (
    <li class="revision-item">
      <a
        href={href.function(namespace, name, "revisions", { revision: number })}
        aria-current={isChosen ? "true" : undefined}
      >
        <span class="row">
          <strong>Revision {number}</strong> <Status tone={tone}>{label}</Status>
        </span>
        <span class="muted truncate">
          <Ago time={revision.metadata.creationTimestamp} /> ·{" "}
          <Text>{reason ? headline(reason) : summarise(before, revision)}</Text>
        </span>
      </a>
      {number < (fn.status?.latestRevision ?? 0) && !hasFailed && (
        <Button
          small
          icon="undo"
          label={`Roll back to revision ${number}`}
          needs="deploy"
          onClick={() => rollBack(fn, number)}
        >
          Roll back
        </Button>
      )}
    </li>
  );
}

function Revisions({ fn, revisions }: { fn: KaonFunction; revisions: Revision[] }): JSX.Element {
  const wanted = route.value.query.revision;
  const index = wanted
    ? revisions.findIndex(({ spec }) => String(spec.number) === wanted)
    : revisions.length - 1;
  const chosen = revisions[index];

  // On a narrow screen the details are below the list.
  const details = useRef<HTMLDivElement>(null);
  useEffect(() => {
    if (wanted) details.current?.querySelector("h2")?.scrollIntoView({ block: "nearest" });
  }, [wanted]);

  const items = revisions.map((revision, at) => (
    <Item
      key={revision.metadata.uid}
      fn={fn}
      revision={revision}
      before={revisions[at - 1]}
      isChosen={at === index}
    />
  ));
  return (
    <div class="revisions">
      <Card flush>
        <ul aria-label="Revisions">{items.reverse()}</ul>
      </Card>
      <div ref={details}>
        {chosen ? (
          <RevisionDetail
            key={chosen.metadata.uid}
            fn={fn}
            revision={chosen}
            before={revisions[index - 1]}
          />
        ) : (
          <Empty icon="layers" title="No such revision">
            The server keeps the newest revisions and those in use. Its setting keepRevisions says
            how many.
          </Empty>
        )}
      </div>
    </div>
  );
}

export function RevisionsTab({ fn }: { fn: KaonFunction }): JSX.Element {
  const revisions = useRevisions(fn.metadata.namespace, fn.metadata.name);
  const canary = fn.status?.canary;
  const isUnderWay = canary?.phase === "Pending" || canary?.phase === "Running";
  return (
    <>
      {isUnderWay && <CanaryCard fn={fn} canary={canary} />}
      <Loaded from={revisions}>{(data) => <Revisions fn={fn} revisions={data} />}</Loaded>
    </>
  );
}
