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

/**
 * The function holds the socket, so the router is told which replies are real. The header goes in
 * behind the status line, where the function can neither see nor remove it.
 * @param {any} response
 * @param {string | undefined} id
 */
function nameRequest(response, id) {
  if (id === undefined) return;
  const storeHeader = response._storeHeader;
  response._storeHeader = (/** @type {string} */ statusLine, /** @type {unknown} */ headers) =>
    storeHeader.call(response, `${statusLine}kaon-reply-to: ${id}\r\n`, headers);
}

/**
 * Node keeps the status message and the framing of a head that it has refused, for the next one.
 * @param {http.ServerResponse} response
 */
function forgetRefusedHead(response) {
  const hasBody = response.req.method !== "HEAD";
  Object.assign(response, { statusMessage: "", chunkedEncoding: false, _hasBody: hasBody });
}

/** What the log and the context need of a call. */
class Exchange {
  /**
   * @param {http.IncomingMessage} request
   * @param {http.ServerResponse} response
   */
  constructor(request, response) {
    this.headers = request.headers;
    this.response = response;
    nameRequest(response, this.header("kaon-request-id"));
  }

  /** @param {string} name */
  header(name) {
    return this.headers[name]?.toString();
  }

  /** Only the head's text has the headers that were given to writeHead(). */
  get isLasting() {
    return Boolean(Reflect.get(this.response, "_header")?.includes("text/event-stream"));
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
    forgetRefusedHead(response);
    writeHead.call(response, 500, {
      "kaon-failure": failures.isOutOfMemory(error) ? "out-of-memory" : "handler",
      "content-type": "text/plain; charset=utf-8",
      "content-length": Buffer.byteLength(trace),
    });
    end.call(response, trace, "utf8");
  }
}

/** The same for a WebSocket, whose handshake and frames are the function's own affair. */
class Upgrade {
  isLasting = true;
  /** @type {(() => void) | undefined} Says goodbye, where a style knows how. */
  onFailure;

  /**
   * @param {http.IncomingMessage} request
   * @param {import("node:net").Socket} socket
   */
  constructor(request, socket) {
    this.headers = request.headers;
    this.socket = socket;
    this.writtenBefore = socket.bytesWritten;
  }

  /** @param {string} name */
  header(name) {
    return this.headers[name]?.toString();
  }

  /** @param {unknown} error */
  fail(error) {
    const trace = failures.log(error, "", this);
    this.onFailure?.();
    if (this.socket.bytesWritten === this.writtenBefore) {
      const length = `content-length: ${Buffer.byteLength(trace)}`;
      this.socket.write(`HTTP/1.1 500 \r\nkaon-failure: handler\r\n${length}\r\n\r\n${trace}`);
    }
    this.socket.destroySoon();
  }
}

/** The server's events that begin a call. Node emits "upgrade" only if it has a listener. */
const CALLS = new Map(Object.entries({ request: Exchange, upgrade: Upgrade }));

/**
 * The parser emits a body's events outside any call, but their listeners belong to this one.
 * @param {import("node:events").EventEmitter} stream
 * @param {logs.Call} exchange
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
 * @param {http.Server} server
 * @param {string} event
 * @param {unknown[]} values
 * @param {logs.Call} exchange
 */
function dispatch(server, event, values, exchange) {
  try {
    for (const listener of server.rawListeners(event)) {
      const result = listener.apply(server, values);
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
    const Kind = CALLS.get(event);
    if (!Kind) return Reflect.apply(emit, server, [event, ...values]);
    const [request, output] = values; // a response, or the socket
    const exchange = new Kind(request, output);
    request.kaon = new Context(exchange, about);
    claimEvents(request, exchange);
    claimEvents(output, exchange);
    output.once("close", () => logs.endCall(exchange));
    logs.beginCall(exchange, () => dispatch(server, event, values, exchange));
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

module.exports = { Upgrade, forgetRefusedHead, load, serveApp };
