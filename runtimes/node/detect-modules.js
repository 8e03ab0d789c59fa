// A loader hook for Node before 20.19, which takes a .js file for CommonJS whatever it holds.
"use strict";

const fs = require("node:fs");
const vm = require("node:vm");

/** @param {unknown} error From compiling a file as CommonJS. */
function isModuleSyntax(error) {
  return /import statement|token 'export'|import\.meta|await is only valid/.test(String(error));
}

/** @type {import("node:module").LoadHook} */
async function load(url, context, nextLoad) {
  if (context.format === "commonjs" && url.endsWith(".js")) {
    const source = fs.readFileSync(new URL(url), "utf8");
    try {
      vm.compileFunction(source);
    } catch (error) {
      if (isModuleSyntax(error)) return { format: "module", source, shortCircuit: true };
    }
  }
  return nextLoad(url, context);
}

module.exports = { isModuleSyntax, load };
