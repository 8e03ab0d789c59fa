// A function's first tab: what is wrong, what it has done, and what runs for it now.

import type { JSX } from "preact";

import { activityPath, type Activity } from "../api/activity";
import type { KaonFunction } from "../api/objects";
import { usePoll } from "../api/poll";
import { FunctionTriggers } from "../triggers/function-triggers";
import { Loaded, Notice, Text } from "../ui";
import { Decisions, Failures, Starts } from "./events";
import { headline } from "./headline";
import { Instances } from "./instances";
import { UsagePanel } from "./usage-panel";
import "./activity.css";

const POLL_MS = 2000;

function Notices({ activity }: { activity: Activity }): JSX.Element {
  return (
    <>
      {activity.problems.map((problem, index) => (
        <Notice key={index} tone="warn">
          <Text>{headline(problem)}</Text>
        </Notice>
      ))}
      {activity.replacing && (
        <Notice tone="busy">
          Its instances are being replaced, since a secret, a config or its runtime has changed.
        </Notice>
      )}
    </>
  );
}

function Details({ fn, activity }: { fn: KaonFunction; activity: Activity }): JSX.Element {
  return (
    <>
      {activity.failures.length > 0 && <Failures fn={fn} failures={activity.failures} />}
      <Instances activity={activity} />
      {activity.notes.map((note) => (
        <Notice key={note}>
          <Text>{headline(note)}</Text>
        </Notice>
      ))}
      <div class="activity-grid">
        <Decisions fn={fn} decisions={activity.decisions} />
        <Starts starts={activity.starts} />
      </div>
    </>
  );
}

export function ActivityTab({ fn }: { fn: KaonFunction }): JSX.Element {
  const polled = usePoll<Activity>(activityPath(fn.metadata.namespace, fn.metadata.name), POLL_MS);
  return (
    <>
      {polled.data && <Notices activity={polled.data} />}
      <UsagePanel fn={fn} />
      <FunctionTriggers fn={fn} />
      <Loaded from={polled}>{(activity) => <Details fn={fn} activity={activity} />}</Loaded>
    </>
  );
}
