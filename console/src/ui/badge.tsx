import type { ComponentChildren, JSX } from "preact";

import type { TextMap } from "../api/objects";
import { Text } from "./text";
import "./badge.css";

export type Tone = "neutral" | "good" | "busy" | "warn" | "bad";

interface Props {
  tone?: Tone;
  title?: string | undefined;
  children: ComponentChildren;
}

/** A tinted word, for headings and for what should stand out. */
export function Badge({ tone = "neutral", title, children }: Props): JSX.Element {
  return (
    <span class={`badge tone-${tone}`} title={title}>
      {children}
    </span>
  );
}

/** A dot and a word: quieter than a badge, for a column of states. */
export function Status({ tone = "neutral", title, children }: Props): JSX.Element {
  return (
    <span class={`status tone-${tone}`} title={title}>
      {children}
    </span>
  );
}

/** A name or a key, such as a label. */
export function Tag({ children }: { children: string }): JSX.Element {
  return (
    <span class="tag">
      <Text>{children}</Text>
    </span>
  );
}

export function Labels({ labels = {} }: { labels?: TextMap | undefined }): JSX.Element {
  return (
    <>
      {Object.entries(labels).map(([key, value]) => (
        <Tag key={key}>{`${key}=${value}`}</Tag>
      ))}
    </>
  );
}
