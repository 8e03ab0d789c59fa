import type { JSX } from "preact";

import "./icon.css";

const RING = "M14 8A6 6 0 1 1 2 8a6 6 0 0 1 12 0";

/** Strokes on a grid of 16. */
const PATHS = {
  alert: "M8 2.2 14.3 13.3H1.7zM8 6.5v3M8 11.4v.1",
  arrowDown: "M8 3v10M4 9l4 4 4-4",
  arrowRight: "M3 8h10M9 4l4 4-4 4",
  arrowUp: "M8 13V3M4 7l4-4 4 4",
  bolt: "M9 1.8 3.2 9.2h4.3L7 14.2l5.8-7.4H8.5z",
  check: "m3 8.5 3.3 3.3L13 4.5",
  chevronDown: "m4 6 4 4 4-4",
  chevronRight: "m6 4 4 4-4 4",
  clock: `${RING}M8 4.8V8l2.2 1.4`,
  close: "m4 4 8 8M12 4l-8 8",
  code: "M5.2 4.5 1.8 8l3.4 3.5M10.8 4.5 14.2 8l-3.4 3.5M9 3 7 13",
  copy: "M5.8 5.8h7.7v7.7H5.8zM10.2 5.5v-3H2.5v7.7h3",
  download: "M8 2.5v8M4.8 7.5 8 10.7l3.2-3.2M2.8 13.5h10.4",
  edit: "m10.6 2.6 2.8 2.8-7.6 7.6-3.4.6.6-3.4z",
  external: "M6.5 3.5H3v9.5h9.5V9.5M9.5 2.5h4v4M13.3 2.7 7.5 8.5",
  function: "M12 2.6c-2.6-.8-3.4.6-3.7 2.4l-.9 6c-.3 1.8-1 3.2-3.4 2.4M5 6.6h6.2",
  globe: `${RING}M2 8h12M8 2c-3 3.3-3 8.7 0 12M8 2c3 3.3 3 8.7 0 12`,
  inbox: "M2 9l1.8-5.8h8.4L14 9v4H2zM2 9h3.5l1 1.7h3l1-1.7H14",
  info: `${RING}M8 7.5V11M8 5.1v.1`,
  key: "M8.3 10.7a2.9 2.9 0 1 1-5.8 0 2.9 2.9 0 0 1 5.8 0M7.5 8.5l5.8-5.8M11.3 4.7l2 2",
  layers: "M8 2 14 5.2 8 8.4 2 5.2zM2 8.1l6 3.2 6-3.2M2 11l6 3.2 6-3.2",
  lock: "M3.5 7h9v6.5h-9zM5.5 7V5a2.5 2.5 0 0 1 5 0v2",
  logs: "M2.5 4h11M2.5 8h7.5M2.5 12h9.5",
  monitor: "M2 3h12v8H2zM5.5 13.7h5M8 11v2.5",
  moon: "M13.5 9.5A5.8 5.8 0 0 1 6.5 2.5a5.8 5.8 0 1 0 7 7",
  pause: "M5.5 3.5v9M10.5 3.5v9",
  person: "M10.6 5.2a2.6 2.6 0 1 1-5.2 0 2.6 2.6 0 0 1 5.2 0M2.8 13.7c.8-4.6 9.6-4.6 10.4 0",
  play: "M4.5 2.8v10.4L13 8z",
  plus: "M8 3v10M3 8h10",
  refresh: "M13.2 9A5.3 5.3 0 1 1 12.5 5.2M13 2.2v3.3H9.7",
  search: "M11.5 7a4.5 4.5 0 1 1-9 0 4.5 4.5 0 0 1 9 0M10.4 10.4l3.2 3.2",
  signOut: "M6.5 2.5H3v11h3.5M6.5 8H14M11 5l3 3-3 3",
  sun: "M10.6 8a2.6 2.6 0 1 1-5.2 0 2.6 2.6 0 0 1 5.2 0M8 1.5v1.2M8 13.3v1.2M1.5 8h1.2M13.3 8h1.2M3.4 3.4l.8.8M11.8 11.8l.8.8M3.4 12.6l.8-.8M11.8 4.2l.8-.8",
  trash: "M2.5 4.3h11M6 4V2.3h4V4M4 4.5l.6 9.2h6.8l.6-9.2",
  undo: "M5.5 2.8 2.5 5.8l3 3M2.7 5.8h7a3.6 3.6 0 0 1 0 7.2H6",
};

export type IconName = keyof typeof PATHS;

export function Icon({ name }: { name: IconName }): JSX.Element {
  return (
    <svg class="icon" viewBox="0 0 16 16" aria-hidden="true">
      <path d={PATHS[name]} />
    </svg>
  );
}

export function Spinner(): JSX.Element {
  return (
    <svg class="icon spinner" viewBox="0 0 16 16" aria-hidden="true">
      <path d={RING} opacity="0.25" />
      <path d="M8 2a6 6 0 0 1 6 6" />
    </svg>
  );
}
