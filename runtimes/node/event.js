// A handler's two arguments. Each property is worked out when it is first read.
"use strict";

const querystring = require("node:querystring");
const { Response } = require("./replies.js");

/** @typedef {import("./call.js").Call} Call */
/** @typedef {import("./loader.js").About} About */

/** The body is not what its content type says. Uncaught, this is a 400 reply. */
class BadRequest extends SyntaxError {}

/** @param {string} text */
function parseQuery(text) {
  return querystring.parse(text, "&", "=", { maxKeys: 0 });
}

/**
 * @param {Call} call
 * @param {string} name
 */
function attribute(call, name) {
  const value = call.header(name);
  return value === undefined ? null : querystring.unescape(value);
}

/**
 * @param {Buffer} body
 * @param {string} contentType
 * @returns {unknown}
 */
function parseBody(body, contentType) {
  const type = contentType.split(";", 1)[0].trim().toLowerCase();
  try {
    if (type === "application/json" || type.endsWith("+json")) {
      return body.length > 0 ? JSON.parse(body.toString().replace(/^\ufeff/, "")) : null;
    }
    if (type === "application/x-www-form-urlencoded") return parseQuery(body.toString());
    if (type.startsWith("text/")) return require("./media.js").parseText(body, contentType);
    if (type === "multipart/form-data") {
      return require("./media.js").parseMultipart(body, contentType);
    }
  } catch (error) {
    if (!(error instanceof SyntaxError)) throw error;
    throw new BadRequest(`the body is not valid ${type}: ${error.message}`);
  }
  return body;
}

/** @type {Record<string, (call: Call, about: About, event: any) => unknown>} */
const EVENT_PROPERTIES = {
  method: ({ head }) => head.slice(0, head.indexOf(" ")),
  path: ({ head }) => head.split(" ", 2)[1].split("?", 1)[0],
  query({ head }) {
    const target = head.slice(0, head.indexOf(" HTTP/"));
    const at = target.indexOf("?");
    return parseQuery(at < 0 ? "" : target.slice(at + 1));
  },
  params: (call) => parseQuery(call.header("kaon-params") ?? ""),
  headersDistinct({ head }) {
    const headers = Object.create(null);
    for (const line of head.split("\r\n").slice(1, -1)) {
      const colon = line.indexOf(":");
      (headers[line.slice(0, colon)] ??= []).push(line.slice(colon + 2));
    }
    return headers;
  },
  headers(_call, _about, { headersDistinct }) {
    const headers = Object.create(null);
    for (const name in headersDistinct) {
      headers[name] = headersDistinct[name].join(name === "cookie" ? "; " : ", ");
    }
    return headers;
  },
  data: (call) => parseBody(call.body, call.header("content-type") ?? ""),
  id: (call) => attribute(call, "ce-id") ?? attribute(call, "kaon-request-id"),
  source: (call, { namespace, name }) =>
    attribute(call, "ce-source") ?? `/kaon/${namespace}/${call.header("kaon-trigger") ?? name}`,
  type: (call) => attribute(call, "ce-type") ?? "kaon.http",
  time: (call) => attribute(call, "ce-time") ?? new Date(call.arrival).toISOString(),
  subject: (call) => attribute(call, "ce-subject"),
  topic: (call) => attribute(call, "kaon-topic"),
  key: (call) => attribute(call, "kaon-key"),
  attempt: (call) => Number(call.header("kaon-attempt") ?? 1),
};

/** @type {Record<string, (call: Call, about: About) => unknown>} */
const CONTEXT_PROPERTIES = {
  functionName: (_call, about) => about.name,
  namespace: (_call, about) => about.namespace,
  revision: (_call, about) => about.revision,
  runtime: (_call, about) => about.runtime,
  memoryLimit: (_call, about) => about.memory,
  trigger: (call) => attribute(call, "kaon-trigger"),
  requestId: (call) => call.header("kaon-request-id"),
  deadline: (call) => Number(call.header("kaon-deadline")),
  caller: (call) => attribute(call, "kaon-caller"),
  call: (call, about) => require("./invoke.js").invoke.bind(null, call, about),
};

/** An object whose properties come from a table, and can be assigned like any others. */
class Lazy {
  #call;
  #about;
  /** @type {Record<string, unknown>} */
  #known = {};

  /**
   * @param {import("./logs.js").Call} call For an Event, a whole Call.
   * @param {About} about
   */
  constructor(call, about) {
    this.#call = /** @type {Call} */ (call);
    this.#about = about;
  }

  /** @param {typeof EVENT_PROPERTIES} properties */
  static define(properties) {
    for (const [name, compute] of Object.entries(properties)) {
      Object.defineProperty(this.prototype, name, {
        enumerable: true,
        /** @this {Lazy} */
        get() {
          if (name in this.#known) return this.#known[name];
          return (this.#known[name] = compute(this.#call, this.#about, this));
        },
        /** @this {Lazy} */
        set(value) {
          this.#known[name] = value;
        },
      });
    }
  }

  /** Lets a handler return or log the object. */
  toJSON() {
    /** @type {Record<string, unknown>} */
    const plain = {};
    for (const name in this) plain[name] = this[name];
    return plain;
  }

  [Symbol.for("nodejs.util.inspect.custom")]() {
    return this.toJSON();
  }
}

class Event extends Lazy {
  static {
    this.define({ ...EVENT_PROPERTIES, body: (call) => call.body });
  }
}

class Context extends Lazy {
  static {
    this.define(CONTEXT_PROPERTIES);
  }

  get logger() {
    return console;
  }

  /**
   * @param {unknown} [body]
   * @param {number} [status]
   * @param {import("./replies.js").HeaderList} [headers]
   */
  response(body, status = 200, headers = undefined) {
    return new Response(body, status, headers);
  }
}

module.exports = { BadRequest, Context, Event, parseBody };
