// Fission hands every WebSocket to the function as (ws, clients), whatever its parameters.
"use strict";

const failures = require("../failures.js");
const logs = require("../logs.js");
const { requireLibrary } = require("./code.js");

const INTERNAL_ERROR = 1011;
const ALONE = "each WebSocket is alone in `clients`, since the function's --concurrency is 1";

/**
 * @param {Function} handler
 * @param {import("../loader.js").Order} order
 * @returns {(...values: any[]) => void} A listener for a server's "upgrade".
 */
function serveSockets(handler, order) {
  /** @type {any} Made by the first, so that other functions never load the library. */
  let sockets;

  /** @param {any} ws */
  async function attend(ws) {
    const call = /** @type {import("../style-http.js").Upgrade} */ (logs.currentCall());
    call.onFailure = () => ws.close(INTERNAL_ERROR);
    ws.on("error", (/** @type {unknown} */ error) => failures.log(error, "", call));
    try {
      await handler(ws, sockets.clients);
    } catch (error) {
      call.fail(error);
    }
  }

  return (request, socket, head) => {
    if (!sockets && order.concurrency === 1) console.warn(ALONE);
    sockets ??= new (requireLibrary(order, "ws").Server)({ noServer: true });
    sockets.handleUpgrade(request, socket, head, attend);
  };
}

module.exports = { serveSockets };
