// What the executor knows of one function now. Its histories are short, and oldest first.

import { pathIn } from "./client";

export interface Instance {
  id: string;
  revision: number;
  state: "starting" | "serving" | "draining";
  /** The kind of start that it had. */
  start: string;
  pod?: string;
  memoryBytes?: number;
}

export interface Frozen {
  revision: number;
  kind: "template" | "instance";
  pod?: string;
  memoryBytes: number;
}

export interface Decision {
  time: string;
  revision: number;
  from: number;
  to: number;
  reason: string;
}

export interface Start {
  time: string;
  kind: string;
  revision: number;
  /** It loaded a template to fork from. */
  template: boolean;
  totalUs: number;
  phases: { name: string; us: number }[];
}

export interface Failure {
  time: string;
  message: string;
}

export interface Activity {
  /** Calls that wait for an instance, and calls that have one. */
  waiting: number;
  active: number;
  /** A changed secret or config is not yet served. */
  replacing: boolean;
  problems: string[];
  notes: string[];
  instances: Instance[];
  frozen: Frozen[];
  decisions: Decision[];
  starts: Start[];
  failures: Failure[];
}

export function activityPath(namespace: string, name: string): string {
  return pathIn(namespace, "functions", name, "activity");
}
