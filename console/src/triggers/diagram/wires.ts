// The lines between the diagram's boxes, as SVG paths. Each x is in thousandths of the width.
import type { Outlet } from "../sources";
import { type Band, BOX_HEIGHT, INLET_HEIGHT, type Layout, type PlacedLink } from "./layout";

export const WIDTH = 1000;

export interface Column {
  left: number;
  right: number;
}

export type Columns = Record<"source" | "trigger" | "target" | "outlet", Column>;

export interface Wire {
  path: string;
  kind: "call" | "paused" | Outlet["kind"];
  /** The uid of its trigger. */
  owner: string;
}

type Point = [x: number, y: number];

const CORNER = 7;
const INLET_X = 22;
const BRACKET = 12;
const LANES = 4;
const LANE_WIDTH = 8;

const WITH_OUTLETS: Columns = {
  source: { left: 0, right: 235 },
  trigger: { left: 285, right: 555 },
  target: { left: 605, right: 825 },
  outlet: { left: 850, right: 962 },
};

const WITHOUT_OUTLETS: Columns = {
  source: { left: 0, right: 290 },
  trigger: { left: 355, right: 660 },
  target: { left: 725, right: WIDTH },
  outlet: { left: WIDTH, right: WIDTH },
};

export function columnsOf({ bands }: Layout): Columns {
  return bands.some((band) => band.isFed) ? WITH_OUTLETS : WITHOUT_OUTLETS;
}

/** A point that is at most CORNER from the first, on the way to the second. */
function towards([x, y]: Point, [toX, toY]: Point): string {
  const step = (distance: number) => Math.sign(distance) * Math.min(CORNER, Math.abs(distance) / 2);
  return `${x + step(toX - x)} ${y + step(toY - y)}`;
}

function rounded(points: Point[]): string {
  const steps = points.map((point, i) => {
    const [before, after] = [points[i - 1], points[i + 1]];
    if (!before || !after) return `${before ? "L" : "M"}${point.join(" ")}`;
    return `L${towards(point, before)}Q${point.join(" ")} ${towards(point, after)}`;
  });
  return steps.join("");
}

/** Across, then up or down at turnX, then across again. */
function elbow(from: Point, turnX: number, to: Point): string {
  return rounded([from, [turnX, from[1]], [turnX, to[1]], to]);
}

function between(from: Column, fromY: number, to: Column, toY: number): string {
  return elbow([from.right, fromY], (from.right + to.left) / 2, [to.left, toY]);
}

function inletY(band: Band): number {
  return band.y - BOX_HEIGHT / 2 - INLET_HEIGHT + CORNER;
}

function callWires(band: Band, placed: PlacedLink, columns: Columns): Wire[] {
  const { trigger } = placed.link;
  const paths = [
    between(columns.source, band.y, columns.trigger, placed.y),
    ...placed.targets.map(({ y }) => between(columns.trigger, placed.y, columns.target, y)),
  ];
  const kind = trigger.spec.paused ? "paused" : "call";
  return paths.map((path) => ({ path, kind, owner: trigger.metadata.uid }));
}

/** Where the lines to a band run down the right edge. Those that overlap get different lanes. */
function assignLanes(bands: Band[]): Map<Band, number> {
  const outlets = bands.flatMap((band) => band.links.flatMap((placed) => placed.outlets));
  const spans = bands
    .filter((band) => band.isFed)
    .map((band) => {
      const feeding = outlets.filter(({ topic }) => band.source.topics.includes(topic.id));
      const ys = [inletY(band), ...feeding.map(({ y }) => y)];
      return { band, top: Math.min(...ys), bottom: Math.max(...ys), lane: -1 };
    })
    .sort((a, b) => a.bottom - a.top - (b.bottom - b.top));

  for (const span of spans) {
    const crossed = spans.filter((other) => other.top <= span.bottom && other.bottom >= span.top);
    const taken = new Set(crossed.map(({ lane }) => lane));
    span.lane = 0;
    while (taken.has(span.lane) && span.lane < LANES - 1) span.lane++;
  }
  return new Map(spans.map(({ band, lane }) => [band, WIDTH - (LANES - lane) * LANE_WIDTH + 4]));
}

/** Gathers what a trigger's functions give, for its outlets to start from. */
function bracket({ targets, outlets }: PlacedLink, x: number): string {
  const ys = [...targets, ...outlets].map(({ y }) => y);
  const stubs = targets.map(({ y }) => `M${x} ${y}h${BRACKET}`);
  return `${stubs.join("")}M${x + BRACKET} ${Math.min(...ys)}V${Math.max(...ys)}`;
}

function outletWires(placed: PlacedLink, { target }: Columns, lanes: Map<Band, number>): Wire[] {
  if (!placed.outlets.length) return [];
  const owner = placed.link.trigger.metadata.uid;
  const onward = placed.outlets.flatMap(({ kind, topic, y }) =>
    [...lanes]
      .filter(([band]) => band.source.topics.includes(topic.id))
      .map(([band, laneX]): Wire => {
        const path = rounded([
          [target.right + BRACKET, y],
          [laneX, y],
          [laneX, inletY(band)],
          [INLET_X, inletY(band)],
          [INLET_X, band.y - BOX_HEIGHT / 2],
        ]);
        return { path, kind, owner };
      }),
  );
  return [{ path: bracket(placed, target.right), kind: "call", owner }, ...onward];
}

export function wiresOf({ bands }: Layout, columns: Columns): Wire[] {
  const lanes = assignLanes(bands);
  return bands.flatMap((band) =>
    band.links.flatMap((placed) => [
      ...callWires(band, placed, columns),
      ...outletWires(placed, columns, lanes),
    ]),
  );
}
