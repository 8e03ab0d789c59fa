// The `http` style: (req, res) handlers, apps and servers. Node's own server reads the connections.
"use strict";

const http = require("node:http");
const { loadApp } = require("./apps.js");
const { Context } = require("./event.js");
const failures = require("./failures.js");
const loader = require("./loader.js");
const logs = require("./logs.js");

/** The router has applied its own limits, and decides how long a connection lasts. */
const SERVER_SETTINGS = {
  headersTimeout: 0,
  keepAliveTimeout: 0,
  maxHeaderSize: 1 << 20,
  maxRequestsPerSocket: 0,
  requestTimeout: 0,
  requireHostHeader: false,
  timeout: 0,
};

/** As behind any local proxy. Apps that limit or log by address fail without one. */
const PEER = { remoteAddress: { value: "127.0.0.1" }, remoteFamily: { value: "IPv4" } };

/** What the log and the context need of a call. */
class Exchange {
  /**
   * @param {http.IncomingMessage} request
   * @param {http.ServerResponse} response
   */
  constructor(request, response) {
    this.headers = request.headers;
    this.response = response;
  }

  /** @param {string} name */
  header(name) {
    return this.headers[name]?.toString();
  }

  /** @param {unknown} error */
  fail(error) {
    const trace = failures.log(error, "", this);
    const { response } = this;
    if (response.writableEnded) return;
    if (response.headersSent) {
      response.socket?.destroySoon();
      return;
    }
    // Middleware may have wrapped the response's own methods, to compress what passes.
    const { end, writeHead } = http.ServerResponse.prototype;
    for (const name of response.getHeaderNames()) response.removeHeader(name);
    writeHead.call(response, 500, {
      "kaon-failure": failures.isOutOfMemory(error) ? "out-of-memory" : "handler",
      "content-type": "text/plain; charset=utf-8",
      "content-length": Buffer.byteLength(trace),
    });
    end.call(response, trace, "utf8");
  }
}

/**
 * The parser emits a body's events outside any call, but their listeners belong to this one.
 * @param {http.IncomingMessage | http.ServerResponse} stream
 * @param {Exchange} exchange
 */
function claimEvents(stream, exchange) {
  const { emit } = stream;
  stream.emit = (/** @type {string} */ event, /** @type {any[]} */ ...values) => {
    if (stream.listenerCount(event) === 0) return emit.call(stream, event, ...values);
    try {
      return logs.resumeCall(exchange, () => emit.call(stream, event, ...values));
    } catch (error) {
      exchange.fail(error);
      return true;
    }
  };
}

/**
 * @param {Function[]} listeners
 * @param {http.Server} server
 * @param {http.IncomingMessage} request
 * @param {Exchange} exchange
 */
function dispatch(listeners, server, request, exchange) {
  try {
    for (const listener of listeners) {
      const result = listener.call(server, request, exchange.response);
      if (result instanceof Promise) result.catch((error) => exchange.fail(error));
    }
  } catch (error) {
    exchange.fail(error);
  }
}

/**
 * Makes each of the server's requests a call.
 * @param {http.Server} server
 * @param {loader.About} about
 */
function takeOver(server, about) {
  const { emit } = server;
  server.emit = (/** @type {string} */ event, /** @type {any[]} */ ...values) => {
    if (event !== "request") return Reflect.apply(emit, server, [event, ...values]);
    const [request, response] = values;
    const exchange = new Exchange(request, response);
    request.kaon = new Context(exchange, about);
    claimEvents(request, exchange);
    claimEvents(response, exchange);
    response.once("close", () => logs.endCall(exchange));
    const listeners = server.rawListeners("request");
    logs.beginCall(exchange, () => dispatch(listeners, server, request, exchange));
    return true;
  };
  Object.assign(server, SERVER_SETTINGS);
}

/**
 * @param {any} app
 * @returns {Promise<http.Server>}
 */
async function serverFor(app) {
  if (app instanceof http.Server) return app;
  if (typeof app === "function") return http.createServer(app);
  if (!(app.server instanceof http.Server)) return http.createServer(app.callback());
  await app.ready?.(); // Fastify
  return app.server;
}

/**
 * @param {any} app
 * @param {loader.Order} order
 * @returns {Promise<(socket: import("node:net").Socket) => void>}
 */
async function serveApp(app, order) {
  const server = await serverFor(app);
  takeOver(server, loader.about(order));
  return (socket) => {
    socket.allowHalfOpen = true; // as on the sockets that the server accepts for itself
    server.emit("connection", Object.defineProperties(socket, PEER));
  };
}

/** @type {loader.Load} */
async function load(order) {
  return serveApp(await loadApp(order, "http"), order);
}

module.exports = { load, serveApp };
