// The fields of a trigger's form. Those of its source come from its type alone; the others are
// described in the same terms, so that one piece of code shows and reads them all.

import type { ConfigKey, TriggerType } from "../../api/objects";
import type { Guarantees } from "../guarantees";

export interface FormField extends ConfigKey {
  /** Of its value in the trigger. The name is only its label. */
  path: string[];
  /** The headings of a list or a map that is edited as rows. */
  columns?: string[];
  /** For a map whose values are numbers. */
  holdsIntegers?: boolean;
  suggestions?: string[];
}

export type Way = "functions" | "selector" | "split";

/** Up to this many keys are all in sight. */
const FEW_KEYS = 6;

export function idOf(field: FormField): string {
  return field.path.join(".");
}

export function configFields(type: TriggerType): FormField[] {
  return (type.spec.config ?? []).map((key) => ({
    ...key,
    path: ["spec", "config", key.name],
    columns: key.type === "map" ? ["Name", "Value"] : undefined,
  }));
}

/** What the type's example gives for a key. */
export function exampleOf(type: TriggerType, name: string): string | undefined {
  const words = type.spec.example?.match(/(?:'[^']*'|[^\s'])+/g) ?? [];
  const pairs = words.map((word) => word.replaceAll("'", ""));
  return pairs.find((pair) => pair.startsWith(`${name}=`))?.slice(name.length + 1);
}

/** Whether most triggers of the type would set it. */
export function isCommon(type: TriggerType, field: FormField): boolean {
  const count = type.spec.config?.length ?? 0;
  return count <= FEW_KEYS || field.required === true || exampleOf(type, field.name) !== undefined;
}

export function targetField(way: Way, suggestions: string[]): FormField {
  const path = ["spec", way];
  if (way === "selector") {
    const help = "Each function of the namespace that has all these labels gets every event";
    return { name: "Labels", path, type: "map", columns: ["Label", "Value"], help };
  }
  if (way === "split") {
    const help = "Each event goes to one of them, by weight. NAME@3 is revision 3";
    const columns = ["Function", "Weight"];
    return { name: "Shares", path, type: "map", holdsIntegers: true, columns, help, suggestions };
  }
  const help = "NAME, or NAME@3 for revision 3. It need not exist yet";
  return { name: "Functions", path, type: "list", columns: ["Function"], help, suggestions };
}

export function secretField(type: TriggerType, suggestions: string[]): FormField[] {
  if (!type.spec.secretKeys?.length) return [];
  return [
    {
      name: "Secret",
      path: ["spec", "secret"],
      help: "The secret with its credentials",
      suggestions,
    },
  ];
}

export function deliveryFields(type: TriggerType, { allowed, reason }: Guarantees): FormField[] {
  if (!allowed.length) return [];
  const topic = type.spec.ownTopics ? "A topic of the broker" : "A built-in topic";
  const field = (at: string, key: ConfigKey): FormField => ({
    ...key,
    path: ["spec", "delivery", ...at.split(".")],
  });
  return [
    field("guarantee", {
      name: "Guarantee",
      choices: allowed,
      default: allowed[0],
      help: reason ?? "Whether a crash may repeat a call or lose one",
    }),
    field("retries", {
      name: "Retries",
      type: "integer",
      default: 3,
      help: "Attempts after the first",
    }),
    field("backoff", {
      name: "First pause",
      type: "duration",
      default: "1s",
      help: "Before a retry. It doubles each time",
    }),
    field("maxBackoff", {
      name: "Longest pause",
      type: "duration",
      default: "5m",
      help: "Where the doubling stops",
    }),
    field("batch.size", { name: "Batch size", type: "integer", help: "Events in one call" }),
    field("batch.wait", {
      name: "Batch wait",
      type: "duration",
      default: "100ms",
      help: "How long a batch may take to fill",
    }),
    field("replyTopic", { name: "Reply topic", help: `${topic} for what the function returns` }),
    field("deadLetterTopic", {
      name: "Dead-letter topic",
      help: `${topic}, or else the server keeps them`,
    }),
    field("concurrency", {
      name: "Concurrency",
      type: "integer",
      default: 64,
      help: "Calls at once, for each function",
    }),
  ];
}

/** The field that the API's dotted path names, or names an item of. */
export function fieldAt(fields: FormField[], path: string | undefined): FormField | undefined {
  const holders = fields.filter((field) => `${path}.`.startsWith(`${idOf(field)}.`));
  return holders.sort((a, b) => idOf(b).length - idOf(a).length)[0];
}
