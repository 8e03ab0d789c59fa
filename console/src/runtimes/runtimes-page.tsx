import type { JSX } from "preact";

import type { NodeInfo } from "../api/objects";
import { usePoll } from "../api/poll";
import { identity } from "../api/session";
import { outage } from "../api/store";
import { Notice, Page, Text } from "../ui";
import { Machine } from "./machine";
import { RuntimeTable } from "./runtime-table";
import "./runtimes.css";

const POLL_MS = 3000;

export function RuntimesPage(): JSX.Element {
  const confined = identity.value?.namespace !== undefined;
  const { data: node, error } = usePoll<NodeInfo>(confined ? undefined : "/v1/node", POLL_MS);
  return (
    <Page title="Runtimes">
      {error && !outage.value && (
        <Notice tone="warn" title="Pools and memory are not current">
          <Text>{error.message}</Text>
        </Notice>
      )}
      {confined ? (
        <Notice>
          Pools and memory are shared by all namespaces, so only a token for all of them sees those.
        </Notice>
      ) : (
        <Machine node={node} />
      )}
      <RuntimeTable pools={node?.pools} />
    </Page>
  );
}
