import type { ComponentChildren, JSX } from "preact";
import { useState } from "preact/hooks";

import { refusal, type Role } from "../api/session";
import { classes } from "./classes";
import { Icon, Spinner, type IconName } from "./icon";
import { toast, toastError } from "./toast";
import "./button.css";

interface Look {
  variant?: "primary" | "danger" | "ghost" | undefined;
  small?: boolean;
  icon?: IconName;
  /** The name of a button that has only an icon, or whose text does not say enough. */
  label?: string;
  /** Without that role it is disabled, and says why. */
  needs?: Role | undefined;
  children?: ComponentChildren;
}

interface ButtonProps extends Look {
  /** While a promise that it returns is pending the button is busy. A rejection is a toast. */
  onClick?: () => unknown;
  type?: "button" | "submit";
  /** A string is the reason. */
  disabled?: boolean | string | undefined;
  busy?: boolean;
  pressed?: boolean;
  title?: string;
}

function classOf({ variant, small, children }: Look): string {
  return classes(
    "button",
    variant && `button-${variant}`,
    small && "button-small",
    !children && "button-square",
  );
}

export function Button(props: ButtonProps): JSX.Element {
  const [working, setWorking] = useState(false);
  const busy = props.busy || working;
  const disabled = (props.needs && refusal(props.needs)) || props.disabled;
  const reason = typeof disabled === "string" ? disabled : undefined;

  // It stays focusable while disabled, so that a keyboard or a finger can get at the reason.
  function click(event: MouseEvent): void {
    if (disabled || busy) {
      event.preventDefault();
      if (reason) toast(reason, "neutral");
      return;
    }
    const result = props.onClick?.();
    if (result instanceof Promise) {
      setWorking(true);
      void result.catch(toastError).finally(() => setWorking(false));
    }
  }

  return (
    <button
      type={props.type ?? "button"}
      class={classOf(props)}
      aria-label={props.label}
      aria-disabled={disabled || busy ? true : undefined}
      aria-pressed={props.pressed}
      title={reason ?? props.title ?? props.label}
      onClick={click}
    >
      {busy ? <Spinner /> : props.icon && <Icon name={props.icon} />}
      {props.children}
    </button>
  );
}

export function LinkButton(props: Look & { href: string }): JSX.Element {
  if (props.needs && refusal(props.needs)) return <Button {...props} />;
  return (
    <a class={classOf(props)} href={props.href} aria-label={props.label} title={props.label}>
      {props.icon && <Icon name={props.icon} />}
      {props.children}
    </a>
  );
}

interface SegmentedProps<T> {
  label: string;
  value: T;
  options: readonly { value: T; label: ComponentChildren; title?: string }[];
  onChange: (value: T) => void;
}

/** One choice among a few, all in sight. */
export function Segmented<T extends string>({
  label,
  value,
  options,
  onChange,
}: SegmentedProps<T>): JSX.Element {
  return (
    <div class="segmented" role="group" aria-label={label}>
      {options.map((option) => (
        <button
          key={option.value}
          type="button"
          aria-pressed={option.value === value}
          aria-label={option.title}
          title={option.title}
          onClick={() => onChange(option.value)}
        >
          {option.label}
        </button>
      ))}
    </div>
  );
}
