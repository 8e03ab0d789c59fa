// What a view shows in place of its content: nothing yet, not yet, or not now.

import type { ComponentChildren, JSX } from "preact";

import type { Polled } from "../api/poll";
import { outage } from "../api/store";
import { Button } from "./button";
import { Command } from "./code";
import { Icon, Spinner, type IconName } from "./icon";
import { Notice } from "./notice";
import { Text } from "./text";
import "./states.css";

interface EmptyProps {
  icon?: IconName;
  title: string;
  /** A sentence or two on what would be here. */
  children?: ComponentChildren;
  /** The next step, as a button and as a command. */
  action?: ComponentChildren;
  command?: string;
}

export function Empty({ icon, title, children, action, command }: EmptyProps): JSX.Element {
  return (
    <div class="state">
      {icon && (
        <span class="state-icon">
          <Icon name={icon} />
        </span>
      )}
      <h2>
        <Text>{title}</Text>
      </h2>
      {children && <p>{children}</p>}
      {action && <div class="row">{action}</div>}
      {command && <Command>{command}</Command>}
    </div>
  );
}

export function Loading({ label = "Loading" }: { label?: string }): JSX.Element {
  return (
    <div class="state state-loading" role="status">
      <Spinner />
      {label}…
    </div>
  );
}

interface FailedProps {
  title?: string;
  error: Error;
  retry?: () => unknown;
}

export function Failed({
  title = "This could not be loaded",
  error,
  retry,
}: FailedProps): JSX.Element {
  return (
    <div class="state" role="alert">
      <span class="state-icon state-icon-bad">
        <Icon name="alert" />
      </span>
      <h2>{title}</h2>
      <p>
        <Text>{error.message}</Text>
      </p>
      {retry && (
        <div class="row">
          <Button icon="refresh" onClick={retry}>
            Try again
          </Button>
        </div>
      )}
    </div>
  );
}

interface LoadedProps<T> {
  from: Polled<T>;
  children: (data: T) => ComponentChildren;
}

/** Shows what was polled, or that it is loading, has failed or is stale. */
export function Loaded<T>({
  from: { data, error, refresh },
  children,
}: LoadedProps<T>): JSX.Element {
  if (data === undefined) return error ? <Failed error={error} retry={refresh} /> : <Loading />;
  return (
    <>
      {error && !outage.value && (
        <Notice tone="warn" title="This may be out of date">
          <Text>{error.message}</Text>
        </Notice>
      )}
      {children(data)}
    </>
  );
}
