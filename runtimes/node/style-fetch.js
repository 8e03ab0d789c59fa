// The `fetch` style: fetch(request, context) returns a web Response, or a promise of one.
"use strict";

const { loadApp } = require("./apps.js");
const { Context } = require("./event.js");
const loader = require("./loader.js");
const logs = require("./logs.js");
const replies = require("./replies.js");
const { serveConnection } = require("./server.js");

/** @typedef {import("./call.js").Call} Call */
/** @typedef {(request: Request, context: Context) => any} Fetch */

/** @type {WeakMap<Call, Request>} A Request that has been collected no longer aborts. */
const keptAlive = new WeakMap();

/**
 * @param {Call} call
 * @param {AbortSignal} signal
 */
function toRequest(call, signal) {
  // Web headers hold a character for each byte.
  const [first, ...lines] = Buffer.from(call.head).toString("latin1").split("\r\n").slice(0, -1);
  const method = first.slice(0, first.indexOf(" "));
  const headers = lines.map((line) => {
    const colon = line.indexOf(":");
    return [line.slice(0, colon), line.slice(colon + 2)];
  });
  const scheme = call.header("x-forwarded-proto") === "https" ? "https" : "http";
  const { origin } = new URL(`${scheme}://${call.header("host") || "localhost"}`);
  const body = call.body.length > 0 && method !== "GET" && method !== "HEAD" ? call.body : null;
  return new Request(origin + call.head.split(" ", 2)[1], { method, headers, body, signal });
}

/**
 * @param {Call} call
 * @param {AbortSignal} signal
 * @param {(request: Request) => any} fetch
 */
async function respond(call, signal, fetch) {
  let request;
  try {
    request = toRequest(call, signal);
  } catch (error) {
    // The web's rules are narrower than HTTP's: they have no TRACE, for one.
    return replies.send(call, new replies.Response(`${error}\n`, 400));
  }
  keptAlive.set(call, request);
  const response = await fetch(request);
  if (!(response instanceof Response)) {
    throw new TypeError("fetch() must return a Response; other values need --style event");
  }
  return replies.send(call, replies.fromWeb(response));
}

/**
 * @param {Fetch} fetch
 * @param {loader.About} about
 * @returns {import("./server.js").Answer}
 */
function adapt(fetch, about) {
  return (call) => {
    const { socket } = call.connection;
    const controller = new AbortController();
    const abort = () => logs.resumeCall(call, () => controller.abort());
    socket.on("end", abort).on("error", abort);
    respond(call, controller.signal, (request) => fetch(request, new Context(call, about)))
      .catch((error) => call.fail(error))
      .finally(() => socket.off("end", abort).off("error", abort));
  };
}

/** @type {import("./loader.js").Load} */
async function load(order) {
  const app = await loadApp(order, "fetch");
  const answer = adapt(typeof app === "function" ? app : app.fetch.bind(app), loader.about(order));
  new Response(); // loads the web's classes now, and not in the first call
  return (socket) => serveConnection(socket, answer);
}

module.exports = { load };
