// Which guarantees a type can give with some config, by its rules.

import type { ConfigRule, Guarantee, TriggerType } from "../api/objects";
import { valueText } from "./sources";

export interface Guarantees {
  /** The first is the default. None for a type whose caller waits for the answer. */
  allowed: Guarantee[];
  /** Why they are fewer than the type's. */
  reason?: string;
}

export function guaranteesOf(
  type: TriggerType | undefined,
  config: Record<string, unknown>,
): Guarantees {
  const { config: keys = [], rules = [], guarantees = [] } = type?.spec ?? {};
  const values = new Map(keys.map((key) => [key.name, key.default]));
  for (const [name, value] of Object.entries(config)) values.set(name, value ?? values.get(name));

  const applies = ({ when = {} }: ConfigRule): boolean =>
    Object.entries(when).every(([name, wanted]) => {
      const value = values.get(name);
      return value !== undefined && (wanted === "*" || valueText(wanted) === valueText(value));
    });
  const rule = rules.find((each) => each.guarantees && applies(each));
  return { allowed: rule?.guarantees ?? guarantees, reason: rule?.reason };
}
