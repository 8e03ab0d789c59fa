// Finds and imports the file that has the function's handler.
"use strict";

const fs = require("node:fs");
const Module = require("node:module");
const path = require("node:path");
const { pathToFileURL } = require("node:url");
const { CompileCache } = require("./cache.js");
const { LoadError } = require("./failures.js");

/**
 * @typedef {object} Identity
 * @property {string} name
 * @property {string} namespace
 * @property {string} [uid]
 * @property {number} revision
 * @property {string} runtime
 * @property {number} memory
 * @property {number} timeout
 */

/**
 * @typedef {{socket: string, token: string}} Gateway Where context.call() goes.
 * @typedef {Identity & {call?: Gateway}} About
 * @typedef {{entry: string, exports: any, name: string}} Code With the handler's name.
 * @typedef {object} Order The agent's `load` message.
 * @property {string} root
 * @property {string} handler
 * @property {string} style
 * @property {number} [concurrency]
 * @property {Record<string, string>} env
 * @property {Identity} function
 * @property {Gateway} [call]
 * @property {string} [libraries] The folder of what the style comes with.
 * @property {string} [cacheFrom]
 * @property {string} [cacheTo]
 */

/**
 * @callback Load
 * @param {Order} order
 * @param {{unref(): unknown}[]} ownSockets They keep the process alive.
 * @returns {Promise<(socket: import("node:net").Socket) => void>}
 */

const ENDINGS = [".js", ".mjs", ".cjs", "/index.js", "/index.mjs", "/index.cjs"];
const LARGEST_SOURCE_MAP = 1 << 20; // a bundler's would slow every start

/**
 * @param {string} root
 * @param {string} file A path without its ending.
 */
function findEntry(root, file) {
  const ending = ENDINGS.find((candidate) => fs.existsSync(`${root}/${file}${candidate}`));
  return path.join(root, ending ? file + ending : require("./entries.js").locate(root, file));
}

/**
 * Makes traces name the source that the entry was compiled from. Returns whether they will.
 * @param {string} entry
 */
function followSourceMaps(entry) {
  const map = `${entry}.map`;
  if (!fs.existsSync(map) || fs.statSync(map).size > LARGEST_SOURCE_MAP) return false;
  process.setSourceMapsEnabled(true);
  return true;
}

/**
 * Tries require() first, which is much the quicker, and whose work can be cached.
 * @param {string} entry
 * @returns {Promise<{exports: any}>} Wrapped, because an export may be named `then`.
 */
async function importEntry(entry) {
  if (!entry.endsWith(".mjs")) {
    try {
      return { exports: require(entry) };
    } catch (/** @type {any} */ error) {
      if (error instanceof SyntaxError && !process.features.require_module) {
        // This Node cannot tell an ES module by its syntax.
        const { isModuleSyntax } = require("./detect-modules.js");
        if (!isModuleSyntax(error) || !Module.register) throw error;
        Module.register(pathToFileURL(require.resolve("./detect-modules.js")));
      } else if (!["ERR_REQUIRE_ESM", "ERR_REQUIRE_ASYNC_MODULE"].includes(error?.code)) {
        throw error;
      }
    }
  }
  return { exports: await import(pathToFileURL(entry).href) };
}

/**
 * @param {Order} order
 * @param {string} entry
 * @param {() => void} [prepare] Runs first. What it requires of the libraries is cached too.
 */
async function loadFile({ root, libraries, env, cacheFrom, cacheTo }, entry, prepare) {
  process.chdir(root);
  Object.assign(process.env, env);

  // Node reads the source maps only of files that it compiles itself.
  const own = followSourceMaps(entry) ? `${root}/node_modules` : root;
  const cache = new CompileCache(libraries ? [own, libraries] : [own], cacheFrom, cacheTo);
  prepare?.();
  const { exports } = await importEntry(entry);
  cache.finish();
  return { entry, exports };
}

/**
 * @param {Order} order
 * @returns {Promise<Code>}
 */
async function loadCode(order) {
  const { root, handler } = order;
  const dot = handler.lastIndexOf(".");
  if (dot <= 0) {
    throw new LoadError(
      `the handler '${handler}' should be FILE.FUNCTION, such as index.${handler}`,
    );
  }
  const { entry, exports } = await loadFile(order, findEntry(root, handler.slice(0, dot)));
  return { entry, exports, name: handler.slice(dot + 1) };
}

/**
 * @param {Order} order
 * @returns {About}
 */
function about(order) {
  return { ...order.function, call: order.call };
}

module.exports = { ENDINGS, about, findEntry, loadCode, loadFile };
