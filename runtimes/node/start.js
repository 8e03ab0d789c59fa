// Kaon's Node runtime: docs/runtime-contract.md says what it does.
// A process's life: warm up, load one handler, then serve it.
"use strict";

const fs = require("node:fs");
const net = require("node:net");
const failures = require("./failures.js");
const logs = require("./logs.js");
const { rehearse } = require("./rehearsal.js");

const CONTROL_FD = 3;
const LISTENER_FD = 4;

/** @typedef {import("./loader.js").Order} Order */

/**
 * A style's load() imports the code, and gives the function that serves a connection with it.
 * @type {Record<string, () => {load: import("./loader.js").Load}>}
 */
const STYLES = {
  event: () => require("./style-event.js"),
  fetch: () => require("./style-fetch.js"),
  fission: () => require("./style-fission.js"),
  http: () => require("./style-http.js"),
  kubeless: () => require("./style-kubeless.js"),
  lambda: () => require("./style-lambda.js"),
};

/**
 * @param {net.Socket} control
 * @returns {Promise<Order>}
 */
function receiveOrder(control) {
  let unread = "";
  return new Promise((resolve) => {
    control.on("data", (text) => {
      const lines = (unread + text).split("\n");
      unread = lines.pop() ?? "";
      const order = lines.map((line) => JSON.parse(line)).find(({ type }) => type === "load");
      if (order) resolve(order);
    });
  });
}

/** @param {object} message */
function send(message) {
  fs.writeSync(CONTROL_FD, `${JSON.stringify(message)}\n`);
}

/** @param {unknown} error */
function failLoad(error) {
  send({ type: "failed", message: failures.describeLoad(error) });
  process.off("exit", reportExit).exit(1);
}

function reportExit() {
  failLoad(new Error("the code exited while it was loading"));
}

/** @type {import("./loader.js").Load} */
async function load(order, ownSockets) {
  if (!Object.hasOwn(STYLES, order.style)) {
    throw new failures.LoadError(`the Node runtime has no style '${order.style}'`);
  }
  process.on("uncaughtException", failLoad).on("exit", reportExit);
  const serve = await STYLES[order.style]().load(order, ownSockets);
  process.off("uncaughtException", failLoad).off("exit", reportExit);
  return serve;
}

/** One call's mistake must not end the others, which Node's default of exiting would. */
function surviveStrayErrors() {
  process.on("unhandledRejection", (error) => failures.log(error, "Unhandled rejection: "));
  process.on("uncaughtException", (error) => {
    const call = logs.currentCall();
    if (call) call.fail(error);
    else failures.log(error, "Uncaught exception: ");
  });
}

async function main() {
  logs.captureOutput();
  const control = new net.Socket({ fd: CONTROL_FD, writable: false }).setEncoding("utf8");
  control.on("error", () => process.exit(0)).on("end", () => process.exit(0));
  await rehearse();

  // Listening is slow the first time, so it starts now. An early connection waits unread.
  /** @type {ReturnType<typeof load>} */
  const loading = receiveOrder(control).then((order) => load(order, [control, listener]));
  const listener = net.createServer((socket) => {
    socket.on("error", () => {});
    loading.then((serve) => serve(socket), failLoad);
  });
  listener.listen({ fd: LISTENER_FD, backlog: 4096 }, () => send({ type: "ready" }));

  await loading;
  surviveStrayErrors();
  send({ type: "loaded" });
}

main().catch(failLoad);
