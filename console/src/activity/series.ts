// What each chart shows of a function's usage.

import { START_KINDS, type Usage } from "../api/usage";
import { formatCount, formatDuration } from "../ui";

export type Values = (number | null)[];

export interface Series {
  label: string;
  /** The name of a custom property. */
  colour: string;
  values: Values;
  /** For the whole range. */
  overall: number | null;
}

export interface ChartSpec {
  title: string;
  /** Stands before the length of a step: "per" 30 s. */
  measure: string;
  /** Bars are stacked, the first series lowest. */
  shape: "bars" | "lines" | "level";
  format: (value: number | null) => string;
  series: Series[];
}

/** In milliseconds since 1970. */
export interface Timeline {
  start: number;
  step: number;
  steps: number;
}

export interface Release {
  revision: number;
  time: number;
  /** What went wrong with it, such as "load failed". */
  fault: string | undefined;
}

export function timelineOf(usage: Usage): Timeline {
  return {
    start: Date.parse(usage.start),
    step: usage.stepSeconds * 1000,
    steps: usage.calls.length,
  };
}

/** The step that a time falls in, which may be outside the timeline. */
export function stepAt({ start, step }: Timeline, time: number): number {
  return Math.floor((time - start) / step);
}

function counted(label: string, colour: string, values: number[]): Series {
  return { label, colour, values, overall: values.reduce((sum, value) => sum + value, 0) };
}

export function chartsOf(usage: Usage): ChartSpec[] {
  const { calls, errors, instances, total } = usage;
  const succeeded = calls.map((count, step) => count - (errors[step] ?? 0));
  return [
    {
      title: "Calls",
      measure: "per",
      shape: "bars",
      format: formatCount,
      series: [counted("Failed", "--bad", errors), counted("Succeeded", "--chart-calm", succeeded)],
    },
    {
      title: "Latency",
      measure: "estimated for each",
      shape: "lines",
      format: formatDuration,
      series: [
        { label: "p50", colour: "--series-1", values: usage.p50Ms, overall: total.p50Ms },
        { label: "p95", colour: "--series-2", values: usage.p95Ms, overall: total.p95Ms },
        { label: "p99", colour: "--series-3", values: usage.p99Ms, overall: total.p99Ms },
      ],
    },
    {
      title: "Instances",
      measure: "the most in each",
      shape: "level",
      format: formatCount,
      series: [
        { label: "Peak", colour: "--series-1", values: instances, overall: Math.max(...instances) },
      ],
    },
    {
      title: "Starts",
      measure: "per",
      shape: "bars",
      format: formatCount,
      series: START_KINDS.map((kind, index) =>
        counted(kind, `--series-${index + 1}`, usage.starts[kind]),
      ),
    },
  ];
}

/** One failure among thousands of calls must still be seen. */
const LEAST_HEIGHT = 0.015;

/** The top of each layer of stacked bars, or null where a layer has nothing. */
export function stack(layers: Values[]): Values[] {
  let sums: number[] = [];
  const tops = layers.map((values) => {
    sums = values.map((value, step) => (sums[step] ?? 0) + (value ?? 0));
    return sums.map((sum, step) => (values[step] ? sum : null));
  });
  const least = Math.max(...sums) * LEAST_HEIGHT;
  return tops.map((values) => values.map((top) => top && Math.max(top, least)));
}
