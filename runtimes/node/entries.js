// Finds the file to start from when the handler does not spell it out. Builds use this too.
"use strict";

const fs = require("node:fs");
const path = require("node:path");
const { HANDLER_ADVICE, LoadError, listing } = require("./failures.js");
const { ENDINGS } = require("./loader.js");

/** A build leaves the path of the compiled entry here. */
const BUILT_ENTRY = ".kaon/entry";
const TYPESCRIPT_ENDINGS = [".ts", ".mts", ".cts", ".tsx", "/index.ts", "/index.tsx"];
const USUAL_FOLDERS = ["", "dist/", "build/", "src/"];
const USUAL_NAMES = ["index", "server", "app", "main"];

/**
 * The nearest first, and none from node_modules.
 * @param {string} root
 */
function listFiles(root) {
  /** @type {string[]} */
  const files = [];
  const folders = [""];
  for (const folder of folders) {
    for (const entry of fs.readdirSync(path.join(root, folder), { withFileTypes: true })) {
      const name = path.join(folder, entry.name);
      if (entry.name !== "node_modules") (entry.isDirectory() ? folders : files).push(name);
    }
  }
  return files;
}

/**
 * The files that package.json starts from, with or without their endings.
 * @param {string} root
 * @returns {string[]}
 */
function declaredEntries(root) {
  const manifest = path.resolve(root, "package.json");
  if (!fs.existsSync(manifest)) return [];
  const { main, scripts } = require(manifest);
  const start = /\b(?:node|nodemon|tsx|ts-node)\s+(?:(?:-r\s+\S+|--\S+)\s+)*([^\s-]\S*)/;
  return [main, start.exec(scripts?.start)?.[1]].filter((name) => typeof name === "string");
}

/**
 * The path under root of the file that a handler means, if there is one.
 * @param {string} root
 * @param {string} file From the handler. The default, `index`, stands for any usual entry.
 * @param {string[]} endings
 */
function search(root, file, endings) {
  /** @param {string} stem */
  const withEndings = (stem) => endings.map((ending) => stem + ending);
  const candidates = withEndings(file);
  if (file === "index") {
    const usual = USUAL_FOLDERS.flatMap((folder) => USUAL_NAMES.map((name) => folder + name));
    for (const name of declaredEntries(root)) {
      if (["", ...endings].includes(path.extname(name))) candidates.push(name);
      candidates.push(...withEndings(name));
    }
    candidates.push(...[...usual, "handler", "src/handler"].flatMap(withEndings));
  }
  const found = candidates.find((name) => isFile(path.join(root, name)));
  return found && path.normalize(found);
}

/** @param {string} file */
function isFile(file) {
  return fs.existsSync(file) && fs.statSync(file).isFile();
}

/**
 * Like search(), but only for what Node can run, and throws if there is none.
 * @param {string} root
 * @param {string} file
 */
function locate(root, file) {
  if (isFile(`${root}/${BUILT_ENTRY}`)) return fs.readFileSync(`${root}/${BUILT_ENTRY}`, "utf8");
  const found = search(root, file, ENDINGS);
  if (found) return found;
  const source = search(root, file, TYPESCRIPT_ENDINGS);
  if (source) throw new LoadError(`${source} has to be compiled: deploy it without --no-build`);
  const files = listing(listFiles(root));
  throw new LoadError(`there is no ${file}.js; the files are: ${files}\n${HANDLER_ADVICE}`);
}

module.exports = { BUILT_ENTRY, TYPESCRIPT_ENDINGS, isFile, listFiles, locate, search };
