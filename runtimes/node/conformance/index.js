// The probe that `kaon runtime test node` deploys.
"use strict";

const { setTimeout: sleep } = require("node:timers/promises");

/** @typedef {import("../starter/kaon").Handler} Handler */

/** @type {Record<string, Handler>} */
const PATHS = {
  "/describe"(event, context) {
    const facts = {
      method: event.method,
      path: event.path,
      query: event.query.q,
      header: event.headers["x-probe"],
      env: process.env.PROBE,
      request: context.requestId,
      function: context.functionName,
      deadline: context.deadline,
      type: event.type,
      attempt: event.attempt,
      caller: context.caller,
    };
    return Object.entries(facts)
      .map(([name, value]) => `${name}=${value ?? ""}\n`)
      .join("");
  },
  "/status": (_event, context) =>
    context.response("teapot", 418, { "x-probe": "yes", "set-cookie": ["a=1", "b=2"] }),
  "/empty": () => undefined,
  "/log"() {
    console.log("probe log");
    return "logged";
  },
  "/fail"() {
    throw new Error("probe failure");
  },
  "/exit": () => process.exit(3),
  "/sleep": (event) => sleep(Number(event.query.ms), "awake"),
  async *"/stream"() {
    yield "1\n";
    await sleep(300);
    yield "2\n";
  },
  "/call": (event, context) => context.call(String(event.query.name), "ping"),
};

/** @type {Handler} */
exports.handler = (event, context) =>
  Object.hasOwn(PATHS, event.path) ? PATHS[event.path](event, context) : event.body;
