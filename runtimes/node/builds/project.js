// What the source in the working folder says about itself.
"use strict";

const fs = require("node:fs");
const { BuildError } = require("./step.js");

/**
 * @typedef {object} Manifest A package.json.
 * @property {Record<string, string>} [dependencies]
 * @property {Record<string, string>} [devDependencies]
 * @property {Record<string, string>} [optionalDependencies]
 * @property {Record<string, string>} [peerDependencies]
 * @property {Record<string, string>} [scripts]
 * @property {string} [packageManager]
 * @property {unknown} [workspaces]
 */

const TOOL_FILES = /(^|\/)(package(-lock)?\.json|npm-shrinkwrap\.json|yarn\.lock|pnpm-.*\.yaml)$/;
const BYTE_ORDER_MARKS = { efbbbf: "utf-8", fffe: "utf-16le", feff: "utf-16be" };

/**
 * Rewrites the tools' files as plain UTF-8: not every tool reads what Windows editors save.
 * @param {string[]} files
 */
function removeByteOrderMarks(files) {
  for (const file of files.filter((name) => TOOL_FILES.test(name) || name === ".npmrc")) {
    const data = fs.readFileSync(file);
    for (const [mark, encoding] of Object.entries(BYTE_ORDER_MARKS)) {
      if (!data.toString("hex", 0, 3).startsWith(mark)) continue;
      fs.writeFileSync(file, new TextDecoder(encoding).decode(data));
    }
  }
}

/**
 * An absent file says nothing.
 * @param {string} file
 * @returns {Manifest}
 */
function readManifest(file = "package.json") {
  if (!fs.existsSync(file)) return {};
  const text = fs.readFileSync(file, "utf8");
  let manifest;
  try {
    manifest = JSON.parse(text);
  } catch (error) {
    const { message } = /** @type {Error} */ (error);
    const position = /at position (\d+)/.exec(message)?.[1];
    const line = position ? `:${text.slice(0, Number(position)).split("\n").length}` : "";
    throw new BuildError(`${file}${line}: ${message}`);
  }
  if (manifest?.constructor !== Object) throw new BuildError(`${file} should hold a JSON object`);
  return manifest;
}

/** @param {string} file */
function isTypeScript(file) {
  return /\.([cm]?ts|tsx)$/.test(file) && !/\.d\.[cm]?ts$/.test(file);
}

module.exports = { isTypeScript, readManifest, removeByteOrderMarks };
