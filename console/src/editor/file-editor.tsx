import { useSignal } from "@preact/signals";
import type { JSX } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";

import { functionState } from "../api/function-state";
import type { KaonFunction } from "../api/objects";
import { Badge, Button, Card, CodeBlock, confirm, Notice, Text, toast, toastError } from "../ui";
import { CodeEditor } from "./code-editor";
import type { Editor } from "./codemirror";
import { DeployStatus } from "./deploy-status";
import { draftOf, keepDraft } from "./drafts";
import { deployBundle, type Editable } from "./source";

const SHORTCUT = /Mac|iPhone|iPad/.test(navigator.userAgent) ? "⌘S" : "Ctrl S";

function mayReplace(present: KaonFunction): Promise<boolean> {
  return confirm({
    title: "Replace a newer change?",
    body: `The code has changed since you began to edit it, and is now that of revision ${present.status?.latestRevision}. Deploying puts your text in its place.`,
    action: "Deploy mine",
    danger: true,
  });
}

export async function discardDraft(uid: string): Promise<void> {
  const body = "They have not been deployed, and will be lost.";
  const question = { title: "Discard your changes?", body, action: "Discard", danger: true };
  if (await confirm(question)) keepDraft(uid, undefined);
}

function Overtaken({ theirs }: { theirs: string }): JSX.Element {
  return (
    <Notice tone="warn" title="Other code was deployed while you were editing">
      <details>
        <summary>Your text does not have that change. See the deployed code</summary>
        <CodeBlock label="Deployed code">{theirs}</CodeBlock>
      </details>
    </Notice>
  );
}

export function FileEditor({ fn, source }: { fn: KaonFunction; source: Editable }): JSX.Element {
  const { uid } = fn.metadata;
  const editor = useRef<Editor | undefined>(undefined);
  const isDeploying = useSignal(false);
  const draft = draftOf(uid);
  const base = draft?.base ?? source.base;
  const isChanged = draft !== undefined && !draft.isDeployed && draft.text !== source.text;
  // Just after a deploy of our own, it is the source that is behind.
  const isSourceBehind =
    source.base.digest !== base.digest && source.base.generation < base.generation;
  const isOvertaken = isChanged && source.base.digest !== base.digest && !isSourceBehind;
  const hasFailed = functionState(fn).tone === "bad";

  useLayoutEffect(() => {
    if (draft && !isChanged && !isSourceBehind && !isDeploying.value) keepDraft(uid, undefined);
  });

  async function deploy(): Promise<void> {
    const typed = draftOf(uid);
    if (isDeploying.value) return;
    if ((!typed || typed.isDeployed) && !hasFailed) return toast("Nothing has changed", "neutral");
    isDeploying.value = true;
    try {
      const written = await deployBundle(
        fn,
        source.pack(typed?.text ?? source.text),
        base.digest,
        mayReplace,
      );
      const since = draftOf(uid);
      if (!written || !since) return;
      const { spec, metadata } = written;
      keepDraft(uid, {
        text: since.text,
        isDeployed: since.text === typed?.text,
        base: { digest: spec.source.digest ?? "", generation: metadata.generation },
      });
    } catch (error) {
      toastError(error);
    } finally {
      isDeploying.value = false;
    }
  }

  return (
    <>
      {isOvertaken && !isDeploying.value && <Overtaken theirs={source.text} />}
      <Card flush class="fill">
        <header class="row editor-bar">
          <span class="mono truncate">
            <Text>{source.name}</Text>
          </span>
          {isChanged && <Badge tone="warn">Not deployed</Badge>}
          <span class="grow" />
          {isChanged && (
            <Button
              variant="ghost"
              icon="undo"
              label="Discard changes"
              onClick={() => discardDraft(uid)}
            />
          )}
          <kbd class="wide-only">{SHORTCUT}</kbd>
          <Button
            variant="primary"
            busy={isDeploying.value}
            disabled={!isChanged && !hasFailed && "Nothing has changed"}
            onClick={() => void deploy()}
          >
            Deploy
          </Button>
        </header>
        <CodeEditor
          file={source.name}
          text={draft?.text ?? source.text}
          handle={editor}
          onChange={(text) => keepDraft(uid, { text, base: draftOf(uid)?.base ?? source.base })}
          onSave={() => void deploy()}
        />
        <DeployStatus
          fn={fn}
          file={source.name}
          onLine={(line) => editor.current?.goToLine(line)}
        />
      </Card>
    </>
  );
}
