import { signal } from "@preact/signals";
import type { JSX } from "preact";

import { formatAgo, formatTime, NONE } from "./format";

const tick = signal(0);
setInterval(() => document.hidden || tick.value++, 5000);

/** "5 min ago", kept current, with the full time as its title. */
export function Ago({ time }: { time: string | number | undefined }): JSX.Element {
  void tick.value;
  const date = new Date(time ?? NaN);
  if (Number.isNaN(date.getTime())) return <>{NONE}</>;
  return (
    <time dateTime={date.toISOString()} title={formatTime(date.getTime())}>
      {formatAgo(date.getTime(), Date.now())}
    </time>
  );
}
