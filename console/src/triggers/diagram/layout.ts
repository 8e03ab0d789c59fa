// Lays the diagram out in three columns, so that it grows only downwards. A band is one source
// with its triggers. What a trigger publishes runs round the right edge to its topic's band:
//
//   source ──┬── trigger ──┬── function ─┬── replies ──┐
//            │             └── function ─┘             │
//            └── trigger ───── function                │
//     ┌────────────────────────────────────────────────┘
//   topic ────── trigger ───── function
//
// Each y is the middle of a box, in pixels.
import type { Link } from "../links";
import type { Outlet, Source } from "../sources";
import { type Target, targetText } from "../targets";

export const BOX_HEIGHT = 46;
export const INLET_HEIGHT = 22;
const ROW_HEIGHT = 54;
const BAND_GAP = 10;
const OUTLET_SPACING = 24;
const MOST_TARGETS = 4;
const LONGEST_SHARING = 5;

export interface PlacedTarget {
  /** Absent from the box that stands for no function, or for all those left out. */
  target?: Target;
  y: number;
  /** It shares the box of the trigger above. */
  isShared: boolean;
}

export interface PlacedOutlet extends Outlet {
  y: number;
}

export interface PlacedLink {
  link: Link;
  y: number;
  targets: PlacedTarget[];
  targetsLeftOut: number;
  outlets: PlacedOutlet[];
}

export interface Band {
  source: Source;
  namespace: string;
  y: number;
  /** Something in the diagram publishes to it. */
  isFed: boolean;
  links: PlacedLink[];
}

export interface Layout {
  bands: Band[];
  height: number;
}

interface Group {
  source: Source;
  namespace: string;
  links: Link[];
}

/** One group for each source, followed by one for each topic of theirs that none of them reads. */
function groupBySource(links: readonly Link[]): Group[] {
  const groups = new Map<string, Group>();
  for (const link of links) {
    const { namespace } = link.trigger.metadata;
    const group = groups.get(link.source.id) ?? { source: link.source, namespace, links: [] };
    group.links.push(link);
    groups.set(link.source.id, group);
  }

  const drawn = new Set(links.flatMap((link) => link.source.topics));
  return [...groups.values()].flatMap((group) => {
    const ends: Group[] = [];
    for (const { topic } of group.links.flatMap((link) => link.outlets)) {
      if (!drawn.has(topic.id)) ends.push({ source: topic, namespace: group.namespace, links: [] });
      drawn.add(topic.id);
    }
    return [group, ...ends];
  });
}

/** Names its only function, if nothing but that would be in the function's box or lead from it. */
function plainTarget(link: Link): string | undefined {
  const [target] = link.targets;
  if (!target || link.outlets.length || link.trigger.spec.functions?.length !== 1) return undefined;
  return `${link.trigger.metadata.namespace}/${targetText(target)}`;
}

function sharedBox(link: Link, above: PlacedLink | undefined, y: number): PlacedTarget | undefined {
  const box = above?.targets[0];
  const name = plainTarget(link);
  if (!box || !name || name !== plainTarget(above.link)) return undefined;
  return y - box.y < LONGEST_SHARING * ROW_HEIGHT ? { ...box, isShared: true } : undefined;
}

function placeLink(link: Link, above: PlacedLink | undefined, y: number): PlacedLink {
  const shown = link.targets.slice(
    0,
    link.targets.length > MOST_TARGETS ? MOST_TARGETS - 1 : undefined,
  );
  const targetsLeftOut = link.targets.length - shown.length;
  const boxes = targetsLeftOut || !shown.length ? [...shown, undefined] : shown;
  const shared = sharedBox(link, above, y);
  const targets = shared
    ? [shared]
    : boxes.map((target, row) => ({ target, y: y + row * ROW_HEIGHT, isShared: false }));

  const middle = y + ((targets.length - 1) * ROW_HEIGHT) / 2;
  const first = middle - ((link.outlets.length - 1) * OUTLET_SPACING) / 2;
  const outlets = link.outlets.map((outlet, i) => ({ ...outlet, y: first + i * OUTLET_SPACING }));
  return { link, y, targets, targetsLeftOut, outlets };
}

export function layOut(links: readonly Link[]): Layout {
  const fed = new Set(links.flatMap((link) => link.outlets.map(({ topic }) => topic.id)));
  const bands: Band[] = [];
  let y = ROW_HEIGHT / 2;
  let above: PlacedLink | undefined;

  for (const { source, namespace, links: readers } of groupBySource(links)) {
    const isFed = source.topics.some((topic) => fed.has(topic));
    if (isFed) y += INLET_HEIGHT;
    else if (bands.length) y += BAND_GAP;
    if (isFed) above = undefined;
    const band: Band = { source, namespace, y, isFed, links: [] };
    for (const link of readers) {
      above = placeLink(link, above, y);
      band.links.push(above);
      y += above.targets.length * ROW_HEIGHT;
    }
    if (!readers.length) y += ROW_HEIGHT;
    bands.push(band);
  }
  return { bands, height: y - ROW_HEIGHT / 2 };
}
