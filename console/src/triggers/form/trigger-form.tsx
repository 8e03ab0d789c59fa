// Makes or edits a trigger of any type.

import type { ComponentChildren, JSX } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";

import { pathIn, request, type ApiError } from "../../api/client";
import type { Trigger, TriggerType } from "../../api/objects";
import { triggers, triggerTypes } from "../../api/store";
import { href, navigate } from "../../app/router";
import {
  Button,
  Dialog,
  Facts,
  Field,
  Fold,
  Loading,
  Notice,
  Segmented,
  Text,
  toast,
} from "../../ui";
import { pathOf } from "../actions";
import { typeNamed } from "../links";
import { useSubmission } from "../submission";
import { Control } from "./controls";
import { valueAt } from "./draft";
import { exampleOf, fieldAt, idOf, isCommon, type FormField, type Way } from "./fields";
import { useDraft, type Draft, type Start } from "./use-draft";
import "./form.css";

interface Props extends Start {
  onClose: () => void;
}

const FIRST_TYPE = "cron";

const WAYS: { value: Way; label: string }[] = [
  { value: "functions", label: "By name" },
  { value: "selector", label: "By labels" },
  { value: "split", label: "Split" },
];

function Section(props: { title: string; aside?: ComponentChildren; children: ComponentChildren }) {
  return (
    <section class="stack trigger-form-section">
      <header class="row">
        <h3 class="grow">{props.title}</h3>
        {props.aside}
      </header>
      {props.children}
    </section>
  );
}

function TypePicker(props: { type: TriggerType; onChange: (name: string) => void }): JSX.Element {
  const offered = triggerTypes.all.value.filter((type) => type.status?.installed !== false);
  return (
    <Field label="Type" help={props.type.spec.summary}>
      <select
        value={props.type.metadata.name}
        onChange={(event) => props.onChange(event.currentTarget.value)}
      >
        {offered.map(({ metadata: { name } }) => (
          <option key={name}>{name}</option>
        ))}
      </select>
    </Field>
  );
}

function SecretKeys({ type }: { type: TriggerType }): JSX.Element | null {
  const keys = type.spec.secretKeys ?? [];
  if (!keys.length) return null;
  return (
    <Fold title="What the secret may hold">
      <Facts facts={keys.map(({ name, help }) => [name, help ?? "Read by its controller"])} />
    </Fold>
  );
}

/** The API starts a message with the field's path, which the label now stands for. */
function withoutPath({ message, field }: ApiError): string {
  const rest = message.startsWith(`${field}: `) ? message.slice(`${field}: `.length) : message;
  return rest.charAt(0).toUpperCase() + rest.slice(1);
}

/** Opens the way to what was refused, and goes there. */
function reveal(form: HTMLElement | null): void {
  const alert = form?.querySelector("[role=alert]");
  alert?.closest("details")?.setAttribute("open", "");
  alert?.closest(".field")?.querySelector<HTMLElement>("input, select, textarea")?.focus();
  alert?.scrollIntoView({ block: "nearest" });
}

interface FieldsProps {
  type: TriggerType;
  draft: Draft;
  stored: Trigger | undefined;
  error: ApiError | undefined;
  typePicker: ComponentChildren;
}

function Fields({ type, draft, stored, error, typePicker }: FieldsProps): JSX.Element {
  const { fields } = draft;
  const root = useRef<HTMLDivElement>(null);
  useLayoutEffect(() => reveal(root.current), [error]);

  const culprit = fieldAt(Object.values(fields).flat(), error?.field);
  const isDirect = fields.delivery.length === 0;
  const control = (field: FormField): JSX.Element => (
    <Control
      key={idOf(field)}
      field={field}
      value={draft.read(field)}
      onChange={(input) => draft.write(field, input)}
      error={error && field === culprit ? withoutPath(error) : undefined}
      example={fields.config.includes(field) ? exampleOf(type, field.name) : undefined}
      most={isDirect && idOf(field) === "spec.functions" ? 1 : undefined}
    />
  );
  const grid = (some: FormField[]): JSX.Element => (
    <div class="trigger-form-grid">{some.map(control)}</div>
  );
  const inSight = (field: FormField): boolean =>
    isCommon(type, field) || valueAt(stored, field.path) !== undefined;
  const folded = fields.config.filter((field) => !inSight(field));
  const ways = WAYS.filter(({ value }) => value !== "selector" || !isDirect);

  return (
    <div ref={root} class="stack">
      {error && !culprit && (
        <Notice tone="bad">
          <Text>{withoutPath(error)}</Text>
        </Notice>
      )}
      {!stored && grid(fields.identity)}
      <Section title="Source">
        {typePicker}
        {grid([...fields.config.filter(inSight), ...fields.secret])}
        <SecretKeys type={type} />
        {folded.length > 0 && <Fold title="More settings">{grid(folded)}</Fold>}
      </Section>
      <Section
        title="What it calls"
        aside={
          <Segmented
            label="How to choose them"
            value={draft.way}
            options={ways}
            onChange={draft.setWay}
          />
        }
      >
        {fields.target.map(control)}
      </Section>
      {!isDirect && (
        <Fold title="Delivery: retries, batches and topics">{grid(fields.delivery)}</Fold>
      )}
      {fields.paused.map(control)}
    </div>
  );
}

function Form(props: Props & { type: TriggerType; onType: (name: string) => void }): JSX.Element {
  const { type, trigger, target, onClose } = props;
  const draft = useDraft(type, props);

  const { submit, busy, error } = useSubmission(async () => {
    const saved = await (trigger
      ? request<Trigger>("PATCH", pathOf(trigger), draft.body())
      : request<Trigger>("POST", pathIn(draft.namespace, "triggers"), draft.body()));
    const { namespace, name } = saved.metadata;
    toast(`${trigger ? "Saved" : "Created"} ${name}`);
    onClose();
    if (trigger || target) return;
    // Its page should not have to wait for the watch.
    if (!triggers.get(namespace, name)) triggers.put(saved);
    navigate(href.trigger(namespace, name));
  });

  const title = trigger ? `Edit ${trigger.metadata.name}` : "New trigger";
  const footer = (
    <>
      <Button onClick={onClose}>Cancel</Button>
      <Button type="submit" variant="primary" needs="deploy" busy={busy}>
        {trigger ? "Save" : "Create"}
      </Button>
    </>
  );
  const typePicker = !trigger && <TypePicker type={type} onChange={props.onType} />;
  return (
    <Dialog wide title={title} footer={footer} onClose={onClose} onSubmit={submit}>
      <Fields type={type} draft={draft} stored={trigger} error={error} typePicker={typePicker} />
    </Dialog>
  );
}

export function TriggerForm(props: Props): JSX.Element {
  const [chosen, choose] = useState(props.trigger?.spec.type ?? FIRST_TYPE);
  const type = typeNamed(chosen) ?? (props.trigger ? undefined : triggerTypes.all.value[0]);
  if (type) return <Form {...props} type={type} onType={choose} />;
  return (
    <Dialog title="Trigger" onClose={props.onClose}>
      <Loading label="Loading the types of trigger" />
    </Dialog>
  );
}
