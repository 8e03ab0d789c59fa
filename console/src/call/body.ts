// How the body of a reply is shown. It is only ever text.

const HEX_ROW = 16;
const MOST_HEX_ROWS = 64;
const MOST_CHARACTERS = 64 << 10;
const DEEPEST_INDENT = 32;

export interface ShownBody {
  kind: "text" | "binary";
  text: string;
  isShortened: boolean;
}

function decoded(bytes: Uint8Array, contentType: string): string | undefined {
  const charset = /charset="?([\w-]+)/i.exec(contentType)?.[1] ?? "utf-8";
  try {
    // As a stream, since the bytes so far may end within a character.
    const text = new TextDecoder(charset, { fatal: true }).decode(bytes, { stream: true });
    return text.includes("\0") || (text === "" && bytes.length > 0) ? undefined : text;
  } catch {
    return undefined;
  }
}

function isJson(text: string): boolean {
  try {
    JSON.parse(text);
    return true;
  } catch {
    return false;
  }
}

/** Works on the text, since parsing would round large numbers and reorder keys. */
function indentedJson(json: string): string {
  let depth = 0;
  const lineEnd = () => `\n${"  ".repeat(Math.min(depth, DEEPEST_INDENT))}`;
  return json.replace(/"(?:[^"\\]|\\.)*"|\{\s*\}|\[\s*\]|[{}[\],:]|\s+/g, (token) => {
    if (token === "{" || token === "[") {
      depth++;
      return token + lineEnd();
    }
    if (token === "}" || token === "]") {
      depth--;
      return lineEnd() + token;
    }
    if (token === ",") return token + lineEnd();
    return token === ":" ? ": " : token.trim();
  });
}

function hexDump(bytes: Uint8Array): string {
  const rows: string[] = [];
  for (let at = 0; at < bytes.length; at += HEX_ROW) {
    const row = [...bytes.subarray(at, at + HEX_ROW)];
    const digits = row.map((byte) => byte.toString(16).padStart(2, "0")).join(" ");
    const letters = String.fromCharCode(...row).replace(/[^ -~]/g, ".");
    rows.push(`${at.toString(16).padStart(4, "0")}  ${digits.padEnd(HEX_ROW * 3)} ${letters}`);
  }
  return rows.join("\n");
}

export function shownBody(bytes: Uint8Array, contentType: string): ShownBody {
  const text = decoded(bytes, contentType);
  if (text === undefined) {
    const shown = bytes.subarray(0, HEX_ROW * MOST_HEX_ROWS);
    return { kind: "binary", text: hexDump(shown), isShortened: shown.length < bytes.length };
  }
  if (text.length > MOST_CHARACTERS) {
    return { kind: "text", text: text.slice(0, MOST_CHARACTERS), isShortened: true };
  }
  const indents = /[/+]json\b/i.test(contentType) && isJson(text);
  return { kind: "text", text: indents ? indentedJson(text) : text, isShortened: false };
}
