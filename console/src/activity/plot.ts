// Draws a chart on a canvas, with uPlot. The legend and the cursor are chart.tsx's.

import uPlot from "uplot";

import { stack, type ChartSpec, type Release, type Timeline, type Values } from "./series";
import "uplot/dist/uPlot.min.css";

/** Around the plotted area, in CSS pixels. */
export const MARGIN = { top: 20, right: 4, bottom: 24, left: 52 };

const FONT_SIZE = 11;
const DECADES = Array.from({ length: 14 }, (_, index) => 10 ** (index - 2));
const INCREMENTS = DECADES.flatMap((decade) => [decade, 2 * decade, 5 * decade]);

const hourAndMinute = new Intl.DateTimeFormat(undefined, { timeStyle: "short", hourCycle: "h23" });

export interface Picture {
  spec: ChartSpec;
  timeline: Timeline;
  releases: Release[];
}

export interface Plot {
  /** It must have the same series as the first. */
  show: (picture: Picture) => void;
  destroy: () => void;
}

/** A canvas cannot use custom properties, so they are read each time that it is drawn. */
function token(name: string): string {
  return getComputedStyle(document.documentElement).getPropertyValue(name);
}

function dataOf({ spec, timeline }: Picture): uPlot.AlignedData {
  const { start, step, steps } = timeline;
  const values = spec.series.map((series) => series.values);
  if (spec.shape === "level") {
    // A level runs from the edge of its step to that of the next.
    const edges = Array.from({ length: steps + 1 }, (_, index) => start + index * step);
    return [edges, ...values.map((levels) => [...levels, levels.at(-1)])];
  }
  const middles = Array.from({ length: steps }, (_, index) => start + (index + 0.5) * step);
  // The last series is drawn first, so that the lower layers of a stack cover the upper.
  return [middles, ...(spec.shape === "bars" ? stack(values) : values).reverse()];
}

/** A value with no neighbour would make no line. */
function loneSteps(plot: uPlot, series: number): number[] {
  const values = plot.data[series] as Values;
  const has = (step: number): boolean => typeof values[step] === "number";
  return [...values.keys()].filter((step) => has(step) && !has(step - 1) && !has(step + 1));
}

function seriesOptions(shape: ChartSpec["shape"], colour: string): uPlot.Series {
  const paint = (): string => token(colour);
  if (shape === "lines") {
    const points = { show: false, filter: loneSteps, size: 5, width: 0, fill: paint };
    return { stroke: paint, width: 1.5, points };
  }
  if (shape === "level") {
    const paths = uPlot.paths.stepped?.({ align: 1 });
    const fill = (): string => token("--chart-area");
    return { stroke: paint, width: 1.5, fill, points: { show: false }, ...(paths && { paths }) };
  }
  const paths = uPlot.paths.bars?.({ size: [0.8] });
  return { fill: paint, width: 0, points: { show: false }, ...(paths && { paths }) };
}

function axes({ shape, format }: ChartSpec): uPlot.Axis[] {
  const common = {
    font: `${FONT_SIZE}px ${token("--font")}`,
    stroke: () => token("--text-faint"),
    ticks: { show: false },
  };
  return [
    {
      ...common,
      size: MARGIN.bottom,
      space: 64,
      grid: { show: false },
      values: (_, times) => times.map((time) => hourAndMinute.format(time)),
    },
    {
      ...common,
      size: MARGIN.left,
      space: 24,
      incrs: INCREMENTS.filter((increment) => shape === "lines" || increment >= 1),
      grid: { stroke: () => token("--border"), width: 1 },
      values: (_, values) => values.map((value) => (value ? format(value) : "0")),
    },
  ];
}

/** A dashed line for each. Where not all labels fit, the failed come first, then the newest. */
function drawReleases(plot: uPlot, releases: Release[]): void {
  const { ctx, bbox } = plot;
  const pixel = uPlot.pxRatio;
  ctx.save();
  ctx.font = `${FONT_SIZE * pixel}px ${token("--font")}`;
  ctx.textAlign = "right";
  ctx.textBaseline = "top";
  ctx.lineWidth = pixel;
  ctx.setLineDash([2 * pixel, 3 * pixel]);

  const newestFirst = [...releases].reverse();
  const failed = newestFirst.filter(({ fault }) => fault);
  const labels: { left: number; right: number }[] = [];
  for (const { revision, time, fault } of new Set([...failed, ...newestFirst])) {
    const x = Math.round(plot.valToPos(time, "x", true)) + (pixel % 2) / 2;
    const label = fault ? `rev ${revision} failed` : `rev ${revision}`;
    const left = x - ctx.measureText(label).width - 10 * pixel;
    const isLabelled = labels.every((other) => x < other.left || left > other.right);
    ctx.fillStyle = token(fault ? "--bad" : "--text-muted");
    ctx.strokeStyle = token(fault ? "--bad" : "--text-faint");
    if (isLabelled) {
      ctx.fillText(label, x - 4 * pixel, 2 * pixel);
      labels.push({ left, right: x });
    }
    ctx.beginPath();
    ctx.moveTo(x, isLabelled ? 2 * pixel : bbox.top);
    ctx.lineTo(x, bbox.top + bbox.height);
    ctx.stroke();
  }
  ctx.restore();
}

/** Fills the element, and follows its size. */
export function createPlot(element: HTMLElement, first: Picture): Plot {
  let picture = first;
  const size = (): { width: number; height: number } => ({
    width: element.clientWidth,
    height: element.clientHeight,
  });
  const span = (): uPlot.Range.MinMax => {
    const { start, step, steps } = picture.timeline;
    return [start, start + steps * step];
  };
  const series = first.spec.series.map(({ colour }) => seriesOptions(first.spec.shape, colour));

  const options: uPlot.Options = {
    ...size(),
    ms: 1,
    padding: [MARGIN.top, MARGIN.right, 0, 0],
    legend: { show: false },
    cursor: { show: false },
    scales: { x: { range: span }, y: { range: (_, _least, most) => [0, (most || 1) * 1.05] } },
    axes: axes(first.spec),
    series: [{}, ...series.reverse()],
    // Behind the series: over a thin bar, a red line would read as failed calls.
    hooks: { drawAxes: [(drawn) => drawReleases(drawn, picture.releases)] },
  };
  const plot = new uPlot(options, dataOf(first), element);
  const observer = new ResizeObserver(() => plot.setSize(size()));
  observer.observe(element);

  return {
    show(next) {
      picture = next;
      plot.setData(dataOf(next));
    },
    destroy() {
      observer.disconnect();
      plot.destroy();
    },
  };
}
