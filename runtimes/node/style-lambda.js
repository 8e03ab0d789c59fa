// The `lambda` style: handler(event, context, callback), as AWS Lambda calls it.
"use strict";

const fs = require("node:fs");
const path = require("node:path");
const code = require("./foreign/code.js");
const { ACCOUNT, makeEvent, sendResult } = require("./foreign/lambda-events.js");
const { serveConnection } = require("./server.js");

/** @typedef {import("./call.js").Call} Call */
/** @typedef {import("./loader.js").Order} Order */

const TASK_ROOT = "/var/task";
const LONGEST_TIMER_MS = 2 ** 31 - 1;

/**
 * Tells when the function's code has nothing more under way, which is when Node would exit. So
 * none of the runtime's sockets may hold the process: this does, for as long as nobody waits.
 */
class Idleness {
  /** @type {Set<() => void>} */
  #waiters = new Set();
  #anchor = setInterval(() => {}, LONGEST_TIMER_MS);

  constructor() {
    process.on("beforeExit", () => {
      this.#anchor.ref();
      for (const waiter of [...this.#waiters]) waiter();
    });
  }

  /** @param {() => void} waiter It must forget itself. */
  await(waiter) {
    this.#waiters.add(waiter);
    this.#anchor.unref();
  }

  /** @param {() => void} waiter */
  forget(waiter) {
    this.#waiters.delete(waiter);
    if (this.#waiters.size === 0) this.#anchor.ref();
  }
}

/**
 * @param {Order} order
 * @param {string} handler
 */
function setVariables({ root, function: about }, handler) {
  const region = process.env.AWS_REGION ?? process.env.AWS_DEFAULT_REGION ?? "us-east-1";
  const day = new Date().toISOString().slice(0, 10).replaceAll("-", "/");
  // In a pod the link is a mount, which no path resolves through.
  const linked = fs.statSync(TASK_ROOT, { throwIfNoEntry: false });
  const own = fs.statSync(root);
  const isLinked = linked?.dev === own.dev && linked.ino === own.ino;
  code.defaultVariables({
    AWS_REGION: region,
    AWS_DEFAULT_REGION: region,
    AWS_LAMBDA_FUNCTION_NAME: about.name,
    AWS_LAMBDA_FUNCTION_VERSION: "$LATEST",
    AWS_LAMBDA_FUNCTION_MEMORY_SIZE: String(Math.floor(about.memory / 2 ** 20)),
    AWS_LAMBDA_LOG_GROUP_NAME: `/aws/lambda/${about.name}`,
    AWS_LAMBDA_LOG_STREAM_NAME: `${day}/[$LATEST]${about.revision.toString(16).padStart(32, "0")}`,
    AWS_LAMBDA_INITIALIZATION_TYPE: "on-demand",
    LAMBDA_TASK_ROOT: isLinked ? TASK_ROOT : root,
    _HANDLER: handler,
  });
}

/** @param {Call} call */
function makeContext(call) {
  const { env } = process;
  const functionName = env.AWS_LAMBDA_FUNCTION_NAME;
  const deadline = Number(call.header("kaon-deadline"));
  return {
    callbackWaitsForEmptyEventLoop: true,
    functionName,
    functionVersion: env.AWS_LAMBDA_FUNCTION_VERSION,
    invokedFunctionArn: `arn:aws:lambda:${env.AWS_REGION}:${ACCOUNT}:function:${functionName}`,
    memoryLimitInMB: env.AWS_LAMBDA_FUNCTION_MEMORY_SIZE,
    awsRequestId: call.header("kaon-request-id"),
    logGroupName: env.AWS_LAMBDA_LOG_GROUP_NAME,
    logStreamName: env.AWS_LAMBDA_LOG_STREAM_NAME,
    identity: undefined,
    clientContext: undefined,
    getRemainingTimeInMillis: () => Math.max(deadline - Date.now(), 0),
  };
}

/** @param {Call} call */
function traceId(call) {
  const id = call.header("kaon-request-id") ?? "";
  return call.header("x-amzn-trace-id") ?? `Root=1-${id.slice(0, 8)}-${id.slice(8)};Sampled=0`;
}

/**
 * Ends the call in whichever of Lambda's ways the handler takes first.
 * @param {Function} handler
 * @param {Idleness} idleness
 * @param {Call} call
 */
function invoke(handler, idleness, call) {
  /** @type {{result: unknown} | undefined} What the callback was given. */
  let kept;
  const onIdle = () => succeed(kept?.result);

  /** @param {unknown} [error] */
  function fail(error) {
    idleness.forget(onIdle);
    call.fail(error ?? "the handler failed, and gave no reason");
  }

  /** @param {unknown} [result] */
  function succeed(result) {
    idleness.forget(onIdle);
    try {
      if (call.state === "waiting") sendResult(call, kept ? kept.result : result);
    } catch (error) {
      call.fail(error);
    }
  }

  /** @type {(error?: unknown, result?: unknown) => void} */
  const done = (error, result) => ((error ?? null) === null ? succeed(result) : fail(error));
  const context = { ...makeContext(call), succeed, fail, done };

  /** @type {typeof done} */
  function callback(error, result) {
    if ((error ?? null) !== null || !context.callbackWaitsForEmptyEventLoop) done(error, result);
    else kept ??= { result };
  }

  try {
    process.env._X_AMZN_TRACE_ID = traceId(call);
    const returned = handler(makeEvent(call), context, callback);
    if (typeof returned?.then === "function") returned.then(succeed, fail);
    else if (handler.length < 3 && isPlainData(returned)) succeed(returned);
    else if (call.state === "waiting") idleness.await(onIdle);
  } catch (error) {
    fail(error);
  }
}

/**
 * As opposed to the timer or the request that an arrow function returns by accident.
 * @param {unknown} value
 */
function isPlainData(value) {
  if (typeof value !== "object") return value !== undefined;
  return Array.isArray(value) || value?.constructor === Object;
}

/** @type {import("./loader.js").Load} */
async function load(order, ownSockets) {
  // The export starts at the first dot of the last part, and may be nested.
  const [, file, name = ""] = /^((?:.*\/)?[^.]*)(?:\.(.*))?$/s.exec(order.handler) ?? [];
  const entry = code.findEntry(order.root, file);
  const stem = file || path.parse(entry).name;
  const fullName = `${stem}.${name || "handler"}`;
  const loaded = await code.loadFile(order, entry, () => setVariables(order, fullName));
  const { handler, name: found } = code.findExport(loaded, name);
  if (found && !name && !order.env._HANDLER) process.env._HANDLER = `${stem}.${found}`;

  const idleness = new Idleness();
  for (const socket of ownSockets) socket.unref();
  return (socket) => serveConnection(socket.unref(), (call) => invoke(handler, idleness, call));
}

module.exports = { load };
