// The `event` style: handler(event, context) returns the reply, or a promise of it.
"use strict";

const { BadRequest, Context, Event } = require("./event.js");
const loader = require("./loader.js");
const replies = require("./replies.js");
const { serveConnection } = require("./server.js");

/** @typedef {import("./call.js").Call} Call */

const HTTP_PARAMETERS = /^[\w\s$*]*\(\s*_?req(uest)?\s*,\s*_?res(ponse)?\b/;

/**
 * @param {Call} call
 * @param {unknown} error
 */
function fail(call, error) {
  if (error instanceof BadRequest && call.state === "waiting") {
    replies.send(call, new replies.Response(`${error.message}\n`, 400));
  } else {
    call.fail(error);
  }
}

/**
 * @param {Call} call
 * @param {unknown} result
 */
function succeed(call, result) {
  try {
    replies.send(call, result)?.catch((error) => fail(call, error));
  } catch (error) {
    fail(call, error);
  }
}

/**
 * @param {(event: any, context: any) => any} handler
 * @param {import("./loader.js").About} about
 * @returns {import("./server.js").Answer}
 */
function adapt(handler, about) {
  return (call) => {
    try {
      const result = handler(new Event(call, about), new Context(call, about));
      if (typeof result?.then !== "function") return succeed(call, result);
      Promise.resolve(result).then(
        (value) => succeed(call, value),
        (error) => fail(call, error),
      );
    } catch (error) {
      fail(call, error);
    }
  };
}

/**
 * An Express app or a (req, res) handler would load well, and then fail at every call.
 * @param {Function} handler
 */
function isForHttp(handler) {
  if ("listen" in handler) return true;
  const [start] = String(handler).split(")", 1);
  return start.includes("req") && HTTP_PARAMETERS.test(start); // compiling it would slow each start
}

/**
 * @param {loader.Code} code
 * @returns {((event: any, context: any) => any) | undefined}
 */
function findHandler({ exports, name }) {
  const owner = [exports, exports?.default].find((place) => typeof place?.[name] === "function");
  const unnamed = name === "handler" ? (exports?.default ?? exports) : undefined;
  const handler = owner ? owner[name] : unnamed;
  return typeof handler === "function" && !isForHttp(handler) ? handler.bind(owner) : undefined;
}

/**
 * @param {loader.Order} order
 * @returns {Promise<(socket: import("node:net").Socket) => void>}
 */
async function load(order) {
  const code = await loader.loadCode(order);
  const handler = findHandler(code);
  if (!handler) throw await require("./apps.js").explainMismatch(code, "event");
  const answer = adapt(handler, loader.about(order));
  return (socket) => serveConnection(socket, answer);
}

module.exports = { isForHttp, load };
