// Finds and imports the function's handler.
"use strict";

const fs = require("node:fs");
const Module = require("node:module");
const path = require("node:path");
const { pathToFileURL } = require("node:url");
const { CompileCache } = require("./cache.js");
const { LoadError } = require("./failures.js");

/**
 * @typedef {{name: string, namespace: string, revision: number, runtime: string, memory: number}} About
 * @typedef {object} Order The agent's `load` message.
 * @property {string} root
 * @property {string} handler
 * @property {string} style
 * @property {Record<string, string>} env
 * @property {About} function
 * @property {string} [cacheFrom]
 * @property {string} [cacheTo]
 */

const ENDINGS = [".js", ".mjs", ".cjs", "/index.js", "/index.mjs", "/index.cjs"];
const MAX_NAMES_SHOWN = 30;

/** @param {string[]} names */
function listing(names) {
  const more = names.length > MAX_NAMES_SHOWN ? ` and ${names.length - MAX_NAMES_SHOWN} more` : "";
  return (names.slice(0, MAX_NAMES_SHOWN).join(", ") || "none") + more;
}

/**
 * The nearest first, and none from node_modules.
 * @param {string} root
 */
function listFiles(root) {
  const files = [];
  const folders = [""];
  for (const folder of folders) {
    for (const entry of fs.readdirSync(path.join(root, folder), { withFileTypes: true })) {
      const name = path.join(folder, entry.name);
      if (!entry.isDirectory()) files.push(name);
      else if (entry.name !== "node_modules") folders.push(name);
    }
  }
  return files;
}

/**
 * @param {string} root
 * @param {string} file A path without its ending.
 */
function findEntry(root, file) {
  const ending = ENDINGS.find((candidate) => fs.existsSync(`${root}/${file}${candidate}`));
  if (ending) return path.join(root, file + ending);
  if (
    file === "index" &&
    fs.existsSync(`${root}/package.json`) &&
    require(`${root}/package.json`).main
  ) {
    return require.resolve(`${root}/`);
  }
  throw new LoadError(`there is no ${file}.js; the files are: ${listing(listFiles(root))}`);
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
 * @returns {Promise<(...parameters: any[]) => unknown>}
 */
async function loadHandler({ root, handler, env, cacheFrom, cacheTo }) {
  const dot = handler.lastIndexOf(".");
  if (dot <= 0) {
    throw new LoadError(
      `the handler '${handler}' should be FILE.FUNCTION, such as index.${handler}`,
    );
  }
  const name = handler.slice(dot + 1);
  process.chdir(root);
  Object.assign(process.env, env);

  const entry = findEntry(root, handler.slice(0, dot));
  const cache = new CompileCache(root, cacheFrom, cacheTo);
  const { exports } = await importEntry(entry);
  cache.finish();

  const owner = [exports, exports?.default].find((place) => typeof place?.[name] === "function");
  if (owner) return owner[name].bind(owner);
  if (typeof exports === "function" && name === "handler") return exports;
  const found = Object.keys(exports ?? {}).filter((key) => typeof exports[key] === "function");
  throw new LoadError(`${entry} exports no function '${name}'; it exports: ${listing(found)}`);
}

module.exports = { loadHandler };
