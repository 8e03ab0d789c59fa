// The `compile` step: runs the build script or TypeScript, and notes where the handler ended up.
"use strict";

const fs = require("node:fs");
const path = require("node:path");
const { BUILT_ENTRY, TYPESCRIPT_ENDINGS, listFiles, search } = require("../entries.js");
const { ENDINGS } = require("../loader.js");
const managers = require("./managers.js");
const nested = require("./nested.js");
const { isTypeScript, readManifest, removeByteOrderMarks } = require("./project.js");
const { BuildError, perform, run } = require("./step.js");
const typescript = require("./typescript.js");

/** When each JavaScript file was last written. */
function listScripts() {
  const scripts = listFiles(".").filter((file) => /\.[cm]?js$/.test(file));
  return new Map(scripts.map((file) => [file, fs.lstatSync(file).mtimeMs]));
}

/** @param {Map<string, number>} before */
function writtenSince(before) {
  return [...listScripts()]
    .filter(([file, time]) => before.get(file) !== time)
    .map(([file]) => file);
}

/**
 * How many parts two paths share at their ends, apart from the files' endings.
 * @param {string[]} files
 */
function likeness(...files) {
  const [a, b] = files.map((file) =>
    file
      .replace(/\.\w+$/, "")
      .split("/")
      .reverse(),
  );
  const difference = a.findIndex((part, index) => part !== b[index]);
  return difference < 0 ? a.length : difference;
}

/**
 * The new file that a source became, whichever tool wrote it and wherever.
 * @param {string | undefined} source
 * @param {Map<string, number>} before
 */
function findCompiled(source, before) {
  if (!source) return undefined;
  const alike = writtenSince(before).filter((file) => likeness(source, file) > 0);
  return alike.sort((a, b) => likeness(source, b) - likeness(source, a))[0]; // or the nearest
}

/** @param {import("./project.js").Manifest} manifest */
async function runBuildScript(manifest) {
  const callsManager = /\b(pnpm|yarn)\b/.test(Object.values(manifest.scripts ?? {}).join(" "));
  if (callsManager) await managers.provide(managers.choose(manifest));
  await run("npm", ["run", "build"]);
}

/** @param {string} [source] */
async function runTypeScript(source) {
  const before = listScripts();
  await typescript.compile(source);
  writtenSince(before).forEach(typescript.completeImports);
}

/**
 * The TypeScript file that the handler means, unless it means some JavaScript more clearly.
 * @param {string} file
 */
function findSource(file) {
  const nearest = search(".", file, [...TYPESCRIPT_ENDINGS, ...ENDINGS]);
  return nearest && isTypeScript(nearest) ? nearest : undefined;
}

/**
 * The handler's file, without its ending. Some styles need no handler to be named.
 * @param {string[]} files
 */
function handlerFile(files) {
  const sources = files.filter((file) => isTypeScript(file) || /\.[cm]?js$/.test(file));
  const handler = process.env.KAON_HANDLER || (sources.length === 1 ? sources[0] : "index");
  return handler.replace(/\.[^.]*$/, "");
}

async function compile() {
  const files = listFiles(".");
  removeByteOrderMarks(files);
  const manifest = readManifest();
  nested.restore();
  // With these, a compiler would take the output of an earlier build for its own.
  for (const record of files.filter((name) => name.endsWith(".tsbuildinfo"))) fs.rmSync(record);
  const file = handlerFile(files);
  const source = findSource(file);
  // Fission and Kubeless run no build script, so one that a source has may well be for elsewhere.
  if (!source && process.argv.includes("--only-typescript")) return;
  const before = listScripts();

  if (manifest.scripts?.build) {
    await runBuildScript(manifest);
    // The script may only have checked types, or built something else.
    if (findSource(file) && !findCompiled(source, before)) await runTypeScript(source);
  } else if (source || (fs.existsSync("tsconfig.json") && files.some(isTypeScript))) {
    await runTypeScript(source);
  }

  const remaining = findSource(file);
  if (!remaining) return; // the runtime finds JavaScript by itself
  const entry = findCompiled(remaining, before);
  if (!entry) throw new BuildError(`${remaining} was not compiled: see include in tsconfig.json`);
  fs.mkdirSync(path.dirname(BUILT_ENTRY), { recursive: true });
  fs.writeFileSync(BUILT_ENTRY, entry);
}

perform(compile);
