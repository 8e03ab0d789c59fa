// The `kubeless` style: handler(event, context) returns the body, or a promise of it.
"use strict";

const path = require("node:path");
const querystring = require("node:querystring");
const vm = require("node:vm");
const code = require("./foreign/code.js");
const express = require("./foreign/express.js");
const { serveApp } = require("./style-http.js");

const USUAL_TIMEOUT_MS = 180000;
const LONGEST_TIMER_MS = 2 ** 31 - 1;
const LARGEST_MARGIN_MS = 250; // by which our 408 comes before the router's 504

/** Only a script can be interrupted, so a call starts inside one. */
const START_OF_CALL = Symbol.for("kaon.call");
const starter = new vm.Script('globalThis[Symbol.for("kaon.call")]()', { filename: __filename });

/** @param {any} library */
function makeParsers({ raw }) {
  const limit = `${Number(process.env.REQ_MB_LIMIT || 1)}mb`;
  return [raw({ limit, type: (/** @type {express.Request} */ it) => !it.is("multipart/*") })];
}

/** @param {express.Request} request */
function readData(request) {
  const { body } = request;
  if (!Buffer.isBuffer(body)) return body;
  if (body.length === 0) return {};
  const text = body.toString();
  return request.is("application/json") ? JSON.parse(text.replace(/^\ufeff/, "")) : text;
}

/**
 * @param {express.Request} request
 * @param {express.Response} response
 */
function makeEvent(request, response) {
  const { headers } = request;
  /** @type {(name: string) => string | undefined} For a trigger that was not imported. */
  const fromTrigger = (name) =>
    headers["ce-id"] && headers[name] ? querystring.unescape(String(headers[name])) : undefined;
  return {
    "event-type": headers["event-type"] ?? fromTrigger("content-type"),
    "event-id": headers["event-id"] ?? fromTrigger("ce-id"),
    "event-time": headers["event-time"] ?? fromTrigger("ce-time"),
    "event-namespace": headers["event-namespace"],
    data: readData(request),
    extensions: { request, response },
  };
}

/**
 * @param {express.Response} response
 * @param {unknown} result
 */
function send(response, result) {
  if (response.writableEnded) return;
  if (typeof result === "object" && response.headersSent)
    response.end(); // a stream, as a rule
  else if (typeof result === "object") response.json(result);
  else response.end(typeof result === "string" ? result : JSON.stringify(result));
}

/**
 * The milliseconds that a call has.
 * @param {express.Request} request
 * @param {number} seconds The function's own limit.
 */
function timeAllowed({ headers }, seconds) {
  const remaining = Number(headers["kaon-deadline"]) - Date.now();
  const allowed = Math.ceil(remaining - Math.min(remaining / 10, LARGEST_MARGIN_MS));
  return Math.min(Math.max(allowed, 1), Math.ceil(seconds * 1000), LONGEST_TIMER_MS);
}

/**
 * @param {() => unknown} begin Calls the handler.
 * @param {number} timeout
 * @param {express.Response} response
 */
async function call(begin, timeout, response) {
  const giveUp = () => {
    if (!response.writableEnded) console.error("The call timed out");
    express.interrupt(response, 408, "Timeout exceeded");
  };
  const timer = setTimeout(giveUp, timeout);
  try {
    Reflect.set(globalThis, START_OF_CALL, begin);
    send(response, await starter.runInThisContext({ timeout, displayErrors: false }));
  } catch (/** @type {any} */ error) {
    if (error?.code === "ERR_SCRIPT_EXECUTION_TIMEOUT") giveUp();
    else express.fail(response, error, "Internal Server Error");
  }
  clearTimeout(timer);
}

/**
 * @param {express.Request} request
 * @param {express.Response} response
 */
function allowAnything({ headers }, response) {
  const asked = { Methods: "method", Headers: "headers" };
  for (const [name, question] of Object.entries(asked)) {
    const value = headers[`access-control-request-${question}`];
    if (value) response.setHeader(`Access-Control-Allow-${name}`, value);
  }
  response.end();
}

/**
 * @param {Function} handler
 * @returns {(request: express.Request, response: express.Response) => void}
 */
function adapt(handler) {
  const context = {
    "function-name": process.env.FUNC_HANDLER,
    timeout: Number(process.env.FUNC_TIMEOUT),
    runtime: process.env.FUNC_RUNTIME,
    "memory-limit": process.env.FUNC_MEMORY_LIMIT,
  };
  const seconds = context.timeout > 0 ? context.timeout : Infinity;
  return (request, response) => {
    response.setHeader("Access-Control-Allow-Origin", "*");
    const begin = () => handler(makeEvent(request, response), context);
    if (request.method === "OPTIONS") allowAnything(request, response);
    else call(begin, timeAllowed(request, seconds), response);
  };
}

/** @type {import("./loader.js").Load} */
async function load(order) {
  const { file, name } = code.splitHandler(order.handler);
  const entry = code.findEntry(order.root, file);
  /** @type {any} */
  let app;
  const loaded = await code.loadFile(order, entry, () => {
    code.defaultVariables({
      MOD_NAME: file || path.parse(entry).name,
      FUNC_HANDLER: name || "handler",
      FUNC_TIMEOUT: String(Math.ceil((order.function.timeout ?? USUAL_TIMEOUT_MS) / 1000)),
      FUNC_RUNTIME: `nodejs${parseInt(process.versions.node)}`,
      FUNC_MEMORY_LIMIT: String(order.function.memory),
      FUNC_PORT: "8080",
    });
    app = express.makeApp(order, makeParsers);
  });
  const isBare = typeof loaded.exports === "function"; // then the handler's name does not matter
  const found = code.findExport(loaded, isBare ? "" : name);
  if (found.name && !order.env.FUNC_HANDLER) process.env.FUNC_HANDLER = found.name;
  return serveApp(app.use(adapt(found.handler)), order);
}

module.exports = { load };
