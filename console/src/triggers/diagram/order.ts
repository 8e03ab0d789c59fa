// Puts triggers in the order in which events flow through them.
import type { Link } from "../links";
import type { Outlet } from "../sources";

const MOST_NEIGHBOURS = 4;

/** The links by each topic that they read. */
function readersByTopic(links: readonly Link[]): Map<string, Link[]> {
  const readers = new Map<string, Link[]>();
  for (const link of links) {
    for (const topic of link.source.topics) {
      const list = readers.get(topic) ?? [];
      list.push(link);
      readers.set(topic, list);
    }
  }
  return readers;
}

/** Pipelines come first and routes last. Those that call one function stay together. */
function sortKey(link: Link): string {
  const rank = link.outlets.length ? 0 : link.source.kind === "route" ? 2 : 1;
  const { namespace, name } = link.trigger.metadata;
  return [rank, namespace, link.targets[0]?.name, name].join(" ");
}

/** Each trigger stands beside the others of its source, and before those that it feeds. */
export function flowOrder(links: readonly Link[]): Link[] {
  const sorted = links
    .map((link) => ({ link, key: sortKey(link) }))
    .sort((a, b) => (a.key < b.key ? -1 : 1))
    .map(({ link }) => link);
  const unread = readersByTopic(sorted);
  const fed = new Set(sorted.flatMap((link) => link.outlets.map(({ topic }) => topic.id)));
  const ordered = new Set<Link>();

  const follow = (first: Link) => {
    const pending = [first];
    const takeReaders = (topic: string) => {
      const readers = unread.get(topic) ?? [];
      unread.delete(topic);
      return readers;
    };
    for (let link = pending.pop(); link; link = pending.pop()) {
      const batch = [link, ...link.source.topics.flatMap(takeReaders)];
      const fresh = batch.filter((each) => !ordered.has(each));
      for (const each of fresh) ordered.add(each);
      const outlets = fresh.flatMap((each) => each.outlets);
      pending.push(...outlets.flatMap(({ topic }) => unread.get(topic.id)?.[0] ?? []).reverse());
    }
  };

  sorted.filter((link) => !link.source.topics.some((topic) => fed.has(topic))).forEach(follow);
  // What is left feeds itself, in a circle.
  sorted.forEach(follow);
  return [...ordered];
}

/** A trigger, between the first few that feed it and the first few that it feeds. */
export function neighbourhood(centre: Link, links: readonly Link[]): Link[] {
  const outletsTo = (from: Link, to: Link): Outlet[] =>
    from.outlets.filter(({ topic }) => to.source.topics.includes(topic.id));
  const others = links.filter((link) => link.trigger !== centre.trigger);
  const after = others.filter((link) => outletsTo(centre, link).length);
  const before = others.filter((link) => outletsTo(link, centre).length && !after.includes(link));

  // Where else the neighbours lead is not this trigger's story.
  const trimmed = (some: Link[]): Link[] =>
    some.slice(0, MOST_NEIGHBOURS).map((link) => ({ ...link, outlets: outletsTo(link, centre) }));
  return [...trimmed(before), centre, ...trimmed(after)];
}
