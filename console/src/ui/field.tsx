// Forms use the browser's own input, select and textarea, which field.css dresses.

import { cloneElement, type ComponentChildren, type JSX, type VNode } from "preact";
import { useId } from "preact/hooks";

import { Icon } from "./icon";
import { Text } from "./text";
import "./field.css";

interface FieldProps {
  label: string;
  help?: ComponentChildren;
  error?: string | undefined;
  optional?: boolean;
  /** One input, select or textarea, or a component that hands `id` and `aria-*` on to one. */
  children: VNode;
}

export function Field({ label, help, error, optional, children }: FieldProps): JSX.Element {
  const id = useId();
  const note = error ?? help;
  const control = cloneElement(children, {
    id,
    "aria-invalid": error ? true : undefined,
    "aria-describedby": note ? `${id}-note` : undefined,
  });
  return (
    <div class="field">
      <div>
        <label for={id}>
          <Text>{label}</Text>
        </label>
        {optional && <span class="faint"> optional</span>}
      </div>
      {control}
      {note && (
        <div
          id={`${id}-note`}
          class={error ? "field-error" : "field-help"}
          role={error ? "alert" : undefined}
        >
          {typeof note === "string" ? <Text>{note}</Text> : note}
        </div>
      )}
    </div>
  );
}

interface CheckboxProps {
  checked: boolean;
  onChange: (checked: boolean) => void;
  children: ComponentChildren;
}

export function Checkbox({ checked, onChange, children }: CheckboxProps): JSX.Element {
  return (
    <label class="checkbox">
      <input
        type="checkbox"
        checked={checked}
        onChange={(event) => onChange(event.currentTarget.checked)}
      />
      {children}
    </label>
  );
}

interface SearchProps {
  label: string;
  placeholder?: string;
  value: string;
  onInput: (value: string) => void;
}

/** The key / puts the cursor in a page's first one. */
export function SearchBox({
  label,
  placeholder = label,
  value,
  onInput,
}: SearchProps): JSX.Element {
  return (
    <div class="search-box">
      <Icon name="search" />
      <input
        type="search"
        aria-label={label}
        placeholder={placeholder}
        spellcheck={false}
        autocapitalize="off"
        value={value}
        onInput={(event) => onInput(event.currentTarget.value)}
      />
      {!value && (
        <kbd class="wide-only" aria-hidden="true">
          /
        </kbd>
      )}
    </div>
  );
}
