// Makes or edits a secret or a config.

import type { JSX } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";

import { ApiError, asApiError, pathIn, request } from "../api/client";
import { functionState } from "../api/function-state";
import { identity } from "../api/session";
import { Button, confirm, Dialog, Field, Notice, plural, Text, toast, toastError } from "../ui";
import { blankPair, faultOf, pairsOf, patchOf, valuesOf, written, type Pair } from "./draft";
import type { Entry } from "./entries";

interface PairProps {
  pair: Pair;
  position: number;
  onChange: (pair: Pair | undefined) => void;
}

function PairFields({ pair, position, onChange }: PairProps): JSX.Element {
  const called = pair.stored ? pair.key : `key ${position}`;
  return (
    <div class="secrets-pair">
      <input
        class="mono"
        aria-label={`Key ${position}`}
        placeholder="Key"
        autocomplete="off"
        autocapitalize="off"
        spellcheck={false}
        disabled={pair.stored}
        value={pair.key}
        onInput={(event) => onChange({ ...pair, key: event.currentTarget.value.trim() })}
      />
      <textarea
        class="mono"
        aria-label={`Value of ${called}`}
        placeholder={pair.hidden ? "(unchanged)" : "Value"}
        rows={Math.min(8, pair.value.split("\n").length)}
        autocomplete="off"
        autocapitalize="off"
        spellcheck={false}
        value={pair.value}
        onInput={(event) => onChange({ ...pair, value: event.currentTarget.value, edited: true })}
      />
      <Button
        variant="ghost"
        icon="close"
        label={`Remove ${called}`}
        onClick={() => onChange(undefined)}
      />
    </div>
  );
}

function Pairs({
  pairs,
  onChange,
}: {
  pairs: Pair[];
  onChange: (pairs: Pair[]) => void;
}): JSX.Element {
  const replace = (old: Pair, next: Pair | undefined): void =>
    onChange(pairs.flatMap((pair) => (pair === old ? (next ?? []) : pair)));
  const group = useRef<HTMLDivElement>(null);
  const count = useRef(pairs.length);

  // The keyboard goes to a row that is added, and is not lost with one that is removed.
  useLayoutEffect(() => {
    const selector = pairs.length > count.current ? "input" : "button";
    if (pairs.length !== count.current)
      [...(group.current?.querySelectorAll(selector) ?? [])].at(-1)?.focus();
    count.current = pairs.length;
  }, [pairs.length]);

  return (
    <div ref={group} class="secrets-pairs" role="group" aria-label="Keys and values">
      {pairs.map((pair, index) => (
        <PairFields
          key={pair.id}
          pair={pair}
          position={index + 1}
          onChange={(next) => replace(pair, next)}
        />
      ))}
      <div>
        <Button small icon="plus" onClick={() => onChange([...pairs, blankPair()])}>
          Add a key
        </Button>
      </div>
    </div>
  );
}

async function store(
  { kind, namespace, name, object }: Entry,
  before: Pair[],
  after: Pair[],
): Promise<void> {
  const fault = faultOf(after);
  if (fault) throw new ApiError(422, fault);
  if (object) {
    await request("PATCH", pathIn(namespace, `${kind}s`, name), { spec: patchOf(before, after) });
  } else {
    await request("POST", pathIn(namespace, `${kind}s`), {
      metadata: { name },
      spec: { data: valuesOf(written(after)) },
    });
  }
}

/** A release that has failed stays failed until its function is written again. */
async function offerRetry({ namespace, name, users }: Entry): Promise<void> {
  const failed = users
    .filter((user) => user.kind === "Function" && functionState(user).tone === "bad")
    .map((user) => user.metadata.name);
  if (failed.length === 0) return;

  const title = `Deploy ${failed.length === 1 ? failed[0] : plural(failed.length, "function")} again?`;
  const body = `The last release failed, and may work now that ${name} exists.`;
  if (!(await confirm({ title, body, action: "Deploy again" }))) return;
  for (const fn of failed) await request("PATCH", pathIn(namespace, "functions", fn), {});
}

export function DataDialog({ entry, onClose }: { entry: Entry; onClose: () => void }): JSX.Element {
  const { kind, object } = entry;
  const [name, setName] = useState(entry.name);
  const [namespace, setNamespace] = useState(entry.namespace);
  const [original] = useState(() => pairsOf(object));
  const [pairs, setPairs] = useState(original);
  const [busy, setBusy] = useState(false);
  const [error, setError] = useState<ApiError>();
  const nameIsAtFault = !object && (error?.field === "metadata.name" || error?.status === 409);

  async function save(): Promise<void> {
    setBusy(true);
    try {
      await store({ ...entry, namespace, name }, original, pairs);
      toast(`Saved ${kind} ${name}`);
      onClose();
      if (!object && name === entry.name) offerRetry(entry).catch(toastError);
    } catch (thrown) {
      setError(asApiError(thrown));
      setBusy(false);
    }
  }

  const footer = (
    <>
      <Button onClick={onClose}>Cancel</Button>
      <Button type="submit" variant="primary" needs="deploy" busy={busy}>
        Save
      </Button>
    </>
  );
  return (
    <Dialog
      wide
      title={object ? `Edit ${kind} ${name}` : `New ${kind}`}
      footer={footer}
      onClose={onClose}
      onSubmit={save}
    >
      {!object && (
        <div class="secrets-names">
          <Field label="Name" error={nameIsAtFault ? error?.message : undefined}>
            <input
              required
              autocapitalize="off"
              spellcheck={false}
              value={name}
              onInput={(event) => setName(event.currentTarget.value.trim())}
            />
          </Field>
          <Field label="Namespace">
            <input
              required
              autocapitalize="off"
              spellcheck={false}
              disabled={identity.value?.namespace !== undefined}
              value={namespace}
              onInput={(event) => setNamespace(event.currentTarget.value.trim())}
            />
          </Field>
        </div>
      )}
      <p class="muted">
        {kind === "secret"
          ? "Values are encrypted, and cannot be read back."
          : "Anyone who can view the namespace can read these values."}{" "}
        A function finds each in{" "}
        <code>
          <Text>{`/${kind}s/${namespace}/${name || "NAME"}/KEY`}</Text>
        </code>
        .
      </p>
      <Pairs pairs={pairs} onChange={setPairs} />
      {error && !nameIsAtFault && (
        <Notice tone="bad">
          <Text>{error.message}</Text>
        </Notice>
      )}
    </Dialog>
  );
}
