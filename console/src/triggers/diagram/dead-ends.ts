// Built-in topics that triggers publish to and none reads. The server keeps their events.

import { pathIn } from "../../api/client";
import { usePoll } from "../../api/poll";
import { formatCount } from "../../ui";
import { linksIn } from "../links";
import type { Band } from "./layout";

const POLL_MS = 5000;

interface Topics {
  items: { name: string; unclaimed: number }[];
}

/** A broker's topic may have readers elsewhere, and a built-in one readers that are not drawn. */
function isDeadEnd({ source, namespace, links }: Band): boolean {
  if (source.kind !== "topic" || links.length) return false;
  return !linksIn(namespace).some((link) => link.source.topics.includes(source.id));
}

/** Gives the words for a dead end. Events are counted in the namespace of the first one only. */
export function useDeadEnds(bands: Band[]): (band: Band) => string | undefined {
  const ends = bands.filter(isDeadEnd);
  const counted = ends[0]?.namespace;
  const topics = usePoll<Topics>(counted && pathIn(counted, "topics"), POLL_MS).data?.items;

  return (band) => {
    if (!ends.includes(band)) return undefined;
    const topic = topics?.find(({ name }) => name === band.source.title);
    const unclaimed = band.namespace === counted && topic?.unclaimed;
    return unclaimed ? `no reader, ${formatCount(unclaimed)} kept` : "no reader";
  };
}
