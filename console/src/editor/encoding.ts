// An editor holds text with bare line feeds. Saving gives back what the file had instead.

const MARK = "\ufeff";

export interface Decoded {
  text: string;
  encode(text: string): Uint8Array<ArrayBuffer>;
}

/** Undefined for what is not UTF-8 text, which editing would damage. */
export function decodeSource(bytes: Uint8Array): Decoded | undefined {
  let whole: string;
  try {
    whole = new TextDecoder("utf-8", { fatal: true, ignoreBOM: true }).decode(bytes);
  } catch {
    return undefined;
  }
  if (whole.includes("\0")) return undefined;

  const mark = whole.startsWith(MARK) ? MARK : "";
  const hasOnlyCrlf = whole.includes("\r\n") && !/(^|[^\r])\n/.test(whole);
  const lineEnd = hasOnlyCrlf ? "\r\n" : "\n";
  return {
    text: whole.slice(mark.length).replaceAll(lineEnd, "\n"),
    encode: (text) => new TextEncoder().encode(mark + text.replaceAll("\n", lineEnd)),
  };
}
