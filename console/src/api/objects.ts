// The API's objects, as api/openapi.yaml describes them.

export type TextMap = Record<string, string>;

export interface Metadata {
  name: string;
  namespace: string;
  labels?: TextMap;
  annotations?: TextMap;
  uid: string;
  resourceVersion: string;
  generation: number;
  creationTimestamp: string;
}

export interface Source {
  digest?: string;
  /** Only ever written: it comes back as a digest. */
  inline?: string;
  image?: string;
  port?: number;
  command?: string[];
  args?: string[];
}

/** The fields whose change makes a new revision. */
export interface CodeSpec {
  runtime: string;
  source: Source;
  handler?: string;
  style?: string;
  env?: TextMap;
  secrets?: string[];
  configs?: string[];
  links?: TextMap;
  timeout?: string;
  loadTimeout?: string;
  memory?: string;
  cpu?: number | string;
  processes?: number;
  network?: "host" | "private" | "none";
  fork?: boolean;
  build?: {
    skip?: boolean;
    env?: TextMap;
    secrets?: string[];
    timeout?: string;
    memory?: string;
    cacheKey?: string;
  };
}

export interface Scale {
  min?: number;
  max?: number;
  concurrency?: number;
  idle?: string;
  queue?: number;
  metric?: "concurrency" | "rps" | "backlog" | "latency";
  target?: number | string;
}

export interface CanaryRules {
  steps?: number[];
  interval?: string;
  minCalls?: number;
  maxErrors?: number | string;
  maxSlowdown?: number | string;
  maxLatency?: string;
  deadline?: string;
}

export interface CanaryStatus {
  revision: number;
  phase: "Pending" | "Running" | "Promoted" | "RolledBack";
  weight: number;
  reason: string;
  message: string;
  startedAt?: string;
  finishedAt?: string;
}

export interface Condition {
  type: string;
  status: "True" | "False";
  reason?: string;
  message?: string;
  lastTransitionTime?: string;
}

export interface KaonFunction {
  kind: "Function";
  metadata: Metadata;
  spec: CodeSpec & { queueTimeout?: string; scale?: Scale; canary?: CanaryRules };
  status?: {
    latestRevision?: number;
    readyRevision?: number;
    observedGeneration?: number;
    conditions?: Condition[];
    canary?: CanaryStatus;
  };
}

export interface Build {
  phase: "Queued" | "Running" | "Succeeded" | "Failed" | "Cancelled";
  steps: string[];
  message?: string;
  attempt?: number;
  startedAt?: string;
  finishedAt?: string;
  from?: number;
  digest?: string;
}

export interface Revision {
  kind: "Revision";
  metadata: Metadata;
  spec: CodeSpec & { function: string; functionUid: string; number: number };
  status: {
    build?: Build;
    restores?: number;
    servedAt?: string;
    loadFailure?: { message?: string | undefined; time?: string | undefined };
    canary?: CanaryStatus;
  };
}

export type Guarantee = "at-least-once" | "at-most-once";

export interface Delivery {
  guarantee?: Guarantee;
  retries?: number;
  backoff?: string;
  maxBackoff?: string;
  concurrency?: number;
  batch?: { size?: number; wait?: string };
  replyTopic?: string;
  deadLetterTopic?: string;
  deadLetterFormat?: { body: string; headers?: TextMap };
  request?: { method?: string; path?: string; headers?: TextMap; objectHeaders?: TextMap };
  successStatuses?: number[];
}

export interface Trigger {
  kind: "Trigger";
  metadata: Metadata;
  spec: {
    type: string;
    config?: Record<string, unknown>;
    functions?: string[];
    selector?: TextMap;
    split?: Record<string, number>;
    secret?: string;
    paused?: boolean;
    delivery?: Delivery;
  };
  status?: {
    since?: string;
    observedGeneration?: number;
    connection?: {
      state?: "connected" | "connecting" | "disconnected" | "paused";
      message?: string;
    };
    nextRuns?: string[];
    ingress?: { name?: string; address?: string; origin?: string; error?: string };
    lag?: number;
    functions?: Record<string, { lag?: number; waiting?: string }>;
    lastError?: { time?: string; function?: string; message?: string };
  };
}

export interface ConfigKey {
  name: string;
  type?:
    | "text"
    | "multiline"
    | "integer"
    | "boolean"
    | "duration"
    | "list"
    | "map"
    | "schedule"
    | "timezone"
    | "topic";
  required?: boolean;
  default?: unknown;
  choices?: string[];
  min?: number | string;
  max?: number | string;
  pattern?: string;
  patternHelp?: string;
  receives?: boolean;
  help?: string;
}

export interface ConfigRule {
  when?: TextMap;
  guarantees?: Guarantee[];
  requires?: string[];
  refuse?: boolean;
  reason: string;
}

export interface TriggerType {
  kind: "TriggerType";
  metadata: Metadata;
  spec: {
    summary?: string;
    example?: string;
    config?: ConfigKey[];
    secretKeys?: { name: string; help?: string }[];
    guarantees?: Guarantee[];
    ownTopics?: boolean;
    rules?: ConfigRule[];
  };
  status?: { installed?: boolean };
}

export interface Runtime {
  kind: "Runtime";
  metadata: Metadata;
  spec: {
    images?: boolean;
    extensions?: string[];
    markers?: string[];
    handler?: string;
    styles?: string[];
    concurrency?: number;
    pool?: { min?: number; max?: number };
    run?: { command: string[]; package?: string; forks?: boolean; image?: string };
    build?: { compile?: unknown; dependencies?: unknown };
  };
}

export interface Secret {
  kind: "Secret";
  metadata: Metadata;
  status?: { keys?: string[] };
}

export interface Config {
  kind: "Config";
  metadata: Metadata;
  spec?: { data?: TextMap; binaryData?: TextMap };
}

export type KaonObject =
  KaonFunction | Revision | Trigger | TriggerType | Runtime | Secret | Config;

export interface List<T> {
  items: T[];
  metadata: { resourceVersion: string; continue?: string };
}

/** GET /v1/server */
export interface ServerInfo {
  version: string;
  listen: string;
  scheme?: "http" | "https";
  cluster?: true;
  limits: { maxBody?: number; maxBundle?: number; maxBundleFiles?: number };
}

export interface Pool {
  runtime: string;
  network?: string;
  links?: TextMap;
  ready: number;
  target: number;
}

/** GET /v1/node */
export interface NodeInfo {
  isolation?: "namespaces" | "none" | "pods";
  cgroups?: string;
  problems?: string[];
  notices?: string[];
  memory?: { budgetBytes?: number; usedBytes?: number };
  pools?: Pool[];
  /** By uid, and only those with something to show. */
  functions?: Record<
    string,
    { instances?: number; frozen?: number; waiting?: number; active?: number; problem?: string }
  >;
}
