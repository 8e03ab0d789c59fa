// The body and headers of an event or a response, whatever their size and bytes.

import type { JSX } from "preact";
import { useMemo } from "preact/hooks";

import { shownBody } from "../call/body";
import { Button, CodeBlock, download, Facts, Fold, formatBytes, plural } from "../ui";
import { headerOf, type Message } from "./letters";

function bytesOf({ body = "", bodyBase64 }: Message): Uint8Array<ArrayBuffer> {
  if (bodyBase64 === undefined) return new TextEncoder().encode(body);
  const characters = atob(bodyBase64);
  return new Uint8Array(characters.length).map((_, i) => characters.charCodeAt(i));
}

function joinRepeats(headers: [string, string][]): Map<string, string> {
  const joined = new Map<string, string>();
  for (const [name, value] of headers) {
    joined.set(name, joined.has(name) ? `${joined.get(name)}, ${value}` : value);
  }
  return joined;
}

interface Props {
  title: string;
  message: Message;
  fileName: string;
}

export function MessageView({ title, message, fileName }: Props): JSX.Element {
  const bytes = useMemo(() => bytesOf(message), [message]);
  const contentType = headerOf(message, "content-type") ?? "";
  const { kind, text, isShortened } = useMemo(
    () => shownBody(bytes, contentType),
    [bytes, contentType],
  );
  const notes = [
    formatBytes(bytes.length),
    kind === "binary" && "not text",
    isShortened && "the start shown",
  ];
  const headers = joinRepeats(message.headers ?? []);

  return (
    <section class="stack letter-message" aria-label={title}>
      <header class="row">
        <h3>{title}</h3>
        <span class="faint grow">{bytes.length ? notes.filter(Boolean).join(", ") : "empty"}</span>
        {bytes.length > 0 && (
          <Button variant="ghost" small icon="download" onClick={() => download(fileName, [bytes])}>
            Download
          </Button>
        )}
      </header>
      {bytes.length > 0 && <CodeBlock>{text}</CodeBlock>}
      {headers.size > 0 && (
        <Fold title={plural(headers.size, "header")}>
          <div class="mono">
            <Facts facts={[...headers]} />
          </div>
        </Fold>
      )}
    </section>
  );
}
