// The `fission` style: (context) returns {status, body, headers}, or (context, callback) calls back.
"use strict";

const http = require("node:http");
const { Readable, pipeline } = require("node:stream");
const failures = require("./failures.js");
const code = require("./foreign/code.js");
const express = require("./foreign/express.js");
const { divertConnections } = require("./foreign/fission-router.js");
const { serveSockets } = require("./foreign/fission-sockets.js");
const { serveApp } = require("./style-http.js");

/** @typedef {import("./loader.js").Order} Order */

const VARIABLE = "x-fission-params-";

/** @param {any} library */
function makeParsers({ json, raw, text, urlencoded }) {
  const limit = process.env.BODY_PARSER_LIMIT || "1mb";
  return [
    json({ limit }),
    urlencoded({ limit, extended: false }),
    text({ limit, type: "text/*" }),
    raw({ limit }),
  ];
}

/**
 * Adds what Fission's router would have.
 * @param {express.Request} request
 * @param {Order["function"]} about
 */
function addHeaders({ headers, url }, about) {
  // Only a direct call, as from `fission fn test`, may bring variables of its own.
  if (headers["kaon-trigger"]) {
    for (const name in headers) if (name.startsWith(VARIABLE)) delete headers[name];
  }
  for (const [name, value] of new URLSearchParams(headers["kaon-params"]?.toString())) {
    headers[VARIABLE + name.toLowerCase()] = value.replace(/\p{Cc}/gu, " ");
  }
  headers["x-fission-function-uid"] = about.uid;
  headers["x-fission-function-name"] = about.name;
  headers["x-fission-function-namespace"] = about.namespace;
  headers["x-fission-function-resourceversion"] = String(about.revision);
  headers["x-fission-full-url"] = headers["kaon-target"] ?? url;
  headers["x-fission-request-id"] = headers["kaon-request-id"];
  if (headers["x-forwarded-host"]) headers.forwarded ??= `host=${headers["x-forwarded-host"]};`;
}

/**
 * Without a status, the function is answering by itself.
 * @param {express.Response} response
 * @param {unknown} status
 * @param {any} body
 * @param {object} [headers]
 */
function send(response, status, body, headers) {
  if (!status) return;
  response.status(Number(status)).set(headers ?? {});
  const stream = body?.[Symbol.toStringTag] === "ReadableStream" ? Readable.fromWeb(body) : body;
  if (typeof stream?.pipe !== "function") response.send(body);
  else pipeline(stream, response, (error) => error && failures.log(error, ""));
}

/**
 * @param {Function} handler
 * @param {express.Request} request
 * @param {express.Response} response
 */
async function call(handler, request, response) {
  /** @param {unknown} error */
  const fail = (error) => express.fail(response, error, "Internal server error");
  /** @type {(status: unknown, body: unknown, headers?: object) => void} */
  const callback = (status, body, headers) => {
    try {
      send(response, status, body, headers);
    } catch (error) {
      fail(error);
    }
  };

  try {
    if (handler.length >= 2) {
      await handler({ request, response }, callback);
    } else {
      const result = await handler({ request, response });
      callback(result?.status, result?.body, result?.headers);
    }
  } catch (error) {
    fail(error);
  }
}

/** @type {import("./loader.js").Load} */
async function load(order) {
  const { file, name } = code.splitHandler(order.handler);
  /** @type {any} */
  let app;
  const loaded = await code.loadFile(order, code.findEntry(order.root, file), () => {
    app = express.makeApp(order, makeParsers);
    if (order.call) divertConnections(order.call);
  });
  // Of a lone file, a bare word may as well name an export.
  const bare = !name && typeof loaded.exports?.[file] === "function" && !loaded.exports.default;
  const { handler } = code.findExport(loaded, bare ? file : name);

  app.use((/** @type {express.Request} */ request, /** @type {express.Response} */ response) => {
    addHeaders(request, order.function);
    call(handler, request, response);
  });
  return serveApp(http.createServer(app).on("upgrade", serveSockets(handler, order)), order);
}

module.exports = { load };
