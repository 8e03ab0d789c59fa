// Compiles with the project's own TypeScript, or else with one that is fetched for it.
"use strict";

const fs = require("node:fs");
const path = require("node:path");
const { fetchTools } = require("./managers.js");
const { ToolError, run } = require("./step.js");

const TYPESCRIPT = "typescript@5.9.3";
const NODE_TYPES = "@types/node@22.20.8";
const COMPILER = "node_modules/typescript/bin/tsc";

/** Whatever the project's own settings, there must be JavaScript to run, and maps for traces. */
const EMIT = [
  ["--pretty", "false"],
  ["--noEmit", "false"],
  ["--emitDeclarationOnly", "false"],
  ["--inlineSourceMap", "false"],
  ["--sourceMap"],
].flat();

/** For a source with no tsconfig.json. Not strict, so that types can be left out. */
const DEFAULTS = [
  ["--target", "es2022"],
  ["--lib", "es2022"],
  ["--module", "nodenext"],
  ["--strict", "false"],
  ["--resolveJsonModule"],
  ["--skipLibCheck"],
].flat();

const ONLY_IN_MODULES = /error TS(1309|1470):/; // top-level await, and import.meta
// tsc writes each import or export statement on one line.
const RELATIVE_IMPORT = /(^(?:import|export) (?:.* from )?|\bimport\()(["'])(\.\.?(?:\/.*?)?)\2/gm;

/**
 * Lets `import "./a.ts"` work once it is compiled, where the compiler can do that.
 * @param {string} home The folder whose node_modules has the compiler.
 */
function extensionOptions(home) {
  const manifest = fs.readFileSync(`${home}/node_modules/typescript/package.json`, "utf8");
  const [major, minor] = JSON.parse(manifest).version.split(".").map(Number);
  return major * 100 + minor >= 507 ? ["--rewriteRelativeImportExtensions"] : [];
}

/** @param {string} [entry] Needed if there is no tsconfig.json. */
async function compile(entry) {
  const tools = () => fetchTools([TYPESCRIPT, NODE_TYPES]);
  const home = fs.existsSync(COMPILER) ? "." : await tools();
  const words = [`${home}/${COMPILER}`, ...EMIT, ...extensionOptions(home)];
  const configured = fs.existsSync("tsconfig.json");
  if (!fs.existsSync("node_modules/@types/node") && (!configured || home !== ".")) {
    words.push("--typeRoots", `node_modules/@types,${await tools()}/node_modules/@types`);
  }
  if (!configured) words.push(...DEFAULTS, "--types", "node", `./${entry}`);

  console.log(`tsc ${configured ? "--project tsconfig.json" : entry}`);
  try {
    await run(process.execPath, words);
  } catch (error) {
    const isModule = error instanceof ToolError && ONLY_IN_MODULES.test(error.output);
    if (!isModule || fs.existsSync("package.json")) throw error;
    console.log("Compiling it again, as an ES module");
    fs.writeFileSync("package.json", '{"type": "module"}\n');
    await run(process.execPath, words);
  }
}

/**
 * Projects made for a bundler import "./a", where Node needs "./a.js".
 * @param {string} file What tsc wrote.
 */
function completeImports(file) {
  /** @param {string} specifier */
  function complete(specifier) {
    const target = path.join(path.dirname(file), specifier);
    return specifier + ([".js", "/index.js"].find((end) => fs.existsSync(target + end)) ?? "");
  }
  const text = fs.readFileSync(file, "utf8").replace(RELATIVE_IMPORT, (_, start, quote, name) => {
    return start + quote + complete(name) + quote;
  });
  fs.writeFileSync(file, text);
}

module.exports = { compile, completeImports };
