import type { JSX } from "preact";

import type { KaonFunction } from "../api/objects";
import { refusal } from "../api/session";
import {
  Button,
  Card,
  CodeBlock,
  Empty,
  Failed,
  formatBytes,
  Loading,
  namespaceFlag,
  Text,
} from "../ui";
import { LARGEST_FILE } from "./bundle";
import { draftOf } from "./drafts";
import { discardDraft, FileEditor } from "./file-editor";
import { useSource, type Editable, type Source } from "./source";

const MOST_NAMES = 6;

function whyNotEditable(source: Exclude<Source, Editable>): [title: string, reason: string] {
  if (source.kind === "binary")
    return [
      "Its file is not text",
      `${source.name} is not UTF-8 text, and editing would damage it.`,
    ];
  if (source.kind === "large") {
    return [
      "Its file is too large to edit",
      `${source.name} is over ${formatBytes(LARGEST_FILE)}.`,
    ];
  }
  const hasMore = !source.isWhole || source.names.length > MOST_NAMES;
  const names = source.names.slice(0, MOST_NAMES).join(", ") + (hasMore ? " and more" : "");
  return [
    "This function has several files",
    `The editor is for functions of one file. This one has ${names}.`,
  ];
}

interface ElsewhereProps {
  fn: KaonFunction;
  title: string;
  reason: string;
  /** What `kaon deploy` takes for such a function. */
  operand: string;
}

function Elsewhere({ fn, title, reason, operand }: ElsewhereProps): JSX.Element {
  const { namespace, name, uid } = fn.metadata;
  const draft = draftOf(uid);
  return (
    <>
      <Card>
        <Empty
          icon="code"
          title={title}
          command={`kaon deploy ${operand} --name ${name}${namespaceFlag(namespace)}`}
        >
          <Text>{reason}</Text> Change it on your machine, and deploy it from there.
        </Empty>
      </Card>
      {draft && (
        <Card
          title="What you had typed"
          actions={
            <Button small onClick={() => discardDraft(uid)}>
              Discard
            </Button>
          }
        >
          <CodeBlock>{draft.text}</CodeBlock>
        </Card>
      )}
    </>
  );
}

function Code({ fn }: { fn: KaonFunction }): JSX.Element {
  const { source, error, retry } = useSource(fn);
  if (error) return <Failed title="The code could not be loaded" error={error} retry={retry} />;
  if (!source) return <Loading />;
  if (source.kind === "editable") return <FileEditor fn={fn} source={source} />;
  const [title, reason] = whyNotEditable(source);
  return <Elsewhere fn={fn} title={title} reason={reason} operand="PATH" />;
}

export function CodeTab({ fn }: { fn: KaonFunction }): JSX.Element {
  const { image } = fn.spec.source;
  const refused = refusal("deploy");
  if (image) {
    return (
      <Elsewhere
        fn={fn}
        title="This function is an image"
        reason={`It runs ${image}.`}
        operand="--image IMAGE"
      />
    );
  }
  if (!refused) return <Code fn={fn} />;
  return (
    <Card>
      <Empty icon="lock" title="You may not read its code">
        {refused}
      </Empty>
    </Card>
  );
}
