// Fetches a function's code, and deploys other text in its place.

import { useEffect, useState } from "preact/hooks";

import { readBytes } from "../api/bytes";
import { ApiError, asApiError, checkedFetch, get, pathIn, request } from "../api/client";
import type { KaonFunction } from "../api/objects";
import { contentsOf, ENOUGH_OF_A_BUNDLE, type Contents } from "./bundle";
import { decodeSource } from "./encoding";

const DEADLINE_MS = 60_000;
const MOST_ATTEMPTS = 5;

export interface Editable {
  kind: "editable";
  name: string;
  text: string;
  base: { digest: string; generation: number };
  pack(text: string): Blob;
}

export type Source =
  Editable | Exclude<Contents, { kind: "one" }> | { kind: "binary"; name: string };

async function fetchSource({ metadata, spec }: KaonFunction): Promise<Source> {
  const digest = spec.source.digest ?? "";
  const response = await checkedFetch(`${pathIn(metadata.namespace, "bundles")}/${digest}`, {
    signal: AbortSignal.timeout(DEADLINE_MS),
  });
  const { bytes, isWhole } = await readBytes(response, ENOUGH_OF_A_BUNDLE);
  const contents = contentsOf(bytes, isWhole);
  if (contents.kind !== "one") return contents;

  const { name, repack } = contents.file;
  const decoded = decodeSource(contents.file.contents);
  if (!decoded) return { kind: "binary", name };
  return {
    kind: "editable",
    name,
    text: decoded.text,
    base: { digest, generation: metadata.generation },
    pack: (text) => repack(decoded.encode(text)),
  };
}

interface Fetched {
  source?: Source | undefined;
  error?: ApiError;
}

/** When the code changes, the old source stays until the new one has come. */
export function useSource(fn: KaonFunction): Fetched & { retry: () => void } {
  const [fetched, setFetched] = useState<Fetched>({});
  const [round, setRound] = useState(0);

  useEffect(() => {
    let isWanted = true;
    fetchSource(fn).then(
      (source) => isWanted && setFetched({ source }),
      (error: unknown) => isWanted && setFetched({ error: asApiError(error) }),
    );
    return () => {
      isWanted = false;
    };
  }, [fn.spec.source.digest, round]);

  return { ...fetched, retry: () => setRound(round + 1) };
}

async function upload(namespace: string, bundle: Blob): Promise<string> {
  const response = await checkedFetch(pathIn(namespace, "bundles"), {
    method: "POST",
    body: bundle,
    signal: AbortSignal.timeout(DEADLINE_MS),
  });
  return ((await response.json()) as { digest: string }).digest;
}

/**
 * Changes a function's code and nothing else. If its code is no longer `baseDigest`, `mayReplace`
 * decides; a refusal gives undefined.
 */
export async function deployBundle(
  { metadata: { namespace, name, uid } }: KaonFunction,
  bundle: Blob,
  baseDigest: string,
  mayReplace: (present: KaonFunction) => Promise<boolean>,
): Promise<KaonFunction | undefined> {
  const path = pathIn(namespace, "functions", name);
  const digest = await upload(namespace, bundle);
  const replaceable = new Set<string | undefined>([baseDigest, digest]);

  for (let attempt = 1; ; attempt++) {
    const present = await get<KaonFunction>(path);
    if (!replaceable.has(present.spec.source.digest) && !(await mayReplace(present)))
      return undefined;
    replaceable.add(present.spec.source.digest);

    const metadata = { uid, resourceVersion: present.metadata.resourceVersion };
    try {
      return await request<KaonFunction>("PATCH", path, { metadata, spec: { source: { digest } } });
    } catch (error) {
      // A change of its status alone also makes the version stale.
      if (!(error instanceof ApiError) || error.status !== 409 || attempt === MOST_ATTEMPTS)
        throw error;
    }
  }
}
