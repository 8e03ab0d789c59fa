import type { JSX } from "preact";

import type { RecentUsage } from "../api/usage";
import { plural } from "../ui";

const STEP = 5;
const HEIGHT = 22;
/** So that one error among thousands of calls still shows. */
const LEAST_HEIGHT = 2;
const NO_CALLS = Array<number>(20).fill(0);

function bars(counts: number[], most: number, heightOfNone: number): string {
  const heights = counts.map((count) =>
    count ? Math.max(LEAST_HEIGHT, Math.round((count / most) * HEIGHT)) : heightOfNone,
  );
  return heights.map((height, index) => `M${index * STEP + 2} ${HEIGHT}v-${height}`).join("");
}

/** The last hour's calls, with the errors among them in red. */
export function Sparkline({ usage }: { usage: RecentUsage | undefined }): JSX.Element {
  const { calls = NO_CALLS, errors = [], total } = usage ?? {};
  const most = Math.max(...calls);
  const description = `${plural(total?.calls ?? 0, "call")} and ${plural(total?.errors ?? 0, "error")} in the last hour`;
  return (
    <svg
      class="sparkline"
      width={calls.length * STEP}
      height={HEIGHT}
      role="img"
      aria-hidden={!usage}
    >
      {usage && <title>{description}</title>}
      <path d={bars(NO_CALLS, most, 1)} stroke="var(--border-strong)" />
      <path d={bars(calls, most, 0)} stroke="var(--spark)" />
      <path d={bars(errors, most, 0)} stroke="var(--bad)" />
    </svg>
  );
}
