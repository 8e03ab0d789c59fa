import type { ComponentChildren, JSX } from "preact";

import type { Tone } from "./badge";
import { Icon, type IconName } from "./icon";
import "./notice.css";

export const TONE_ICONS: Record<Tone, IconName> = {
  neutral: "info",
  good: "check",
  busy: "clock",
  warn: "alert",
  bad: "alert",
};

interface Props {
  tone?: Tone;
  title?: ComponentChildren;
  actions?: ComponentChildren;
  children?: ComponentChildren;
}

/** A banner in the flow of a page. A bad one is an alert. */
export function Notice({ tone = "neutral", title, actions, children }: Props): JSX.Element {
  return (
    <div class={`notice tone-${tone}`} role={tone === "bad" ? "alert" : "status"}>
      <Icon name={TONE_ICONS[tone]} />
      <div class="notice-text">
        {title && <strong>{title}</strong>}
        {children && <div>{children}</div>}
      </div>
      {actions && <div class="row">{actions}</div>}
    </div>
  );
}
