// Turns what was typed in the Call tab into a request, or says what is wrong with it.

export const METHODS = ["GET", "POST", "PUT", "PATCH", "DELETE", "HEAD", "OPTIONS"];

export interface CallForm {
  method: string;
  path: string;
  headers: string;
  body: string;
  /** Empty for the one that is served. */
  revision: string;
  isAsync: boolean;
}

export const EMPTY_FORM: CallForm = {
  method: "GET",
  path: "",
  headers: "",
  body: "",
  revision: "",
  isAsync: false,
};

export interface CallRequest {
  method: string;
  /** The path and query, escaped. */
  target: string;
  headers: [string, string][];
  body: string | undefined;
}

export class FormFault extends Error {
  constructor(
    readonly field: keyof CallForm,
    message: string,
  ) {
    super(message);
  }
}

const HEADER = /^([\w!#$%&'*+.^`|~-]+)\s*:\s*(.*)$/;

export function takesBody(method: string): boolean {
  return method !== "GET" && method !== "HEAD";
}

function targetOf(typed: string): string {
  const path = typed.trim().replace(/^\/?/, "/");
  const escaped = path.replace(/[^!-~]|[#\\]/gu, (character) => encodeURIComponent(character));
  // The browser would resolve them, and the request could leave the function for the API.
  if (/^[^?]*\/(\.|%2e){1,2}([/?]|$)/i.test(escaped)) {
    throw new FormFault("path", "A browser cannot send a path with . or .. in it.");
  }
  return escaped;
}

/** A browser silently drops the headers that it keeps for itself, such as Cookie and Host. */
function browserSends(name: string, value: string): boolean {
  return new Request("/", { headers: [[name, value]] }).headers.has(name);
}

function headerOf(row: string): [string, string] {
  const [, name, value] = HEADER.exec(row) ?? [];
  if (name === undefined || value === undefined) {
    throw new FormFault("headers", `“${row}” is not of the form Name: value.`);
  }
  if (/[^\t -~]/.test(value)) {
    throw new FormFault("headers", `The value of ${name} must be plain ASCII.`);
  }
  if (name.toLowerCase() === "authorization") {
    throw new FormFault("headers", "Authorization carries your sign-in. Call a route to set it.");
  }
  if (!browserSends(name, value)) {
    throw new FormFault("headers", `A browser cannot set ${name}. Use kaon call -H for that.`);
  }
  return [name, value];
}

/** As `kaon call` guesses it. */
export function guessedType(body: string): string {
  try {
    const value: unknown = JSON.parse(body);
    if (typeof value === "object" && value !== null) return "application/json";
  } catch {
    // It is text, then.
  }
  return "text/plain; charset=utf-8";
}

/** Throws a FormFault. */
export function requestOf(form: CallForm): CallRequest {
  const rows = form.headers.split("\n").map((row) => row.trim());
  const headers = rows.filter((row) => row !== "").map(headerOf);
  const body = takesBody(form.method) && form.body !== "" ? form.body : undefined;
  if (body !== undefined && !headers.some(([name]) => name.toLowerCase() === "content-type")) {
    headers.push(["Content-Type", guessedType(body)]);
  }
  if (form.isAsync && form.method === "HEAD") {
    throw new FormFault("method", "A HEAD call cannot be queued.");
  }
  return { method: form.method, target: targetOf(form.path), headers, body };
}

function quoted(word: string): string {
  return /^[\w@/.:=-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`;
}

/** The same call from a terminal. */
export function commandOf(namespace: string, name: string, form: CallForm): string {
  const revision = form.revision ? `@${form.revision}` : "";
  const path = form.path.trim().replace(/^\/?/, "/").replace(/^\/$/, "");
  const body = takesBody(form.method) ? form.body : "";
  const words = ["kaon", "call", name + revision + path];
  if (namespace !== "default") words.push("-n", namespace);
  if (form.method !== (body ? "POST" : "GET")) words.push("-X", form.method);
  for (const row of form.headers.split("\n")) if (row.trim()) words.push("-H", row.trim());
  // After -d, a leading @ would name a file.
  const isPiped = body.startsWith("@");
  if (body) words.push("-d", isPiped ? "@-" : body);
  if (form.isAsync) words.push("--async");
  return (isPiped ? `printf %s ${quoted(body)} | ` : "") + words.map(quoted).join(" ");
}
