// The state of a trigger's form: which fields it has, what is in them, and the request to send.

import { useState } from "preact/hooks";

import type { Trigger, TriggerType } from "../../api/objects";
import { identity } from "../../api/session";
import { functions, namespaces, secrets } from "../../api/store";
import { guaranteesOf } from "../guarantees";
import { changesOf, inputOf, putAt, valueAt, valueOf, type Edits, type Input } from "./draft";
import {
  configFields,
  deliveryFields,
  idOf,
  secretField,
  targetField,
  type FormField,
  type Way,
} from "./fields";

export interface Draft {
  namespace: string;
  way: Way;
  setWay: (way: Way) => void;
  fields: Record<"identity" | "config" | "secret" | "target" | "delivery" | "paused", FormField[]>;
  read: (field: FormField) => Input;
  write: (field: FormField, input: Input) => void;
  /** A merge patch of the stored trigger, or else the new trigger. */
  body: () => Record<string, unknown>;
}

export interface Start {
  namespace: string;
  /** The one to edit. */
  trigger?: Trigger;
  /** The function that a new one calls. */
  target?: string;
}

const NAME: FormField = { name: "Name", path: ["metadata", "name"], required: true };
const NAMESPACE: FormField = { name: "Namespace", path: ["metadata", "namespace"] };
const PAUSED: FormField = { name: "Start paused", path: ["spec", "paused"], type: "boolean" };

function wayOf(trigger: Trigger | undefined): Way {
  if (trigger?.spec.selector) return "selector";
  return trigger?.spec.split ? "split" : "functions";
}

function namesOf(objects: { metadata: { name: string } }[]): string[] {
  return objects.map((object) => object.metadata.name);
}

/** Each type has its own config, so that the user can look at another and come back. */
function useEdits(type: string, target: string | undefined) {
  const [shared, setShared] = useState<Edits>(
    new Map(target ? [["spec.functions", [[target]]]] : []),
  );
  const [byType, setByType] = useState<ReadonlyMap<string, Edits>>(new Map());

  function write(field: FormField, input: Input): void {
    if (field.path[1] !== "config") setShared((old) => new Map(old).set(idOf(field), input));
    else setByType((old) => new Map(old).set(type, new Map(old.get(type)).set(idOf(field), input)));
  }
  return { edits: new Map([...shared, ...(byType.get(type) ?? [])]), write };
}

export function useDraft(type: TriggerType, start: Start): Draft {
  const { trigger } = start;
  const { edits, write } = useEdits(type.metadata.name, start.target);
  const [chosenWay, setWay] = useState(wayOf(trigger));
  const read = (field: FormField): Input =>
    edits.get(idOf(field)) ?? inputOf(field, valueAt(trigger, field.path));

  const namespace = String(read(NAMESPACE)).trim() || start.namespace;
  const config = configFields(type);
  const values = Object.fromEntries(
    config.map((field) => [field.name, valueOf(field, read(field))]),
  );
  const guarantees = guaranteesOf(type, values);
  const way = chosenWay === "selector" && !guarantees.allowed.length ? "functions" : chosenWay;

  const choosesNamespace = !identity.value?.namespace && !start.target;
  const place = { ...NAMESPACE, default: start.namespace, suggestions: namespaces.value };
  const fields = {
    identity: trigger ? [] : [NAME, ...(choosesNamespace ? [place] : [])],
    config,
    secret: secretField(type, namesOf(secrets.in(namespace))),
    target: [targetField(way, namesOf(functions.in(namespace)))],
    delivery: deliveryFields(type, guarantees),
    paused: trigger ? [] : [PAUSED],
  };

  function body(): Record<string, unknown> {
    const changes = changesOf(Object.values(fields).flat(), edits, trigger);
    if (!trigger) putAt(changes, ["spec", "type"], type.metadata.name);
    if (trigger) putAt(changes, ["metadata", "uid"], trigger.metadata.uid);
    if (trigger && way !== wayOf(trigger)) putAt(changes, ["spec", wayOf(trigger)], null);
    return changes;
  }

  return { namespace, way, setWay, fields, read, write, body };
}
