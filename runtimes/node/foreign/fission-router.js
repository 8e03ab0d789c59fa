// Leads connections to Fission's router to ours. Every HTTP client connects through net.Socket.
"use strict";

const net = require("node:net");

const HOST = /^router\.fission(\.svc(\.cluster\.local)?)?\.?$/i;
const OUTPUT_METHODS = /** @type {const} */ (["_write", "_writev", "_final"]);

/** @param {any} options */
function isForRouter(options) {
  return !options.path && Number(options.port) === 80 && HOST.test(options.host);
}

/**
 * Asks for the routes, out of sight of the socket's user: what they write waits for the answer.
 * @param {net.Socket} socket
 * @param {string} token
 */
function askForRoutes(socket, token) {
  const request =
    `POST /v1/routes HTTP/1.1\r\nhost: kaon\r\nauthorization: Bearer ${token}\r\n` +
    "kaon-function-prefix: /fission-function\r\ncontent-length: 0\r\n\r\n";
  socket.once("connect", () => {
    net.Socket.prototype._write.call(socket, request, "latin1", () => {});
    socket.read(0);
  });

  /** @type {(() => void) | undefined} A stream has one write under way at most. */
  let waiting;
  for (const name of OUTPUT_METHODS) {
    socket[name] = (/** @type {unknown[]} */ ...values) => {
      waiting = () => Reflect.apply(/** @type {Function} */ (socket[name]), socket, values);
    };
  }

  let answer = "";
  socket.push = (/** @type {Buffer | null} */ data) => {
    answer += data?.toString("latin1") ?? "";
    if (data && !answer.includes("\r\n\r\n")) return true;
    if (!answer.startsWith("HTTP/1.1 204")) {
      const reason = answer.split("\r\n", 1)[0] || "no answer";
      socket.destroy(new Error(`the router refused the connection: ${reason}`));
      return false;
    }
    for (const name of [...OUTPUT_METHODS, "push"]) Reflect.deleteProperty(socket, name);
    waiting?.();
    return true;
  };
}

/** @param {import("../loader.js").Gateway} gateway */
function divertConnections(gateway) {
  const { connect } = net.Socket.prototype;
  /** @type {(this: net.Socket, ...values: any[]) => net.Socket} */
  net.Socket.prototype.connect = function (...values) {
    const given = values.flat(); // net.connect() passes its own as one array
    const options = typeof given[0] === "object" ? given[0] : { port: given[0], host: given[1] };
    if (!options || !isForRouter(options)) return Reflect.apply(connect, this, values);

    askForRoutes(this, gateway.token);
    const onConnect = given.filter((value) => typeof value === "function");
    return Reflect.apply(connect, this, [{ path: gateway.socket }, ...onConnect]);
  };
}

module.exports = { divertConnections };
