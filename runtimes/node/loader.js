// Finds and imports the file that has the function's handler.
"use strict";

const fs = require("node:fs");
const Module = require("node:module");
const path = require("node:path");
const { pathToFileURL } = require("node:url");
const { CompileCache } = require("./cache.js");
const { LoadError } = require("./failures.js");

/**
 * @typedef {{name: string, namespace: string, revision: number, runtime: string, memory: number}} Identity
 * @typedef {{socket: string, token: string}} Gateway Where context.call() goes.
 * @typedef {Identity & {call?: Gateway}} About
 * @typedef {{entry: string, exports: any, name: string}} Code With the handler's name.
 * @typedef {object} Order The agent's `load` message.
 * @property {string} root
 * @property {string} handler
 * @property {string} style
 * @property {Record<string, string>} env
 * @property {Identity} function
 * @property {Gateway} [call]
 * @property {string} [cacheFrom]
 * @property {string} [cacheTo]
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
 * @returns {Promise<Code>}
 */
async function loadCode({ root, handler, env, cacheFrom, cacheTo }) {
  const dot = handler.lastIndexOf(".");
  if (dot <= 0) {
    throw new LoadError(
      `the handler '${handler}' should be FILE.FUNCTION, such as index.${handler}`,
    );
  }
  process.chdir(root);
  Object.assign(process.env, env);

  const entry = findEntry(root, handler.slice(0, dot));
  const cache = new CompileCache(root, cacheFrom, cacheTo, followSourceMaps(entry));
  const { exports } = await importEntry(entry);
  cache.finish();
  return { entry, exports, name: handler.slice(dot + 1) };
}

/**
 * @param {Order} order
 * @returns {About}
 */
function about(order) {
  return { ...order.function, call: order.call };
}

module.exports = { ENDINGS, about, loadCode };
