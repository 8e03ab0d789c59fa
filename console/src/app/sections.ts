import type { IconName } from "../ui";
import { href } from "./router";

export interface Section {
  label: string;
  icon: IconName;
  href: () => string;
  /** The first segments of the addresses that belong to it. */
  paths: string[];
}

export const SECTIONS: Section[] = [
  { label: "Functions", icon: "function", href: href.overview, paths: ["", "functions", "new"] },
  { label: "Triggers", icon: "bolt", href: href.triggers, paths: ["triggers"] },
  { label: "Dead letters", icon: "inbox", href: href.deadLetters, paths: ["dead-letters"] },
  { label: "Secrets", icon: "key", href: href.secrets, paths: ["secrets"] },
  { label: "Runtimes", icon: "layers", href: href.runtimes, paths: ["runtimes"] },
];
