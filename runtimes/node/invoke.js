// context.call(): one request to another function, through the router.
"use strict";

const http = require("node:http");
const { parseBody } = require("./event.js");
const { encode } = require("./replies.js");

const PASSED_ON = ["kaon-depth", "traceparent", "tracestate"];
const GRACE_MS = 1000; // lets the router report a timeout first
const LONGEST_TIMER_MS = 2 ** 31 - 1;
const LONGEST_QUOTE = 2000;

/** The other function answered with a status from 400. */
class CallError extends Error {
  name = "CallError";

  /**
   * @param {string} callee
   * @param {number} status
   * @param {string | null} kind
   * @param {Buffer} body
   */
  constructor(callee, status, kind, body) {
    const quote = body.toString("utf8", 0, LONGEST_QUOTE).trim();
    super(`${callee} answered ${status}${kind ? ` (${kind})` : ""}${quote && `: ${quote}`}`);
    // Not enumerable, or a trace would print the body again.
    Object.defineProperties(this, {
      status: { value: status },
      kind: { value: kind },
      body: { value: body },
    });
  }
}

/**
 * Each has a connection of its own: they are cheap, and an idle one could close as it is reused.
 * @param {http.RequestOptions} options
 * @param {string | Uint8Array} content
 * @returns {Promise<[http.IncomingMessage, Buffer]>}
 */
function post(options, content) {
  return new Promise((resolve, reject) => {
    const request = http.request({ ...options, method: "POST", agent: false }, (reply) => {
      /** @type {Buffer[]} */
      const pieces = [];
      reply.on("data", (piece) => pieces.push(piece)).on("error", reject);
      reply.on("end", () => resolve([reply, Buffer.concat(pieces)]));
    });
    request.on("error", reject).end(content);
  });
}

/**
 * @param {import("./logs.js").Call} call
 * @param {import("./loader.js").About} about
 * @param {string} name
 * @param {unknown} [data]
 */
async function invoke(call, { namespace, timeout, call: gateway }, name, data) {
  if (!gateway) throw new Error("this server offers no context.call()");
  if (typeof name !== "string" || !/^\w[\w.-]*(@\d+)?$/.test(name)) {
    throw new TypeError(`${JSON.stringify(name)} is not a function's name`);
  }
  const [typeLine, content] = data === undefined || data === null ? ["", ""] : encode(data);
  /** @type {Record<string, string>} */
  const headers = { authorization: `Bearer ${gateway.token}` };
  if (typeLine) headers["content-type"] = typeLine.slice(typeLine.indexOf(" ")).trim();
  for (const header of PASSED_ON) {
    const value = call.header(header);
    if (value !== undefined) headers[header] = Buffer.from(value).toString("latin1");
  }
  const deadline = call.isLasting ? Date.now() + timeout : Number(call.header("kaon-deadline"));
  headers["kaon-deadline"] = String(deadline);
  const remaining = Math.max(deadline - Date.now(), 0);
  const options = {
    socketPath: gateway.socket,
    path: `/v1/namespaces/${namespace}/functions/${name}/invoke`,
    headers,
    maxHeaderSize: 1 << 20,
    signal: AbortSignal.timeout(Math.min(remaining + GRACE_MS, LONGEST_TIMER_MS)),
  };

  let reply, body;
  try {
    [reply, body] = await post(options, content);
    if (reply.statusCode === 204) return null;
    if (Number(reply.statusCode) < 400) return parseBody(body, reply.headers["content-type"] ?? "");
  } catch (error) {
    // A new error, because a malformed reply must not pass for a malformed request.
    throw new Error(`the call to ${name} failed: ${/** @type {Error} */ (error).message}`);
  }
  const kind = reply.headers["kaon-error"]?.toString() ?? null;
  throw new CallError(name, Number(reply.statusCode), kind, body);
}

module.exports = { invoke };
