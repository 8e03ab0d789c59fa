// The `event` style: handler(event, context) returns the reply, or a promise of it.
"use strict";

const { BadRequest, Context, Event } = require("./event.js");
const replies = require("./replies.js");

/** @typedef {import("./call.js").Call} Call */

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

module.exports = { adapt };
