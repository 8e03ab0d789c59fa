// usage: node build.mjs SOURCE LICENCES DEPFILE
// Bundles the console, and writes its files as the C table that src/controller/console_files.h
// declares. DEPFILE tells Ninja what they were made from.

import { createHash } from "node:crypto";
import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { basename, dirname, extname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { gzipSync } from "node:zlib";

import { build } from "esbuild";

/** @typedef {{ name: string, bytes: Uint8Array, isLasting: boolean }} File */

const HERE = dirname(fileURLToPath(import.meta.url));
const MAIN = "src/main.tsx";
const ICON = "icon.svg";
const PAGE = "index.html";

/** @type {Record<string, string>} */
const MEDIA_TYPES = {
  ".css": "text/css; charset=utf-8",
  ".html": "text/html; charset=utf-8",
  ".js": "text/javascript; charset=utf-8",
  ".svg": "image/svg+xml",
  ".txt": "text/plain; charset=utf-8",
};

function bundle() {
  return build({
    absWorkingDir: HERE,
    entryPoints: [MAIN, ICON],
    entryNames: "[name]-[hash]",
    outdir: "out",
    write: false,
    metafile: true,
    bundle: true,
    splitting: true,
    minify: true,
    format: "esm",
    target: ["chrome111", "firefox113", "safari16.4"],
    loader: { ".svg": "copy" },
    legalComments: "none", // licenses.txt has them in full
    logLevel: "warning",
  });
}

/**
 * The page, with the names that the bundler gave to what it loads.
 * @param {import("esbuild").Metafile} metafile
 */
function page(metafile) {
  const outputs = Object.entries(metafile.outputs);
  const [script, main] = outputs.find(([, output]) => output.entryPoint === MAIN) ?? [];
  const [icon] = outputs.find(([, output]) => ICON in output.inputs) ?? [];
  /** @type {Record<string, string | undefined>} */
  const paths = { script, icon, style: main?.cssBundle };

  return readFileSync(join(HERE, PAGE), "utf8").replace(/\{(\w+)\}/g, (_, part) => {
    const path = paths[part];
    if (!path) throw new Error(`the bundle has no ${part} for ${PAGE}`);
    return basename(path);
  });
}

/**
 * The licence of each library that is in the bundle.
 * @param {string[]} inputs
 */
function licences(inputs) {
  const folders = inputs.flatMap(
    (path) => path.match(/^.*node_modules\/(@[^/]+\/)?[^/]+/)?.[0] ?? [],
  );
  const sections = [...new Set(folders)].sort().map((folder) => {
    const read = (/** @type {string} */ name) => readFileSync(join(HERE, folder, name), "utf8");
    const { name, version } = JSON.parse(read("package.json"));
    const licence = readdirSync(join(HERE, folder)).find((file) => /^licen[cs]e/i.test(file));
    if (!licence) throw new Error(`${name} has no licence file`);
    return `==== ${name} ${version}\n\n${read(licence).trim()}\n`;
  });
  return ["Kaon's console includes these libraries.\n", ...sections].join("\n");
}

/** @param {Uint8Array} bytes */
function sliceInC(bytes) {
  const escape = (/** @type {string} */ byte) =>
    "\\" + byte.charCodeAt(0).toString(8).padStart(3, "0");
  const lines = [];
  for (let start = 0; start < bytes.length; start += 1024) {
    const text = Buffer.from(bytes.subarray(start, start + 1024)).toString("latin1");
    lines.push(`"${text.replace(/[^ -~]|["\\?]/g, escape)}"`);
  }
  return `{""\n${lines.join("\n")}, ${bytes.length}}`;
}

/** @param {File} file */
function rowInC({ name, bytes, isLasting }) {
  const type = MEDIA_TYPES[extname(name)];
  if (!type) throw new Error(`${name} is of no known media type`);
  const digest = createHash("sha256").update(bytes).digest("hex").slice(0, 16);
  const packed = gzipSync(bytes, { level: 9 });
  return `{"${name}", "${type}", "${digest}", ${isLasting}, ${sliceInC(bytes)}, ${sliceInC(packed)}},`;
}

/**
 * @param {string} source
 * @param {string} notices
 * @param {string} depfile
 */
async function main(source, notices, depfile) {
  const { metafile, outputFiles } = await bundle();
  const inputs = Object.keys(metafile.inputs);
  const html = page(metafile);
  const credits = licences(inputs);

  // The page's one style sheet also has the styles of the parts that load later.
  const isUsed = (/** @type {string} */ name) => extname(name) !== ".css" || html.includes(name);
  const files = [
    { name: PAGE, bytes: Buffer.from(html), isLasting: false },
    { name: "licenses.txt", bytes: Buffer.from(credits), isLasting: false },
    ...outputFiles
      .map(({ path, contents }) => ({ name: basename(path), bytes: contents, isLasting: true }))
      .filter(({ name }) => isUsed(name)),
  ];
  const table = [
    "const struct console_file console_files[] = {",
    ...files.map(rowInC),
    "{0},",
    "};",
  ];
  writeFileSync(source, `#include "controller/console_files.h"\n\n${table.join("\n")}\n`);
  writeFileSync(notices, credits);

  const paths = [...inputs, PAGE, "tsconfig.json", "node_modules/.installed.json"];
  const escaped = paths.map((path) => join(HERE, path).replace(/[ #]/g, "\\$&"));
  writeFileSync(depfile, `${source}: ${escaped.join(" ")}\n`);
}

const [source = "", notices = "", depfile = ""] = process.argv.slice(2);
await main(source, notices, depfile).catch((error) => {
  if (!error.errors) console.error(error); // the bundler has shown its own
  process.exitCode = 1;
});
