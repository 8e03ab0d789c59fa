// Text and multipart bodies. Both throw a SyntaxError for one that is malformed.
"use strict";

const MAX_PART_HEAD = 16384;

/** @typedef {string | {filename: string, contentType: string, body: Buffer}} Part */

/**
 * The NAME=VALUE pairs after a header's first semicolon. Values may be in quotes.
 * @param {string} header
 */
function parameters(header) {
  const pairs = header.matchAll(/;\s*([^\s;=]+)=(?:"((?:\\"|[^"])*)"|([^\s;]*))/g);
  return new Map(
    Array.from(pairs, ([, name, quoted, bare]) => [
      name.toLowerCase(),
      bare ?? quoted.replaceAll('\\"', '"'),
    ]),
  );
}

/**
 * @param {Buffer} body
 * @param {string} contentType
 */
function parseText(body, contentType) {
  const charset = parameters(contentType).get("charset") ?? "utf-8";
  let decoder;
  try {
    decoder = new TextDecoder(charset);
  } catch {
    throw new SyntaxError(`unknown charset '${charset}'`);
  }
  return decoder.decode(body);
}

/**
 * @param {Buffer} part From the end of one delimiter to the line end that starts the next.
 * @returns {[string, Part]}
 */
function parsePart(part) {
  const headEnd = part.subarray(0, MAX_PART_HEAD).indexOf("\r\n\r\n");
  if (headEnd < 0) throw new SyntaxError("a part is incomplete");
  const head = part.toString("utf8", 0, headEnd);
  const body = part.subarray(headEnd + 4, -2);
  const disposition = parameters(/^content-disposition:(.*)/im.exec(head)?.[1] ?? "");
  const contentType = /^content-type:(.*)/im.exec(head)?.[1].trim();

  const name = disposition.get("name");
  const filename = disposition.get("filename");
  if (name === undefined) throw new SyntaxError("a part has no name");
  if (filename === undefined) return [name, parseText(body, contentType ?? "")];
  return [name, { filename, contentType: contentType ?? "application/octet-stream", body }];
}

/**
 * As in a query, a name that repeats has an array.
 * @param {Buffer} body
 * @param {string} contentType
 */
function parseMultipart(body, contentType) {
  const boundary = parameters(contentType).get("boundary");
  if (!boundary) throw new SyntaxError("the content type names no boundary");
  const delimiter = Buffer.from(`\r\n--${boundary}`);

  /** @param {number} start */
  function findDelimiter(start) {
    const at = body.indexOf(delimiter, start);
    if (at < 0) throw new SyntaxError("a part is incomplete");
    return at;
  }

  /** @type {Record<string, Part | Part[]>} */
  const fields = Object.create(null);
  let start =
    (body.indexOf(delimiter.subarray(2)) === 0 ? -2 : findDelimiter(0)) + delimiter.length;
  while (body.toString("latin1", start, start + 2) !== "--") {
    const end = findDelimiter(start);
    const [name, value] = parsePart(body.subarray(start, end + 2));
    const earlier = fields[name];
    if (Array.isArray(earlier)) earlier.push(value);
    else fields[name] = earlier === undefined ? value : [earlier, value];
    start = end + delimiter.length;
  }
  return fields;
}

module.exports = { parseMultipart, parseText };
