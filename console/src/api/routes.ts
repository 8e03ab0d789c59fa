// The addresses at which `http` triggers answer.

import type { KaonFunction, Trigger } from "./objects";
import { publicOrigin, server } from "./session";
import { triggers } from "./store";

function textAt({ spec }: Trigger, key: string): string | undefined {
  const value = spec.config?.[key];
  return typeof value === "string" ? value : undefined;
}

/** Only the path, if the server listens where no browser can reach it. */
export function routeUrl(trigger: Trigger): string {
  const path = textAt(trigger, "path") ?? textAt(trigger, "prefix") ?? "/";
  const ingress = trigger.status?.ingress?.origin;
  if (ingress) return ingress + path;

  const port = /^(?!unix:).*(:\d+)$/.exec(server.value?.listen ?? "")?.[1];
  if (!port) return path;
  const host = textAt(trigger, "host");
  return (host ? `${server.value?.scheme ?? "http"}://${host}${port}` : publicOrigin()) + path;
}

export function routesOf({ metadata }: KaonFunction): Trigger[] {
  return triggers.in(metadata.namespace).filter(({ spec }) => {
    const targets = spec.functions ?? Object.keys(spec.split ?? {});
    return spec.type === "http" && targets.some((target) => target.split("@")[0] === metadata.name);
  });
}
