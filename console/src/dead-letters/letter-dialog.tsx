import type { JSX } from "preact";

import { usePoll } from "../api/poll";
import { href } from "../app/router";
import { parseTarget } from "../triggers/targets";
import { Button, CodeBlock, Dialog, Empty, Facts, formatTime, Loaded } from "../ui";
import {
  headerOf,
  letterPath,
  purgeOne,
  replayOne,
  type LetterName,
  type Message,
  type WholeLetter,
} from "./letters";
import { MessageView } from "./message";

const LONGEST_TRACE = 20_000;

interface Props {
  name: LetterName;
  onChange: () => void;
  onClose: () => void;
}

/** Where a handler has thrown, the answer is a problem document with its stack trace. */
function traceOf(response: Message | undefined): string | undefined {
  if (headerOf(response, "content-type") !== "application/problem+json") return undefined;
  try {
    const { trace } = JSON.parse(response?.body ?? "") as { trace?: unknown };
    return typeof trace === "string" ? trace.slice(-LONGEST_TRACE) : undefined;
  } catch {
    return undefined;
  }
}

function Failure({ namespace, letter }: { namespace: string; letter: WholeLetter }): JSX.Element {
  const request = headerOf(letter.response, "kaon-request-id");
  const log = href.function(namespace, parseTarget(letter.function).name, "logs", { request });
  return (
    <section class="stack letter-message" aria-label="Error">
      <header class="row">
        <h3 class="grow">Error</h3>
        {request && <a href={log}>Log of the last attempt</a>}
      </header>
      <CodeBlock>{[letter.error, traceOf(letter.response)].filter(Boolean).join("\n\n")}</CodeBlock>
    </section>
  );
}

function Contents({ namespace, letter }: { namespace: string; letter: WholeLetter }): JSX.Element {
  const { id, trigger, event, response } = letter;
  const called = (
    <a href={href.function(namespace, parseTarget(letter.function).name)}>{letter.function}</a>
  );
  return (
    <>
      <Facts
        facts={[
          ["Given up", formatTime(letter.time)],
          ["Attempts", letter.attempts],
          [
            "Trigger",
            trigger ? (
              <a href={href.trigger(namespace, trigger)}>{trigger}</a>
            ) : (
              "None: an async call"
            ),
          ],
          ["Function", letter.function && called],
          ["Request", !trigger && [event.method, event.path].filter(Boolean).join(" ")],
          ["Topic", letter.topic],
          ["Key", event.key],
          ["Event id", letter.eventId],
        ]}
      />
      <Failure namespace={namespace} letter={letter} />
      <MessageView title="Payload" message={event} fileName={`dead-letter-${id}-payload`} />
      {response && (
        <MessageView
          title={`Last response: ${response.status}${response.truncated ? ", cut short" : ""}`}
          message={response}
          fileName={`dead-letter-${id}-response`}
        />
      )}
    </>
  );
}

export function LetterDialog({ name, onChange, onClose }: Props): JSX.Element {
  const letter = usePoll<WholeLetter>(letterPath(name), 0);
  const isGone = letter.error?.status === 404;

  function finish(): void {
    onChange();
    onClose();
  }
  async function purge(): Promise<void> {
    if (await purgeOne(name)) finish();
  }

  // Back comes first, since the focus starts there while the letter is loading.
  const footer = (
    <>
      <Button onClick={onClose}>Back</Button>
      <span class="grow" />
      <Button icon="trash" needs="deploy" onClick={purge}>
        Purge
      </Button>
      <Button
        variant="primary"
        icon="refresh"
        needs="deploy"
        onClick={() => replayOne(name).then(finish)}
      >
        Replay
      </Button>
    </>
  );
  return (
    <Dialog wide title={`Dead letter ${name.id}`} footer={!isGone && footer} onClose={onClose}>
      {isGone ? (
        <Empty icon="inbox" title="It is no longer here">
          It has been replayed or purged.
        </Empty>
      ) : (
        <Loaded from={letter}>
          {(whole) => <Contents namespace={name.namespace} letter={whole} />}
        </Loaded>
      )}
    </Dialog>
  );
}
