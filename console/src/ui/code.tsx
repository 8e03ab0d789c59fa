import type { JSX } from "preact";
import { useState } from "preact/hooks";

import { Button } from "./button";
import { Text } from "./text";
import "./code.css";

async function copyText(text: string): Promise<void> {
  if (isSecureContext) return navigator.clipboard.writeText(text);

  // A page served over plain HTTP from another host has only the old way.
  const fill = (event: ClipboardEvent): void => {
    event.clipboardData?.setData("text/plain", text);
    event.preventDefault();
  };
  document.addEventListener("copy", fill, { once: true });
  document.execCommand("copy");
}

export function CopyButton({
  text,
  label = "Copy",
}: {
  text: string | (() => string);
  label?: string;
}): JSX.Element {
  const [copied, setCopied] = useState(false);

  async function copy(): Promise<void> {
    await copyText(typeof text === "string" ? text : text());
    setCopied(true);
    setTimeout(() => setCopied(false), 1500);
  }

  return (
    <Button variant="ghost" small icon={copied ? "check" : "copy"} label={label} onClick={copy} />
  );
}

/** Text of many lines, such as a stack trace or a payload. */
export function CodeBlock({ label, children }: { label?: string; children: string }): JSX.Element {
  return (
    <div class="code-block" role="group" aria-label={label}>
      <pre tabIndex={0}>
        <Text>{children}</Text>
      </pre>
      <CopyButton text={children} />
    </div>
  );
}

/** A command for the user's terminal. */
export function Command({ children }: { children: string }): JSX.Element {
  return (
    <div class="command">
      <code>
        <Text>{children}</Text>
      </code>
      <CopyButton text={children} label="Copy the command" />
    </div>
  );
}

/** What a command needs in order to work in that namespace. */
export function namespaceFlag(namespace: string): string {
  return namespace && namespace !== "default" ? ` -n ${namespace}` : "";
}
