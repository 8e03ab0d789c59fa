// Where a trigger's events come from and where its results go, worked out from its type.
import type { ConfigKey, Trigger, TriggerType } from "../api/objects";

export interface Source {
  /** Triggers with the same id read the same events. */
  id: string;
  kind: "route" | "schedule" | "topic" | "broker" | "other";
  title: string;
  detail: string;
  /** The ids of the single topics that it reads. */
  topics: string[];
}

export interface Outlet {
  kind: "replies" | "dead letters";
  topic: Source;
}

/** Optional keys that tell apart two places at one broker's address. */
const PARTITIONING_KEYS = ["vhost", "database"];

export function isRoute(trigger: Trigger): boolean {
  return trigger.spec.type === "http";
}

export function valueText(value: unknown): string {
  if (Array.isArray(value)) return value.join(", ");
  if (value === undefined || value === null) return "";
  if (typeof value === "string") return value;
  if (typeof value !== "object") return JSON.stringify(value);
  return Object.entries(value)
    .map(([key, item]) => `${key}=${valueText(item)}`)
    .join(", ");
}

function keysOf(type: TriggerType | undefined): ConfigKey[] {
  return type?.spec.config ?? [];
}

export function givenValue(trigger: Trigger, name: string): unknown {
  const config = trigger.spec.config ?? {};
  return Object.hasOwn(config, name) ? config[name] : undefined;
}

function textOf(trigger: Trigger, key: ConfigKey | undefined): string {
  return key ? valueText(givenValue(trigger, key.name) ?? key.default) : "";
}

function isBrokerInput(key: ConfigKey): boolean {
  return key.type !== "topic" && (key.receives ?? key.name === "topic");
}

function builtInTopics(trigger: Trigger, names: string[]): Source {
  const topics = names.map((name) => `${trigger.metadata.namespace}/${name}`);
  return { id: topics.join(), kind: "topic", title: names.join(", "), detail: "topic", topics };
}

function brokerTopics(trigger: Trigger, type: TriggerType, names: string[]): Source {
  const keys = keysOf(type).filter((key) => !isBrokerInput(key));
  const address = keys.filter((key) => key.required).map((key) => textOf(trigger, key));
  const partition = keys
    .filter((key) => PARTITIONING_KEYS.includes(key.name))
    .map((key) => textOf(trigger, key));
  const topics = names.map((name) => JSON.stringify([trigger.spec.type, address, partition, name]));
  const detail = [trigger.spec.type, ...address].join(" · ");
  return { id: topics.join(), kind: "broker", title: names.join(", "), detail, topics };
}

function describeRoute(trigger: Trigger): Pick<Source, "title" | "detail"> {
  const { path, prefix, host, methods, auth } = trigger.spec.config ?? {};
  const start = valueText(typeof prefix === "string" ? prefix : path);
  const paths = prefix ? `${start.replace(/\/$/, "")}/*` : start;
  const detail = ["http", valueText(methods), valueText(auth)].filter(Boolean).join(" · ");
  return { title: valueText(host) + paths, detail };
}

function namesIn(trigger: Trigger, keys: ConfigKey[]): string[] {
  return keys.flatMap((key) => givenValue(trigger, key.name) ?? key.default ?? []).map(valueText);
}

export function sourceOf(trigger: Trigger, type: TriggerType | undefined): Source {
  const own = { id: trigger.metadata.uid, topics: [] };
  if (isRoute(trigger)) return { ...own, kind: "route", ...describeRoute(trigger) };

  const keys = keysOf(type);
  const ofType = (wanted: string) => keys.filter((key) => key.type === wanted);
  const subscribed = namesIn(trigger, ofType("topic"));
  if (subscribed.length) return builtInTopics(trigger, subscribed);

  const received = namesIn(trigger, keys.filter(isBrokerInput));
  if (type?.spec.ownTopics && received.length) return brokerTopics(trigger, type, received);

  const schedule = textOf(trigger, ofType("schedule")[0]);
  if (schedule) {
    const zone = /^(CRON_)?TZ=/.test(schedule) ? "" : textOf(trigger, ofType("timezone")[0]);
    const detail = ["schedule", zone].filter(Boolean).join(" · ");
    return { ...own, kind: "schedule", title: schedule, detail };
  }

  const required = keys.filter((key) => key.required).map((key) => textOf(trigger, key));
  const title = required.join(" ") || trigger.spec.type;
  return { ...own, kind: "other", title, detail: trigger.spec.type };
}

export function outletsOf(trigger: Trigger, type: TriggerType | undefined): Outlet[] {
  const topicOf = (name: string) =>
    type?.spec.ownTopics ? brokerTopics(trigger, type, [name]) : builtInTopics(trigger, [name]);
  const { replyTopic, deadLetterTopic } = trigger.spec.delivery ?? {};
  const outlets: Outlet[] = [];
  if (replyTopic) outlets.push({ kind: "replies", topic: topicOf(replyTopic) });
  if (deadLetterTopic) outlets.push({ kind: "dead letters", topic: topicOf(deadLetterTopic) });
  return outlets;
}
