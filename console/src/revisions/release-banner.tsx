import type { JSX } from "preact";

import { headline } from "../activity/headline";
import { functionState } from "../api/function-state";
import type { KaonFunction } from "../api/objects";
import { href } from "../app/router";
import { LinkButton, Notice, Text } from "../ui";

/** Says that the latest release has failed, and what is served instead. */
export function ReleaseBanner({ fn }: { fn: KaonFunction }): JSX.Element | null {
  const { tone, label, detail = "" } = functionState(fn);
  if (tone !== "bad" && tone !== "warn") return null;

  const { latestRevision, readyRevision } = fn.status ?? {};
  const served = readyRevision ? `Revision ${readyRevision} is serving` : "Nothing is serving";
  const { namespace, name } = fn.metadata;
  const details = href.function(namespace, name, "revisions", { revision: latestRevision });
  return (
    <Notice
      tone={tone}
      title={`Revision ${latestRevision}: ${label.toLowerCase()}. ${served}.`}
      actions={
        <LinkButton small href={details}>
          Details
        </LinkButton>
      }
    >
      <Text>{headline(detail)}</Text>
    </Notice>
  );
}
