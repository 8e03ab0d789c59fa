import type { JSX } from "preact";
import { useMemo } from "preact/hooks";

import {
  Badge,
  Button,
  CodeBlock,
  formatBytes,
  formatDuration,
  Notice,
  plural,
  Text,
  type Tone,
} from "../ui";
import { download } from "../ui/download";
import { shownBody } from "./body";
import { headerIn, type Reply } from "./send";

const STARTS = new Map([
  ["pool", "Started from the pool"],
  ["fork", "Started by a fork"],
  ["thaw", "Started by a thaw"],
  ["fresh", "Started afresh"],
]);

const FAILURES = new Map([
  ["handler", "The handler raised an error"],
  ["crashed", "The instance crashed"],
  ["out-of-memory", "The instance ran out of memory"],
  ["timeout", "The call timed out"],
  ["load-failed", "The code does not load"],
  ["unavailable", "No instance could take the call"],
]);

interface Problem {
  detail: string;
  trace: string | undefined;
}

/** Only the platform can set Kaon-Error, though some styles then send a body of their own. */
function problemIn(reply: Reply): Problem | undefined {
  if (!headerIn(reply, "kaon-error") || reply.state !== "whole") return undefined;
  try {
    const { detail, trace } = JSON.parse(new TextDecoder().decode(reply.body)) as Partial<Problem>;
    if (typeof detail !== "string") return undefined;
    return { detail, trace: typeof trace === "string" ? trace : undefined };
  } catch {
    return undefined;
  }
}

function toneOf(status: number): Tone {
  if (status >= 500) return "bad";
  if (status >= 400) return "warn";
  return status >= 300 ? "neutral" : "good";
}

function Failure({ kind, problem }: { kind: string; problem: Problem | undefined }): JSX.Element {
  const { detail = "", trace } = problem ?? {};
  const isLong = detail.includes("\n");
  return (
    <>
      <Notice tone="bad" title={FAILURES.get(kind) ?? <Text>{`The call failed: ${kind}`}</Text>}>
        {!isLong && !trace && <Text>{detail}</Text>}
      </Notice>
      {isLong && <CodeBlock label="Error">{detail}</CodeBlock>}
      {trace && (
        <div class="call-trace">
          <CodeBlock label="Stack trace">{trace}</CodeBlock>
        </div>
      )}
    </>
  );
}

function Body({ reply }: { reply: Reply }): JSX.Element {
  const { body, state } = reply;
  const type = headerIn(reply, "content-type") ?? "";
  const shown = useMemo(() => shownBody(body, type), [body, type]);
  if (body.length === 0)
    return <p class="faint">{state === "coming" ? "Waiting for the body…" : "No body"}</p>;
  return (
    <>
      <div class={`call-${shown.kind}`}>
        <CodeBlock label="Reply body">{shown.text}</CodeBlock>
      </div>
      {(shown.isShortened || shown.kind === "binary") && (
        <div class="row">
          <span class="grow faint">
            {shown.kind === "binary" && "This is not text. "}
            {shown.isShortened && "Only its start is shown."}
          </span>
          <Button small icon="download" onClick={() => download("reply.bin", [body])}>
            Download
          </Button>
        </div>
      )}
    </>
  );
}

export function ReplyView({
  reply,
  elapsedMs,
}: {
  reply: Reply;
  elapsedMs?: number | undefined;
}): JSX.Element {
  const failure = headerIn(reply, "kaon-error");
  const problem = problemIn(reply);
  const start = headerIn(reply, "kaon-start");
  const size = formatBytes(reply.body.length);
  return (
    <>
      <div class="row call-summary" role="status">
        <Badge tone={toneOf(reply.status)}>{reply.status}</Badge>
        <span title="As the browser measured it">{formatDuration(elapsedMs)}</span>
        <span>{reply.state === "long" ? `over ${size}` : size}</span>
        {start ? <span>{STARTS.get(start) ?? start}</span> : !failure && <span>Warm</span>}
      </div>
      {failure && <Failure kind={failure} problem={problem} />}
      {reply.state === "broken" && (
        <Notice tone="warn" title="The reply was cut off before its end" />
      )}
      {reply.state === "long" && <Notice title={`Only the first ${size} were kept`} />}
      {!problem && <Body reply={reply} />}
      <details class="call-headers">
        <summary>{plural(reply.headers.length, "header")}</summary>
        <CodeBlock label="Reply headers">
          {reply.headers.map(([name, value]) => `${name}: ${value}`).join("\n")}
        </CodeBlock>
      </details>
    </>
  );
}
