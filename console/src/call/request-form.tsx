import type { Signal } from "@preact/signals";
import type { JSX } from "preact";

import type { KaonFunction } from "../api/objects";
import { useRevisions } from "../api/poll";
import { Button, Checkbox, Command, Field } from "../ui";
import {
  commandOf,
  guessedType,
  METHODS,
  takesBody,
  type CallForm,
  type FormFault,
} from "./request";

interface Props {
  fn: KaonFunction;
  form: Signal<CallForm>;
  fault: FormFault | undefined;
  isBusy: boolean;
  onSend: () => void;
  onStop: () => void;
}

type TextField = Exclude<keyof CallForm, "isAsync">;

const AS_TYPED = {
  class: "mono",
  spellcheck: false,
  autocapitalize: "off",
  autocomplete: "off",
} as const;

export function RequestForm({ fn, form, fault, isBusy, onSend, onStop }: Props): JSX.Element {
  const { namespace, name } = fn.metadata;
  const revisions = useRevisions(namespace, name).data ?? [];
  const { method, headers, body, isAsync } = form.value;

  const errorAt = (field: TextField) => (fault?.field === field ? fault.message : undefined);
  const bind = (field: TextField) => ({
    value: form.value[field],
    onInput: ({ currentTarget }: { currentTarget: { value: string } }) => {
      form.value = { ...form.value, [field]: currentTarget.value };
    },
  });
  const isGuessed = body !== "" && !/^\s*content-type\s*:/im.test(headers);

  function submit(event: Event): void {
    event.preventDefault();
    onSend();
  }

  function pressKey(event: KeyboardEvent): void {
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) submit(event);
  }

  return (
    <form class="stack" onSubmit={submit} onKeyDown={pressKey}>
      <div class="call-target">
        <Field label="Method" error={errorAt("method")}>
          <select {...bind("method")}>
            {METHODS.map((each) => (
              <option key={each}>{each}</option>
            ))}
          </select>
        </Field>
        <Field label="Path and query" error={errorAt("path")}>
          <input {...AS_TYPED} {...bind("path")} placeholder="/?name=Ada" />
        </Field>
      </div>
      <Field label="Headers" optional error={errorAt("headers")}>
        <textarea {...AS_TYPED} {...bind("headers")} rows={2} placeholder="Name: value" />
      </Field>
      {takesBody(method) && (
        <Field label="Body" optional help={isGuessed && `Sent as ${guessedType(body)}`}>
          <textarea {...AS_TYPED} {...bind("body")} rows={5} placeholder='{"name": "Ada"}' />
        </Field>
      )}
      <div class="row call-options">
        <select aria-label="Revision" {...bind("revision")}>
          <option value="">Serving revision</option>
          {[...revisions].reverse().map(({ spec: { number } }) => (
            <option key={number} value={number}>
              Revision {number}
            </option>
          ))}
        </select>
        <Checkbox
          checked={isAsync}
          onChange={(on) => (form.value = { ...form.value, isAsync: on })}
        >
          Async
        </Checkbox>
        <span class="grow wide-only" />
        {isBusy && <Button onClick={onStop}>Stop</Button>}
        <Button
          type="submit"
          variant="primary"
          icon="play"
          needs="invoke"
          busy={isBusy}
          title="Ctrl+Enter"
        >
          Send
        </Button>
      </div>
      <Command>{commandOf(namespace, name, form.value)}</Command>
    </form>
  );
}
