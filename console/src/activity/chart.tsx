// One chart with its legend. The cursor is a step that all charts share. To the keyboard and to a
// screen reader, a chart is a slider through time.

import type { Signal } from "@preact/signals";
import type { JSX } from "preact";
import { useEffect, useRef } from "preact/hooks";

import { theme } from "../app/theme";
import { Card, formatDuration } from "../ui";
import { createPlot, MARGIN, type Picture, type Plot } from "./plot";
import { stepAt, type Series } from "./series";
import "./chart.css";

const clock = new Intl.DateTimeFormat(undefined, { timeStyle: "medium", hourCycle: "h23" });

const KEY_MOVES: Record<string, number> = {
  ArrowLeft: -1,
  ArrowDown: -1,
  ArrowRight: 1,
  ArrowUp: 1,
  PageDown: -10,
  PageUp: 10,
  Home: -Infinity,
  End: Infinity,
};

const PLOTTED_AREA = {
  inset: `${MARGIN.top}px ${MARGIN.right}px ${MARGIN.bottom}px ${MARGIN.left}px`,
};

function Canvas({ picture }: { picture: Picture }): JSX.Element {
  const element = useRef<HTMLDivElement>(null);
  const plot = useRef<Plot | undefined>(undefined);

  useEffect(() => {
    if (plot.current) plot.current.show(picture);
    else if (element.current) plot.current = createPlot(element.current, picture);
  }, [picture, theme.value]);
  useEffect(() => () => plot.current?.destroy(), []);

  return <div class="chart-canvas" ref={element} />;
}

/** When a step began, and what was released in it. */
function captionOf({ timeline, releases }: Picture, step: number): string {
  const release = releases.findLast(({ time }) => stepAt(timeline, time) === step);
  const time = clock.format(timeline.start + step * timeline.step);
  if (!release) return time;
  return `${time}, revision ${release.revision}${release.fault ? ` (${release.fault})` : ""}`;
}

interface Props {
  picture: Picture;
  cursor: Signal<number | undefined>;
}

function Scrubber({ picture, cursor }: Props): JSX.Element {
  const { spec, timeline } = picture;
  const last = timeline.steps - 1;
  const step = cursor.value ?? last;
  const figures = spec.series.map(
    ({ label, values }) => `${label} ${spec.format(values[step] ?? null)}`,
  );

  function moveTo(to: number): void {
    cursor.value = Math.max(0, Math.min(to, last));
  }
  function point(event: PointerEvent): void {
    const { left, width } = (event.currentTarget as HTMLElement).getBoundingClientRect();
    moveTo(Math.floor(((event.clientX - left) / width) * timeline.steps));
  }
  function press(event: KeyboardEvent): void {
    const move = KEY_MOVES[event.key];
    if (move === undefined || event.altKey || event.metaKey) return;
    event.preventDefault();
    moveTo(step + move);
  }

  return (
    <div
      class="chart-scrubber"
      style={PLOTTED_AREA}
      role="slider"
      tabIndex={0}
      aria-label={`${spec.title} over time`}
      aria-valuemin={0}
      aria-valuemax={last}
      aria-valuenow={step}
      aria-valuetext={`${captionOf(picture, step)}: ${figures.join(", ")}`}
      onPointerDown={point}
      onPointerMove={point}
      // A finger leaves when it is lifted, and its figures should stay to be read.
      onPointerLeave={(event) => event.pointerType === "touch" || (cursor.value = undefined)}
      onKeyDown={press}
      onFocus={() => moveTo(step)}
      onBlur={() => (cursor.value = undefined)}
    >
      {cursor.value !== undefined && (
        <div class="chart-cursor" style={{ left: `${((step + 0.5) / timeline.steps) * 100}%` }} />
      )}
    </div>
  );
}

function Legend({ picture, cursor }: Props): JSX.Element {
  const { spec } = picture;
  const step = cursor.value;
  const figureOf = (series: Series): string =>
    spec.format(step === undefined ? series.overall : (series.values[step] ?? null));
  return (
    <ul class="chart-legend">
      {spec.series.map((series) => (
        <li key={series.label}>
          <span class="chart-swatch" style={{ background: `var(${series.colour})` }} />
          {series.label} <b>{figureOf(series)}</b>
        </li>
      ))}
    </ul>
  );
}

export function Chart({ picture, cursor }: Props): JSX.Element {
  const step = cursor.value;
  const caption =
    step === undefined
      ? `${picture.spec.measure} ${formatDuration(picture.timeline.step)}`
      : captionOf(picture, step);
  return (
    <Card title={picture.spec.title} actions={<span class="chart-caption">{caption}</span>}>
      <div class="chart">
        <Canvas picture={picture} />
        <Scrubber picture={picture} cursor={cursor} />
      </div>
      <Legend picture={picture} cursor={cursor} />
    </Card>
  );
}
