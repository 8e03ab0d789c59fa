import { effect, signal, useSignal, type Signal } from "@preact/signals";
import type { JSX } from "preact";
import { useEffect, useRef } from "preact/hooks";

import { asApiError, type ApiError } from "../api/client";
import type { KaonFunction } from "../api/objects";
import { refusal } from "../api/session";
import { token } from "../api/token";
import { href } from "../app/router";
import {
  Card,
  Command,
  Empty,
  Failed,
  LinkButton,
  Loading,
  namespaceFlag,
  Notice,
  plural,
  Text,
} from "../ui";
import { CallLog } from "./call-log";
import { ReplyView } from "./reply-view";
import { EMPTY_FORM, FormFault, requestOf, type CallForm } from "./request";
import { RequestForm } from "./request-form";
import { headerIn, sendCall, type Progress } from "./send";
import "./call-tab.css";

/** However fast a reply streams, it is drawn again at most this often. */
const DRAW_MS = 100;

interface Call extends Progress {
  isOver: boolean;
  error?: ApiError | undefined;
}

/** By the function's uid, so that a request is still there after a visit to the editor. */
const forms = new Map<string, Signal<CallForm>>();
effect(() => {
  if (!token.value) forms.clear();
});

function formOf({ metadata: { uid } }: KaonFunction): Signal<CallForm> {
  const form = forms.get(uid) ?? signal(EMPTY_FORM);
  forms.set(uid, form);
  return form;
}

async function run(
  fn: KaonFunction,
  form: CallForm,
  call: Signal<Call | undefined>,
  abort: AbortSignal,
): Promise<void> {
  const request = requestOf(form);
  let progress: Progress = {};
  let error: ApiError | undefined;
  call.value = { isOver: false };
  const timer = setInterval(() => (call.value = { ...progress, isOver: false }), DRAW_MS);
  try {
    await sendCall(fn, form, request, abort, (latest) => (progress = latest));
  } catch (thrown) {
    if (!abort.aborted) error = asApiError(thrown);
  }
  clearInterval(timer);
  call.value = { ...progress, error, isOver: true };
}

function Queued({
  fn,
  call: { result, isOver },
}: {
  fn: KaonFunction;
  call: Call;
}): JSX.Element | null {
  if (!result) return null;
  const { namespace, name } = fn.metadata;
  const attempts = plural(result.attempts ?? 1, "attempt");
  if (result.state === "succeeded") return <p class="muted">Queued, and done in {attempts}.</p>;
  if (result.state === "failed") {
    const letters = href.deadLetters({ namespace, function: name });
    return (
      <Notice
        tone="warn"
        title={`Given up after ${attempts}`}
        actions={
          <LinkButton small href={letters}>
            See dead letters
          </LinkButton>
        }
      >
        <Text>{result.error}</Text>
      </Notice>
    );
  }
  return (
    <>
      <Notice tone="busy" title="Queued">
        {isOver
          ? "It will still be made."
          : "Waiting for the result. A call that fails is tried again."}
      </Notice>
      <Command>{`kaon result ${result.id}${namespaceFlag(namespace)}`}</Command>
    </>
  );
}

function Outcome({ fn, call }: { fn: KaonFunction; call: Call | undefined }): JSX.Element {
  if (!call) {
    return (
      <Empty icon="play" title="No call yet">
        {refusal("invoke") ??
          "A call from here needs no route. It is a real one, with real effects."}
      </Empty>
    );
  }
  if (call.error) return <Failed title="There is no reply" error={call.error} />;
  if (!call.reply && !call.result) {
    if (!call.isOver) return <Loading label="Calling" />;
    return <Empty title="Stopped">The function may still finish the call.</Empty>;
  }
  return (
    <>
      <Queued fn={fn} call={call} />
      {call.reply && <ReplyView reply={call.reply} elapsedMs={call.elapsedMs} />}
    </>
  );
}

export function CallTab({ fn }: { fn: KaonFunction }): JSX.Element {
  const form = formOf(fn);
  const call = useSignal<Call | undefined>(undefined);
  const fault = useSignal<FormFault | undefined>(undefined);
  const attempt = useRef<AbortController | undefined>(undefined);
  const stop = (): void => attempt.current?.abort();
  useEffect(() => stop, []);

  const isBusy = call.value?.isOver === false;
  const request = call.value?.reply && headerIn(call.value.reply, "kaon-request-id");

  // In one column, the reply would be out of sight.
  const columns = useRef<HTMLDivElement>(null);
  useEffect(() => {
    if (call.value) columns.current?.lastElementChild?.scrollIntoView({ block: "nearest" });
  }, [call.value?.isOver]);

  function send(): void {
    if (isBusy || refusal("invoke")) return;
    fault.value = undefined;
    attempt.current = new AbortController();
    run(fn, form.value, call, attempt.current.signal).catch((error: unknown) => {
      if (!(error instanceof FormFault)) throw error;
      fault.value = error;
    });
  }

  return (
    <>
      <div ref={columns} class="call-columns">
        <Card title="Request">
          <RequestForm
            fn={fn}
            form={form}
            fault={fault.value}
            isBusy={isBusy}
            onSend={send}
            onStop={stop}
          />
        </Card>
        <Card title="Reply">
          <Outcome fn={fn} call={call.value} />
        </Card>
      </div>
      {request && <CallLog key={request} fn={fn} request={request} />}
    </>
  );
}
