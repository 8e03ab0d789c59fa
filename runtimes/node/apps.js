// Web apps as frameworks make them: how to load one, and which style an export is meant for.
"use strict";

const http = require("node:http");
const { setTimeout: sleep } = require("node:timers/promises");
const { HANDLER_ADVICE, LoadError, listing } = require("./failures.js");
const loader = require("./loader.js");
const { isForHttp } = require("./style-event.js");

const EVENT_PARAMETERS = /^(async\s+)?_?event\s*=>|^[\w\s$*]*\(\s*_?event\s*[,)]/;
const LISTEN_PATIENCE_MS = 30000;
const LISTEN_POLL_MS = 5;

const KINDS = {
  event: "a handler that takes (event, context)",
  fetch: "an app with a fetch() method",
  http: "a handler or app that takes (req, res)",
};

/**
 * The style that a value is surely written for. Most functions could be for any.
 * @param {any} value
 * @returns {keyof KINDS | undefined}
 */
function styleOf(value) {
  if (typeof value === "function") {
    if (isForHttp(value)) return "http";
    return EVENT_PARAMETERS.test(String(value)) ? "event" : undefined;
  }
  if (value instanceof http.Server || value?.server instanceof http.Server) return "http";
  if (typeof value?.callback === "function" && value.listen) return "http"; // Koa
  return typeof value?.fetch === "function" ? "fetch" : undefined;
}

/**
 * The exports that the handler's name can mean, the likeliest first.
 * @param {loader.Code} code
 * @returns {any[]}
 */
function candidates({ exports, name }) {
  const named = (/** @type {string} */ key) => [exports?.[key], exports?.default?.[key]];
  if (name !== "handler") return named(name);
  // A whole module comes after its parts, which may be named like an app's own properties.
  return [...named(name), exports?.default, ...named("app"), exports?.server, exports];
}

/**
 * @param {loader.Code} code
 * @param {keyof KINDS} style
 */
function find(code, style) {
  const fits = (/** @type {unknown} */ value) =>
    (styleOf(value) ?? (typeof value === "function" && style)) === style;
  return candidates(code).find(fits);
}

/**
 * Says why the code has nothing for this style.
 * @param {loader.Code} code
 * @param {keyof KINDS} style
 */
async function explainMismatch(code, style) {
  const { entry, exports, name } = code;
  const other = candidates(code)
    .map(styleOf)
    .find((found) => found && found !== style);
  if (other) {
    return new LoadError(`${entry} exports ${KINDS[other]}: deploy it with --style ${other}`);
  }
  await sleep(LISTEN_POLL_MS); // listen() may look its address up first
  if (name === "handler" && process.getActiveResourcesInfo().includes("TCPServerWrap")) {
    return new LoadError(`${entry} starts a server: deploy it with --style http`);
  }
  const found = Object.keys(exports ?? {}).filter((key) => typeof exports[key] === "function");
  const wanted = style === "event" ? "function" : "function or app";
  const lack = `${entry} exports no ${wanted} '${name}'`;
  return new LoadError(`${lack}; it exports: ${listing(found)}\n${HANDLER_ADVICE}`);
}

/**
 * Makes listen() succeed without a port, through which calls would get round the router.
 * @param {http.Server[]} servers Gains each server that asks to listen.
 */
function interceptListening(servers) {
  /** @type {(this: http.Server, ...parameters: any[]) => http.Server} */
  http.Server.prototype.listen = function (...parameters) {
    const port = Number(parameters[0]?.port ?? parameters[0]) || 0;
    const done = parameters.find((parameter) => typeof parameter === "function");
    if (done) this.once("listening", done);
    this.address = () => ({ address: "127.0.0.1", family: "IPv4", port });
    Object.defineProperty(this, "listening", { value: true, configurable: true });
    process.nextTick(() => this.emit("listening"));
    servers.push(this);
    return this;
  };
}

/**
 * Gives the app that the code exports, or else the server that it starts.
 * @param {loader.Order} order
 * @param {"fetch" | "http"} style
 */
async function loadApp(order, style) {
  process.env.NODE_ENV = "production"; // or Express shows its stack traces to every caller
  /** @type {http.Server[]} */
  const servers = [];
  interceptListening(servers);
  const resourcesAtRest = process.getActiveResourcesInfo().length;
  const code = await loader.loadCode(order);
  const app = find(code, style);
  if (app) return app;
  if (code.name !== "handler") throw await explainMismatch(code, style);

  // An app often connects to its database first, and listens afterwards.
  const deadline = Date.now() + (candidates(code).some(styleOf) ? 0 : LISTEN_PATIENCE_MS);
  while (servers.length === 0 && Date.now() < deadline) {
    await sleep(LISTEN_POLL_MS, undefined, { ref: false });
    if (process.getActiveResourcesInfo().length <= resourcesAtRest) break;
  }
  if (servers.length === 0) throw await explainMismatch(code, style);
  if (style === "http") return servers[0];
  throw new LoadError(`${code.entry} starts a server: export its app, or use --style http`);
}

module.exports = { explainMismatch, loadApp };
