// What one can do to a trigger, short of editing it.

import type { JSX } from "preact";
import { useState } from "preact/hooks";

import { checkedFetch, pathIn, request } from "../api/client";
import type { Trigger } from "../api/objects";
import { href, navigate } from "../app/router";
import { Button, confirm, Dialog, Field, Notice, plural, Text, toast } from "../ui";
import { givenValue, isRoute, valueText } from "./sources";
import { useSubmission } from "./submission";

interface Props {
  trigger: Trigger;
  /** Only an icon, for a row of a table. */
  brief?: boolean;
}

export function pathOf({ metadata }: Trigger, ...segments: string[]): string {
  return pathIn(metadata.namespace, "triggers", metadata.name, ...segments);
}

function look(verb: string, { trigger, brief }: Props) {
  if (!brief) return { children: verb };
  return { label: `${verb} ${trigger.metadata.name}`, variant: "ghost", small: true } as const;
}

export function PauseButton(props: Props): JSX.Element {
  const { trigger } = props;
  const { name, uid } = trigger.metadata;
  const pausing = !trigger.spec.paused;

  async function toggle(): Promise<void> {
    if (pausing && isRoute(trigger)) {
      const body = "Its address stops answering until you resume it.";
      if (!(await confirm({ title: `Pause ${name}?`, body, action: "Pause" }))) return;
    }
    const patch = { metadata: { uid }, spec: { paused: pausing || null } };
    await request("PATCH", pathOf(trigger), patch);
    toast(`${pausing ? "Paused" : "Resumed"} ${name}`);
  }

  return (
    <Button
      {...look(pausing ? "Pause" : "Resume", props)}
      icon={pausing ? "pause" : "play"}
      needs="deploy"
      onClick={toggle}
    />
  );
}

function contentTypeOf(payload: string): string {
  try {
    JSON.parse(payload);
    return "application/json";
  } catch {
    return "text/plain; charset=utf-8";
  }
}

function RunDialog({ trigger, onClose }: { trigger: Trigger; onClose: () => void }): JSX.Element {
  const [payload, setPayload] = useState(valueText(givenValue(trigger, "payload")));

  const { submit, busy, error } = useSubmission(async (signal) => {
    const headers = { "Content-Type": contentTypeOf(payload) };
    const init = { method: "POST", headers, body: payload, signal };
    const response = await checkedFetch(pathOf(trigger, "events"), init);
    const { queued } = (await response.json()) as { queued: number };
    if (queued) toast(`Queued an event for ${plural(queued, "function")}`);
    else toast("No function gets this trigger's events, so nothing was queued", "warn");
    onClose();
  });

  const footer = (
    <>
      <Button onClick={onClose}>Cancel</Button>
      <Button type="submit" variant="primary" busy={busy}>
        Run
      </Button>
    </>
  );
  return (
    <Dialog title={`Run ${trigger.metadata.name} now`} {...{ footer, onClose }} onSubmit={submit}>
      <p class="muted">
        This queues one event, as if the source had sent it.
        {trigger.spec.paused && " The trigger is paused, so the event waits until you resume it."}
      </p>
      <Field label="Payload" optional help="JSON or plain text">
        <textarea
          class="mono"
          rows={5}
          spellcheck={false}
          value={payload}
          onInput={(event) => setPayload(event.currentTarget.value)}
        />
      </Field>
      {error && (
        <Notice tone="bad">
          <Text>{error.message}</Text>
        </Notice>
      )}
    </Dialog>
  );
}

/** Nothing for a route, which has no events. */
export function RunButton(props: Props): JSX.Element | null {
  const [open, setOpen] = useState(false);
  if (isRoute(props.trigger)) return null;
  return (
    <>
      <Button
        {...look(props.brief ? "Run" : "Run now", props)}
        icon="bolt"
        needs="invoke"
        onClick={() => setOpen(true)}
      />
      {open && <RunDialog trigger={props.trigger} onClose={() => setOpen(false)} />}
    </>
  );
}

export function DeleteButton({ trigger }: Props): JSX.Element {
  const { name } = trigger.metadata;
  const body = isRoute(trigger)
    ? "Its address stops answering. The function stays."
    : "Its history goes with it, and the events that the server holds for it become dead letters.";

  async function remove(): Promise<void> {
    if (!(await confirm({ title: `Delete ${name}?`, body, action: "Delete", danger: true })))
      return;
    await request("DELETE", pathOf(trigger));
    toast(`Deleted ${name}`);
    navigate(href.triggers());
  }

  return <Button icon="trash" label="Delete" needs="deploy" onClick={remove} />;
}
