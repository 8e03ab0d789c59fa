// The control for each type of field.

import type { ComponentChildren, JSX } from "preact";
import { useId } from "preact/hooks";

import { Button, Checkbox, Field, Text, visible } from "../../ui";
import { valueText } from "../sources";
import { splitList, type Input, type Rows } from "./draft";
import type { FormField } from "./fields";

interface Props<T> {
  field: FormField;
  value: T;
  onChange: (value: T) => void;
  error: string | undefined;
  example?: string | undefined;
  /** The most rows that it takes. */
  most?: number;
}

const PLAIN = { spellcheck: false, autocapitalize: "off", autocomplete: "off" } as const;
const MOST_SUGGESTIONS = 50;

function labelOf({ name, required }: FormField): string {
  return required ? `${name} *` : name;
}

function helpOf({ help, type, choices, columns, min, max }: FormField): string {
  const notes = [
    help,
    type === "list" && !choices && !columns && "Commas separate several",
    min !== undefined && max !== undefined && `From ${min} to ${max}`,
  ];
  return notes.filter(Boolean).join(". ");
}

function Suggestions(props: { id: string; among: string[]; typed: string }): JSX.Element {
  const matching = props.among.filter((name) =>
    name.toLowerCase().includes(props.typed.toLowerCase()),
  );
  return (
    <datalist id={props.id}>
      {matching.slice(0, MOST_SUGGESTIONS).map((name) => (
        <option key={name} value={name} />
      ))}
    </datalist>
  );
}

/** Several controls under one label. */
function Group(props: {
  field: FormField;
  error: string | undefined;
  children: ComponentChildren;
}) {
  const { field, error, children } = props;
  const id = useId();
  return (
    <fieldset class="field trigger-form-group" aria-describedby={id}>
      <legend class={field.type === "boolean" ? "visually-hidden" : undefined}>
        <Text>{labelOf(field)}</Text>
      </legend>
      {children}
      <div id={id} class={error ? "field-error" : "field-help"} role={error ? "alert" : undefined}>
        <Text>{error ?? helpOf(field)}</Text>
      </div>
    </fieldset>
  );
}

function RowsControl({ field, value, onChange, error, most = Infinity }: Props<Rows>): JSX.Element {
  const { columns = [], suggestions } = field;
  const id = useId();
  const blank = columns.map(() => "");
  const rows = value.length ? value : [blank];

  function cell(row: string[], y: number, x: number): JSX.Element {
    const list = suggestions && x === 0 ? `${id}-${y}` : undefined;
    return (
      <>
        <input
          {...PLAIN}
          class="grow"
          aria-label={`${columns[x]} ${y + 1}`}
          aria-invalid={error ? true : undefined}
          placeholder={columns[x]}
          list={list}
          value={row[x]}
          onInput={(event) => onChange(rows.with(y, row.with(x, event.currentTarget.value)))}
        />
        {list && <Suggestions id={list} among={suggestions ?? []} typed={row[0] ?? ""} />}
      </>
    );
  }

  return (
    <Group field={field} error={error}>
      {rows.map((row, y) => (
        <div class="row">
          {columns.map((_, x) => cell(row, y, x))}
          {rows.length > 1 && (
            <Button
              variant="ghost"
              icon="close"
              label={`Remove row ${y + 1}`}
              onClick={() => onChange(rows.toSpliced(y, 1))}
            />
          )}
          {most > 1 && y === rows.length - 1 ? (
            <Button icon="plus" label="Add a row" onClick={() => onChange([...rows, blank])} />
          ) : (
            most > 1 && <span class="trigger-form-gap" />
          )}
        </div>
      ))}
    </Group>
  );
}

function SwitchControl({ field, value, onChange, error }: Props<string>): JSX.Element {
  const usual = field.default === true;
  return (
    <Group field={field} error={error}>
      <Checkbox
        checked={value ? value === "true" : usual}
        onChange={(on) => onChange(on === usual ? "" : String(on))}
      >
        <Text>{field.name}</Text>
      </Checkbox>
    </Group>
  );
}

function SubsetControl({ field, value, onChange, error }: Props<string>): JSX.Element {
  const { choices = [] } = field;
  const chosen = splitList(value || valueText(field.default));
  const toggle = (choice: string, on: boolean): void =>
    onChange(choices.filter((each) => (each === choice ? on : chosen.includes(each))).join());
  return (
    <Group field={field} error={error}>
      <div class="row trigger-form-choices">
        {choices.map((choice) => (
          <Checkbox
            key={choice}
            checked={chosen.includes(choice)}
            onChange={(on) => toggle(choice, on)}
          >
            <Text>{choice}</Text>
          </Checkbox>
        ))}
      </div>
    </Group>
  );
}

function ChoiceControl({ field, value, onChange, error }: Props<string>): JSX.Element {
  const usual = valueText(field.default);
  // What is stored stays on offer, though the type may have changed since.
  const choices = new Set([...(field.choices ?? ["true", "false"]), value].filter(Boolean));
  return (
    <Field label={labelOf(field)} help={helpOf(field)} error={error}>
      <select value={value} onChange={(event) => onChange(event.currentTarget.value)}>
        <option value="">{usual ? `Default (${visible(usual)})` : "Not set"}</option>
        {[...choices].map((choice) => (
          <option key={choice} value={choice}>
            {visible(choice)}
          </option>
        ))}
      </select>
    </Field>
  );
}

function TextControl({ field, value, onChange, error, example }: Props<string>): JSX.Element {
  const id = useId();
  const suggestions =
    field.type === "timezone" ? Intl.supportedValuesOf("timeZone") : field.suggestions;
  const shared = {
    ...PLAIN,
    value,
    placeholder: visible(valueText(field.default) || (example ? `such as ${example}` : "")),
    onInput: (event: { currentTarget: { value: string } }) => onChange(event.currentTarget.value),
  };
  return (
    <div class={field.type === "multiline" ? "trigger-form-whole" : undefined}>
      <Field label={labelOf(field)} help={helpOf(field)} error={error}>
        {field.type === "multiline" ? (
          <textarea {...shared} class="mono" rows={3} />
        ) : (
          <input {...shared} list={suggestions && id} />
        )}
      </Field>
      {suggestions && <Suggestions id={id} among={suggestions} typed={value} />}
    </div>
  );
}

export function Control({ value, ...props }: Props<Input>): JSX.Element {
  const { type, choices, required } = props.field;
  if (typeof value !== "string") return <RowsControl {...props} value={value} />;
  if (type === "boolean" && !required) return <SwitchControl {...props} value={value} />;
  if (type === "list" && choices) return <SubsetControl {...props} value={value} />;
  if (type === "boolean" || choices) return <ChoiceControl {...props} value={value} />;
  return <TextControl {...props} value={value} />;
}
