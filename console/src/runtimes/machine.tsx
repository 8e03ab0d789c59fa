// What all sandboxes share: memory and isolation, and what the executor has to say about them.

import type { JSX } from "preact";

import type { NodeInfo } from "../api/objects";
import { formatBytes, formatCount, NONE, Notice, Stat, Stats, Text } from "../ui";

const ISOLATION = { namespaces: "Namespaces", pods: "Pods", none: "None" };
const CGROUPS: Record<string, string> = { v1: "cgroups v1", v2: "cgroups v2", none: "no cgroups" };

function sum(counts: (number | undefined)[]): number {
  return counts.reduce((total: number, count) => total + (count ?? 0), 0);
}

function Memory({ node }: { node: NodeInfo | undefined }): JSX.Element {
  const { usedBytes, budgetBytes } = node?.memory ?? {};
  if (!budgetBytes)
    return (
      <Stat label="Memory" note={node && "no budget"}>
        {formatBytes(usedBytes)}
      </Stat>
    );
  return (
    <Stat
      label="Memory"
      note={`of ${formatBytes(budgetBytes)}`}
      share={(usedBytes ?? 0) / budgetBytes}
    >
      {formatBytes(usedBytes)}
    </Stat>
  );
}

export function Machine({ node }: { node: NodeInfo | undefined }): JSX.Element {
  const loads = Object.values(node?.functions ?? {});
  const frozen = sum(loads.map((load) => load.frozen));
  return (
    <>
      {node?.problems?.map((problem) => (
        <Notice key={problem} tone="bad">
          <Text>{problem}</Text>
        </Notice>
      ))}
      <Stats>
        <Memory node={node} />
        <Stat label="Instances" note={frozen > 0 && `and ${formatCount(frozen)} frozen`}>
          {formatCount(node && sum(loads.map((load) => load.instances)))}
        </Stat>
        <Stat label="Ready in pools">
          {formatCount(node?.pools && sum(node.pools.map((pool) => pool.ready)))}
        </Stat>
        <Stat
          label="Isolation"
          note={CGROUPS[node?.cgroups ?? ""]}
          bad={node?.isolation === "none"}
        >
          {node?.isolation ? ISOLATION[node.isolation] : NONE}
        </Stat>
      </Stats>
      {node?.notices?.map((notice) => (
        <Notice key={notice}>
          <Text>{notice}</Text>
        </Notice>
      ))}
    </>
  );
}
