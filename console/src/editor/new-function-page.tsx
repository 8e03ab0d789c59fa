import { useSignal } from "@preact/signals";
import type { JSX } from "preact";

import { asApiError, type ApiError } from "../api/client";
import type { Runtime } from "../api/objects";
import { identity, publicOrigin, refusal } from "../api/session";
import { functions, runtimeFor, runtimes } from "../api/store";
import { href, namespace as pickedNamespace, navigate } from "../app/router";
import { Button, Card, Field, Notice, Page, Text } from "../ui";
import { CodeEditor } from "./code-editor";
import { create, type Plan } from "./create";
import { draftOf, keepDraft } from "./drafts";
import { starterFor } from "./starters";
import "./new-function-page.css";

const AS_TYPED = { spellcheck: false, autocapitalize: "off", autocomplete: "off" } as const;

/** What has been typed. The rest follows from it. */
type Typed = Partial<Omit<Plan, "code">>;

/** Those that can run a lone file. */
function runtimeNames(namespace: string): string[] {
  const isOffered = ({ metadata, spec }: Runtime): boolean =>
    [namespace, "default"].includes(metadata.namespace) && spec.extensions !== undefined;
  return [...new Set(runtimes.all.value.filter(isOffered).map(({ metadata }) => metadata.name))];
}

function planOf(typed: Typed): Omit<Plan, "code"> {
  const { name = "", namespace = pickedNamespace.value || "default" } = typed;
  const offered = runtimeNames(namespace);
  const runtime = [typed.runtime, "python"].find((each) => each && offered.includes(each));
  return {
    name,
    namespace,
    runtime: runtime ?? offered[0] ?? "",
    route: typed.route ?? (name && `/${name}`),
  };
}

export function NewFunctionPage(): JSX.Element {
  const typed = useSignal<Typed>({});
  const error = useSignal<ApiError | undefined>(undefined);
  const isBusy = useSignal(false);
  const plan = planOf(typed.value);
  const extension = runtimeFor(plan.namespace, plan.runtime)?.spec.extensions?.[0] ?? "";
  const draftKey = `new${extension}`;
  const starter = starterFor(extension);
  const code = (): string => draftOf(draftKey)?.text ?? starter;
  const refused = refusal("deploy");

  async function submit(event?: Event): Promise<void> {
    event?.preventDefault();
    if (isBusy.value || refused) return;
    isBusy.value = true;
    try {
      const made = await create({ ...planOf(typed.value), code: code() });
      const { namespace, name } = made.metadata;
      // Its page would open before the watch has brought it.
      if (!functions.get(namespace, name)) functions.put(made);
      keepDraft(draftKey, undefined);
      navigate(href.function(namespace, name, "code"));
    } catch (thrown) {
      error.value = asApiError(thrown);
      isBusy.value = false;
    }
  }

  const errorAt = (field: keyof Typed) =>
    error.value?.field === field ? error.value.message : undefined;
  const bind = (field: keyof Typed) => ({
    value: plan[field],
    onInput: ({ currentTarget }: { currentTarget: { value: string } }) => {
      typed.value = { ...typed.value, [field]: currentTarget.value };
      error.value = undefined;
    },
  });
  const routeHelp = plan.route
    ? `Anyone may call ${publicOrigin()}${plan.route}`
    : "Without one, only tokens and triggers can call it.";

  return (
    <Page title="New function" parent={{ label: "Functions", href: href.overview() }}>
      {refused && <Notice title="You may not make functions">{refused}</Notice>}
      <form class="fill new-function" onSubmit={(event) => void submit(event)}>
        <div class="new-function-fields">
          <Field label="Name" error={errorAt("name")}>
            <input {...AS_TYPED} {...bind("name")} placeholder="hello" autofocus />
          </Field>
          <Field label="Namespace" error={errorAt("namespace")}>
            <input
              {...AS_TYPED}
              {...bind("namespace")}
              disabled={Boolean(identity.value?.namespace)}
            />
          </Field>
          <Field label="Runtime">
            <select {...bind("runtime")}>
              {runtimeNames(plan.namespace).map((name) => (
                <option key={name}>{name}</option>
              ))}
            </select>
          </Field>
          <Field label="Route" optional help={routeHelp} error={errorAt("route")}>
            <input {...AS_TYPED} {...bind("route")} placeholder="/hello" />
          </Field>
        </div>
        {error.value && !error.value.field && (
          <Notice tone="bad" title="The function was not made">
            <Text>{error.value.message}</Text>
          </Notice>
        )}
        <Card flush>
          <CodeEditor
            key={extension}
            file={`main${extension}`}
            text={code()}
            onChange={(text) => keepDraft(draftKey, text === starter ? undefined : { text })}
            onSave={() => void submit()}
          />
          <footer class="row editor-bar">
            <span class="grow faint">
              For several files or dependencies, start with <code>kaon init {plan.runtime}</code>
            </span>
            <Button type="submit" variant="primary" needs="deploy" busy={isBusy.value}>
              Create and deploy
            </Button>
          </footer>
        </Card>
      </form>
    </Page>
  );
}
