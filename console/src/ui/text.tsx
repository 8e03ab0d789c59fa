// Users' text. Markup in it is only ever text; this also shows the characters that would
// otherwise hide, or reorder what stands around them.

import type { JSX } from "preact";

import "./text.css";

/** Control characters but tab and newline, the marks that steer direction, and line separators. */
const UNSEEN = /((?![\t\n])[\p{Cc}\p{Bidi_Control}\p{Zl}\p{Zp}])/gu;

function spell(character: string): string {
  const code = character.charCodeAt(0);
  const hex = code.toString(16);
  return code < 0x100 ? `\\x${hex.padStart(2, "0")}` : `\\u${hex.padStart(4, "0")}`;
}

/** For where only a string will do, such as a title or an option. ESC becomes \x1b. */
export function visible(text: string): string {
  return text.replaceAll("\r\n", "\n").replace(UNSEEN, spell);
}

export function Text({ children = "" }: { children: string | undefined }): JSX.Element {
  const parts = children.replaceAll("\r\n", "\n").split(UNSEEN);
  return (
    <>
      {parts.map((part, index) => (index % 2 ? <span class="unseen">{spell(part)}</span> : part))}
    </>
  );
}
