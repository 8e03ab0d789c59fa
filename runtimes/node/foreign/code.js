// Finds and loads code that was written for another platform, with the libraries that it expects.
"use strict";

const fs = require("node:fs");
const Module = require("node:module");
const path = require("node:path");
const { BUILT_ENTRY, isFile, search } = require("../entries.js");
const { HANDLER_ADVICE, LoadError, listing } = require("../failures.js");
const loader = require("../loader.js");

const SCRIPT = /\.[cm]?js$/;
const ADDED_BY_BUILDS = ["node_modules", path.dirname(BUILT_ENTRY)];

/**
 * The file that the code consists of, if there is only one.
 * @param {string} root
 */
function loneFile(root) {
  const [name, ...others] = fs.readdirSync(root).filter((name) => !ADDED_BY_BUILDS.includes(name));
  return name && others.length === 0 && isFile(path.join(root, name)) ? name : undefined;
}

/**
 * The file to start from when the handler names none.
 * @param {string} root
 */
function obviousFile(root) {
  const scripts = fs.readdirSync(root).filter((name) => SCRIPT.test(name));
  if (scripts.length === 1) return scripts[0];
  const { main } = isFile(`${root}/package.json`) ? require(`${root}/package.json`) : { main: "" };
  const stems = [main, "index", "main"].filter((stem) => stem && typeof stem === "string");
  const candidates = stems.flatMap((stem) => ["", ...loader.ENDINGS].map((end) => stem + end));
  const named = candidates.find((name) => isFile(path.join(root, name)));
  return named ?? search(root, "index", loader.ENDINGS) ?? scripts.sort()[0];
}

/**
 * @param {string} root
 * @param {string} file From the handler, with or without its ending. It may be empty.
 */
function findEntry(root, file) {
  if (isFile(`${root}/${BUILT_ENTRY}`)) return loader.findEntry(root, file);
  const spelledOut = SCRIPT.test(file) && isFile(path.join(root, file)) ? file : undefined;
  const found = loneFile(root) ?? (file ? spelledOut : obviousFile(root));
  return found ? path.join(root, found) : loader.findEntry(root, file || "index");
}

/**
 * FILE.EXPORT, where the export may be left out, or both.
 * @param {string} handler
 */
function splitHandler(handler) {
  const dot = SCRIPT.test(handler) ? -1 : handler.lastIndexOf(".");
  if (dot < 0) return { file: handler, name: "" };
  return { file: handler.slice(0, dot), name: handler.slice(dot + 1) };
}

/**
 * @param {{entry: string, exports: any}} code
 * @param {string} name Empty for the default export, or else the obvious one.
 * @returns {{handler: Function, name: string}} The default export has no name.
 */
function findExport({ entry, exports }, name) {
  // An ES module's view of CommonJS, and CommonJS that was compiled from one, add a level.
  const places = [exports, exports?.default];
  const names = places
    .flatMap((place) => Object.keys(place ?? {}).filter((key) => typeof place[key] === "function"))
    .filter((key, index, all) => key !== "module.exports" && all.indexOf(key) === index);

  const unnamed = [...places, exports?.default?.default].find((it) => typeof it === "function");
  if (!name && unnamed) return { handler: unnamed, name };
  name ||= names.length === 1 ? names[0] : "handler";
  for (const place of places) {
    const handler = name.split(".").reduce((owner, key) => owner?.[key], place);
    const isBuiltIn = handler === Reflect.get(Function.prototype, name);
    if (typeof handler === "function" && !isBuiltIn) return { handler, name };
  }
  const lack = `${entry} exports no function '${name}'`;
  throw new LoadError(`${lack}; it exports: ${listing(names)}\n${HANDLER_ADVICE}`);
}

/**
 * Lets require() fall back on the libraries. For `import`, /node_modules is a link to them.
 * @param {loader.Order} order
 */
function offerLibraries({ libraries }) {
  const folders = [process.env.NODE_PATH, libraries && `${libraries}/node_modules`];
  process.env.NODE_PATH = folders.filter(Boolean).join(":");
  /** @type {any} */ (Module)._initPaths();
}

/**
 * An adapter's own copy of a library, whichever version the function brings.
 * @param {loader.Order} order
 * @param {string} name
 */
function requireLibrary({ libraries, style }, name) {
  if (!libraries) throw new LoadError(`the ${style} style needs ${name}, which was not installed`);
  return require(`${libraries}/node_modules/${name}`);
}

/**
 * @param {loader.Order} order
 * @param {string} entry
 * @param {() => void} prepare Runs with the function's variables set, before its code.
 */
function loadFile(order, entry, prepare) {
  return loader.loadFile(order, entry, () => {
    offerLibraries(order);
    prepare();
  });
}

/**
 * Sets the variables that the function has not set itself.
 * @param {Record<string, string>} variables
 */
function defaultVariables(variables) {
  for (const [name, value] of Object.entries(variables)) process.env[name] ??= value;
}

module.exports = {
  defaultVariables,
  findEntry,
  findExport,
  loadFile,
  requireLibrary,
  splitHandler,
};
