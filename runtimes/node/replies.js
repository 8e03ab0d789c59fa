// Turns what a handler returns into an HTTP reply.
"use strict";

const { TEXT } = require("./call.js");

/** @typedef {import("./call.js").Call} Call */
/** @typedef {Record<string, unknown> | Iterable<[string, unknown]>} HeaderList */

const BYTES = "content-type: application/octet-stream\r\n";
const JSON_TYPE = "content-type: application/json\r\n";

const TOKEN = /^[\w!#$%&'*+.^`|~-]+$/;
const CONTROL = /[^\t -~\x80-\uffff]/;
const NOT_THEIRS = /^(connection$|content-length$|transfer-encoding$|kaon-)/i;

// The router's limits, from src/http/head.h, less the reply's type and its framing. A head that it
// refused would cost the instance.
const MAX_HEAD_SIZE = 64 * 1024;
const MAX_HEADERS = 198;

/** What context.response() makes. */
class Response {
  #status;
  #lines = "";
  #count = 0;
  #hasType = false;

  /**
   * @param {unknown} body
   * @param {number} status
   * @param {HeaderList | null} [headers] Values may be arrays.
   */
  constructor(body, status, headers) {
    if (!Number.isInteger(status) || status < 200 || status > 599) {
      throw new RangeError(`a status is a number from 200 to 599, not ${JSON.stringify(status)}`);
    }
    this.body = body;
    this.#status = status;
    if (!headers) return;
    for (const [name, values] of Symbol.iterator in headers ? headers : Object.entries(headers)) {
      for (const value of [values ?? []].flat()) this.#addHeader(name, String(value));
    }
    if (Buffer.byteLength(this.#lines) > MAX_HEAD_SIZE) {
      throw new RangeError("the reply's headers are larger than the limit of 64 KiB");
    }
  }

  /**
   * @param {string} name
   * @param {string} value
   */
  #addHeader(name, value) {
    if (!TOKEN.test(name)) throw new TypeError(`${JSON.stringify(name)} is not a header name`);
    if (CONTROL.test(value)) {
      throw new TypeError(`the value of the header ${name} has a control character`);
    }
    if (NOT_THEIRS.test(name)) return;
    if (++this.#count > MAX_HEADERS) {
      throw new RangeError(`the reply has more than ${MAX_HEADERS} headers`);
    }
    this.#hasType ||= name.toLowerCase() === "content-type";
    this.#lines += `${name}: ${value}\r\n`;
  }

  get allowsBody() {
    return this.#status !== 204 && this.#status !== 304;
  }

  /**
   * Lacks the framing header and the blank line.
   * @param {string} defaultType
   */
  head(defaultType) {
    return `HTTP/1.1 ${this.#status} \r\n${this.#lines}${this.#hasType ? "" : defaultType}`;
  }
}

const OK = new Response(undefined, 200);
const NO_CONTENT = new Response(undefined, 204);

/**
 * The content-type line for a value, and its content.
 * @param {unknown} value
 * @returns {[string, string | Uint8Array]}
 */
function encode(value) {
  if (typeof value === "string") return [TEXT, value];
  if (ArrayBuffer.isView(value)) {
    return [BYTES, new Uint8Array(value.buffer, value.byteOffset, value.byteLength)];
  }
  if (value instanceof ArrayBuffer) return [BYTES, new Uint8Array(value)];
  const json = JSON.stringify(value);
  if (json === undefined) {
    throw new TypeError(`a value of type ${typeof value} cannot be sent as JSON`);
  }
  return [JSON_TYPE, json];
}

/**
 * Generators and streams, but not arrays, which are JSON.
 * @param {any} value
 */
function isStream(value) {
  if (typeof value !== "object") return false;
  return (
    Symbol.asyncIterator in value || (typeof value.next === "function" && Symbol.iterator in value)
  );
}

/**
 * Older web Headers, such as Debian 12's, join cookies with commas, which a date also has.
 * @param {[string, string]} header
 * @returns {[string, string][]}
 */
function partCookies([name, value]) {
  if (name !== "set-cookie") return [[name, value]];
  return value.split(/, (?=[^\s;,=]+=)/).map((cookie) => [name, cookie]);
}

/**
 * It is recognised by its tag, because naming the global Response would load all of fetch().
 * @param {globalThis.Response} web
 */
function fromWeb({ body, status, headers, url }) {
  // fetch() has decoded what it fetched, but keeps the header.
  const kept = [...headers].filter(([name]) => !url || name !== "content-encoding");
  return new Response(body, status, "getSetCookie" in headers ? kept : kept.flatMap(partCookies));
}

/**
 * Has sent nothing if it throws or rejects.
 * @param {Call} call
 * @param {any} result
 * @returns {Promise<void> | void}
 */
function send(call, result) {
  if (result?.[Symbol.toStringTag] === "Response") return send(call, fromWeb(result));
  const explicit = result instanceof Response;
  const body = (explicit ? result.body : result) ?? undefined;
  const response = explicit ? result : body === undefined ? NO_CONTENT : OK;

  if (!response.allowsBody) return call.reply(response.head(""));
  if (body === undefined) return call.reply(response.head(""), "");
  if (isStream(body)) return require("./streams.js").send(call, response, body);
  const [type, content] = encode(body);
  return call.reply(response.head(type), content);
}

module.exports = { JSON_TYPE, Response, encode, fromWeb, send };
