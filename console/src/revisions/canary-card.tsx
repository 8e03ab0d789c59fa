// A canary that is under way: its steps, and how it compares with the old revision.

import type { JSX } from "preact";

import type { CanaryStatus, KaonFunction } from "../api/objects";
import { usePoll } from "../api/poll";
import { Button, Card, formatCount, formatDuration, formatPercent, Text } from "../ui";
import { abortCanary, pathOf, promoteCanary } from "./actions";

const USUAL_STEPS = [10, 25, 50];
const POLL_MS = 2000;

interface Side {
  revision: number;
  calls: number;
  errors: number;
  p90Us?: number;
}

interface Props {
  fn: KaonFunction;
  canary: CanaryStatus;
}

function Steps({ fn, canary: { weight } }: Props): JSX.Element {
  const steps = [...new Set([...(fn.spec.canary?.steps ?? USUAL_STEPS), weight, 100])];
  return (
    <ol class="canary-steps" aria-label="Steps">
      {steps
        .filter((step) => step > 0)
        .sort((a, b) => a - b)
        .map((step) => (
          <li
            key={step}
            class={step < weight ? "canary-passed" : undefined}
            aria-current={step === weight ? "step" : undefined}
          >
            {step}%
          </li>
        ))}
    </ol>
  );
}

function SideRow({ name, side }: { name: string; side: Side }): JSX.Element {
  return (
    <tr>
      <th scope="row">{`${name} (${side.revision})`}</th>
      <td>{formatCount(side.calls)}</td>
      <td>{formatPercent(side.calls ? side.errors / side.calls : undefined)}</td>
      <td>{formatDuration(side.p90Us ? side.p90Us / 1000 : undefined)}</td>
    </tr>
  );
}

function Comparison({ fn }: { fn: KaonFunction }): JSX.Element | null {
  const activity = usePoll<{ canary?: { new: Side; old: Side } }>(pathOf(fn, "activity"), POLL_MS);
  const step = activity.data?.canary;
  if (!step || activity.error) return null;
  return (
    <table class="revision-table canary-figures">
      <thead>
        <tr>
          <th scope="col">In this step</th>
          <th scope="col">Calls</th>
          <th scope="col">Failed</th>
          <th scope="col">p90</th>
        </tr>
      </thead>
      <tbody>
        <SideRow name="Canary" side={step.new} />
        <SideRow name="Old revision" side={step.old} />
      </tbody>
    </table>
  );
}

export function CanaryCard({ fn, canary }: Props): JSX.Element {
  const isRunning = canary.phase === "Running";
  const actions = (
    <>
      <Button small needs="deploy" onClick={() => abortCanary(fn)}>
        Abort
      </Button>
      <Button
        small
        variant="primary"
        needs="deploy"
        disabled={!isRunning && "It has not loaded yet."}
        onClick={() => promoteCanary(fn)}
      >
        Promote
      </Button>
    </>
  );
  return (
    <Card title={`Canary: revision ${canary.revision}`} actions={actions}>
      <div class="stack">
        <Steps fn={fn} canary={canary} />
        <p class="muted revision-sentence">
          <Text>{canary.message}</Text>
        </p>
        {isRunning && <Comparison fn={fn} />}
      </div>
    </Card>
  );
}
