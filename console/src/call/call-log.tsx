import { useSignal } from "@preact/signals";
import type { JSX } from "preact";

import type { KaonFunction } from "../api/objects";
import { href } from "../app/router";
import { useLogFeed } from "../logs/feed";
import type { LogLine } from "../logs/line";
import { LineDetail } from "../logs/line-detail";
import { LogList } from "../logs/log-list";
import { Card, LinkButton, Text } from "../ui";

/** The lines of one request, which may well come after its reply. */
export function CallLog({ fn, request }: { fn: KaonFunction; request: string }): JSX.Element {
  const { namespace, name } = fn.metadata;
  const feed = useLogFeed(fn, request);
  const following = useSignal(true);
  const selected = useSignal<LogLine | undefined>(undefined);
  const open = (
    <LinkButton
      variant="ghost"
      small
      icon="logs"
      href={href.function(namespace, name, "logs", { request })}
    >
      Open in Logs
    </LinkButton>
  );

  return (
    <Card title="Log of this call" flush class="call-log" actions={open}>
      {feed.buffer.rows.length > 0 ? (
        <LogList feed={feed} search="" following={following} selected={selected} />
      ) : (
        <p class="faint">
          <Text>{feed.error.value?.message ?? "It has logged nothing so far."}</Text>
        </p>
      )}
      {selected.value && (
        <LineDetail line={selected.value} search="" onClose={() => (selected.value = undefined)} />
      )}
    </Card>
  );
}
