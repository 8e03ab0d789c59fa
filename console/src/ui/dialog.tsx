import { signal } from "@preact/signals";
import type { ComponentChildren, JSX } from "preact";
import { useId, useLayoutEffect, useRef } from "preact/hooks";

import { Button } from "./button";
import { classes } from "./classes";
import { Text } from "./text";
import "./dialog.css";

/** For a <dialog> that is open for as long as it is rendered. The focus then goes back. */
export function useModal(): { current: HTMLDialogElement | null } {
  const dialog = useRef<HTMLDialogElement>(null);
  useLayoutEffect(() => {
    const element = dialog.current;
    element?.showModal();
    return () => element?.close();
  }, []);
  return dialog;
}

interface DialogProps {
  title: string;
  onClose: () => void;
  /** Called for Enter in a field, and for a button of type submit. */
  onSubmit?: () => unknown;
  /** The buttons, with the main one last. */
  footer?: ComponentChildren;
  wide?: boolean;
  children: ComponentChildren;
}

const DISCARD: Question = {
  title: "Discard your changes?",
  body: "What you have entered has not been saved.",
  action: "Discard",
  danger: true,
};

/** Open for as long as it is rendered. The focus starts at `autofocus`, or the first control. */
export function Dialog({
  title,
  onClose,
  onSubmit,
  footer,
  wide,
  children,
}: DialogProps): JSX.Element {
  const dialog = useModal();
  const id = useId();
  const body = useRef<HTMLDivElement>(null);
  const isEdited = useRef(false);

  // A browser takes a body that scrolls for the first control.
  useLayoutEffect(() => {
    if (document.activeElement !== body.current) return;
    body.current?.querySelector<HTMLElement>(":is(input, select, textarea):enabled")?.focus();
  }, []);

  function submit(event: Event): void {
    event.preventDefault();
    onSubmit?.();
  }

  async function dismiss(): Promise<void> {
    if (!onSubmit || !isEdited.current || (await confirm(DISCARD))) onClose();
  }

  // A browser lets a page refuse only the first of several "cancel" events, so the key comes first.
  function press(event: KeyboardEvent): void {
    if (event.key !== "Escape" || event.isComposing) return;
    event.preventDefault();
    if (!event.repeat) void dismiss();
  }

  /** For a phone's Back, and for Escape when nothing in the dialog has the focus. */
  function cancel(event: Event): void {
    event.preventDefault();
    if (event.cancelable) void dismiss();
    else onClose();
  }

  return (
    <dialog
      ref={dialog}
      class={classes("dialog", wide && "dialog-wide")}
      aria-labelledby={id}
      onKeyDown={press}
      onCancel={cancel}
    >
      <form onSubmit={submit} onInput={() => (isEdited.current = true)}>
        <h2 id={id}>
          <Text>{title}</Text>
        </h2>
        <div ref={body} class="dialog-body stack">
          {children}
        </div>
        {footer && <footer class="row">{footer}</footer>}
        <span class="dialog-close">
          <Button variant="ghost" small icon="close" label="Close" onClick={onClose} />
        </span>
      </form>
    </dialog>
  );
}

interface Question {
  title: string;
  /** What will happen. */
  body: ComponentChildren;
  /** The verb on the button, such as "Delete". */
  action: string;
  danger?: boolean;
}

const asked = signal<(Question & { resolve: (yes: boolean) => void }) | undefined>(undefined);

/** Asks before something that cannot be undone. */
export function confirm(question: Question): Promise<boolean> {
  asked.value?.resolve(false);
  return new Promise((resolve) => (asked.value = { ...question, resolve }));
}

function answer(yes: boolean): void {
  asked.value?.resolve(yes);
  asked.value = undefined;
}

addEventListener("hashchange", () => answer(false));

export function Confirmation(): JSX.Element | null {
  if (!asked.value) return null;
  const { title, body, action, danger } = asked.value;
  const footer = (
    <>
      <Button onClick={() => answer(false)}>Cancel</Button>
      <Button type="submit" variant={danger ? "danger" : "primary"}>
        {action}
      </Button>
    </>
  );
  return (
    <Dialog
      title={title}
      footer={footer}
      onClose={() => answer(false)}
      onSubmit={() => answer(true)}
    >
      <div class="muted">{typeof body === "string" ? <Text>{body}</Text> : body}</div>
    </Dialog>
  );
}
