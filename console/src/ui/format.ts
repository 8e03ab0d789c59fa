// Figures as people read them: three digits at most, and a dash for none.

export const NONE = "–";

type Figure = number | null | undefined;

const whole = new Intl.NumberFormat("en");
const rounded = new Intl.NumberFormat("en", { maximumSignificantDigits: 3 });
const compact = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });
const coarse = new Intl.NumberFormat("en", { maximumSignificantDigits: 2 });

function short(value: number): string {
  return (value < 10 ? coarse : rounded).format(value);
}

/** 1,234 or 12.3K */
export function formatCount(count: Figure): string {
  if (typeof count !== "number") return NONE;
  return (count < 10_000 ? whole : compact).format(count);
}

/** 1 call or 1,234 calls */
export function plural(count: number, noun: string, nouns = `${noun}s`): string {
  return `${whole.format(count)} ${count === 1 ? noun : nouns}`;
}

/** 12.5/s, or 3/min when it is slow */
export function formatRate(perSecond: Figure): string {
  if (typeof perSecond !== "number") return NONE;
  if (perSecond === 0) return "0/s";
  if (perSecond < 1) return `${coarse.format(perSecond * 60)}/min`;
  return `${perSecond < 1000 ? short(perSecond) : compact.format(perSecond)}/s`;
}

/** Of a fraction: 0.123 is 12.3% */
export function formatPercent(fraction: Figure): string {
  if (typeof fraction !== "number" || !Number.isFinite(fraction)) return NONE;
  return fraction > 0 && fraction < 0.001 ? "<0.1%" : `${short(fraction * 100)}%`;
}

/** 0.42 ms, 120 ms, 1.5 s, 4 min, 2 h or 3 d */
export function formatDuration(ms: Figure): string {
  if (typeof ms !== "number") return NONE;
  if (ms < 999.5) return `${short(ms)} ms`;
  if (ms < 60_000) return `${short(ms / 1000)} s`;
  if (ms < 3_600_000) return `${coarse.format(ms / 60_000)} min`;
  if (ms < 172_800_000) return `${coarse.format(ms / 3_600_000)} h`;
  return `${whole.format(Math.round(ms / 86_400_000))} d`;
}

/** 512 B or 1.5 GiB */
export function formatBytes(bytes: Figure): string {
  if (typeof bytes !== "number") return NONE;
  let value = bytes;
  for (const unit of ["B", "KiB", "MiB", "GiB"]) {
    if (value < 999.5) return `${short(value)} ${unit}`;
    value /= 1024;
  }
  return `${short(value)} TiB`;
}

/** just now, 5 min ago or in 2 h */
export function formatAgo(time: number, now: number): string {
  const seconds = Math.round(Math.abs(now - time) / 1000);
  if (seconds < 5 && time < now + 1000) return "just now";
  let span = `${Math.floor(seconds / 86_400)} d`;
  if (seconds < 60) span = `${seconds} s`;
  else if (seconds < 3600) span = `${Math.floor(seconds / 60)} min`;
  else if (seconds < 172_800) span = `${Math.floor(seconds / 3600)} h`;
  return time > now ? `in ${span}` : `${span} ago`;
}

const dateAndTime = new Intl.DateTimeFormat(undefined, {
  dateStyle: "medium",
  timeStyle: "long",
  hourCycle: "h23",
});

/** The date and time in full, in the browser's zone. */
export function formatTime(time: string | number): string {
  const date = new Date(time);
  return Number.isNaN(date.getTime()) ? NONE : dateAndTime.format(date);
}
