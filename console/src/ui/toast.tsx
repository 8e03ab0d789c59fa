import { signal } from "@preact/signals";
import type { JSX } from "preact";
import { useEffect, useRef } from "preact/hooks";

import { asApiError } from "../api/client";
import type { Tone } from "./badge";
import { Icon } from "./icon";
import { TONE_ICONS } from "./notice";
import { Text } from "./text";
import "./toast.css";

interface Toast {
  message: string;
  tone: Tone;
}

const MOST_SHOWN = 3;
const toasts = signal<Toast[]>([]);

function dismiss(gone: Toast): void {
  toasts.value = toasts.value.filter((other) => other !== gone);
}

/** Says in passing what has just happened. */
export function toast(message: string, tone: Tone = "good"): void {
  const added = { message, tone };
  const others = toasts.value.filter((other) => other.message !== message);
  toasts.value = [...others, added].slice(-MOST_SHOWN);
  setTimeout(() => dismiss(added), tone === "bad" ? 12_000 : 5000);
}

export function toastError(error: unknown): void {
  toast(asApiError(error).message, "bad");
}

export function Toasts(): JSX.Element {
  const region = useRef<HTMLDivElement>(null);
  const shown = toasts.value;

  // Only a popover that was opened later shows above a modal dialog.
  useEffect(() => {
    region.current?.togglePopover?.(false);
    region.current?.togglePopover?.(true);
  }, [shown]);

  return (
    <div ref={region} class="toasts" popover="manual" aria-live="polite">
      {shown.map((item) => (
        <div key={item.message} class={`toast tone-${item.tone}`}>
          <Icon name={TONE_ICONS[item.tone]} />
          <span class="grow">
            <Text>{item.message}</Text>
          </span>
          <button type="button" aria-label="Dismiss" onClick={() => dismiss(item)}>
            <Icon name="close" />
          </button>
        </div>
      ))}
    </div>
  );
}
