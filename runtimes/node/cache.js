// The compile cache: V8's code for the CommonJS files that loading required from the function.
//
//     checksum | length of the index | index | code | code | ...
//
// The index is JSON, and lists each file's path and the length of its code. V8 refuses code from
// another version of itself, but does not look for damage; the checksum does.
"use strict";

const fs = require("node:fs");
const Module = require("node:module");
const path = require("node:path");
const vm = require("node:vm");

const HEADER_SIZE = 8;
const MAX_CODE = 240 << 20;
// Only Node's own compiler can give a file a working import().
const DYNAMIC_IMPORT = /\bimport\s*\(/;

/** @param {Buffer} data */
function checksum(data) {
  const view = new DataView(data.buffer, data.byteOffset, data.length);
  let sum = data.length;
  let at = 0;
  for (; at + 4 <= data.length; at += 4) {
    sum = Math.imul(sum ^ (sum >>> 15) ^ view.getInt32(at), 0x01000193);
  }
  for (; at < data.length; at++) sum = Math.imul(sum ^ data[at], 0x01000193);
  return sum;
}

/** @param {string} file */
function read(file) {
  /** @type {Map<string, Buffer>} */
  const entries = new Map();
  try {
    const data = fs.readFileSync(file);
    if (data.readInt32BE(0) !== checksum(data.subarray(4))) return entries;
    let at = HEADER_SIZE + data.readUInt32BE(4);
    for (const [name, length] of JSON.parse(data.toString("utf8", HEADER_SIZE, at))) {
      entries.set(name, data.subarray(at, (at += length)));
    }
  } catch {
    entries.clear();
  }
  return entries;
}

/**
 * @param {string} file
 * @param {Map<string, vm.Script>} scripts They have run, so their code includes what they called.
 */
function write(file, scripts) {
  let size = 0;
  const entries = Array.from(scripts, ([name, script]) => ({
    name,
    code: script.createCachedData(),
  }));
  const kept = entries.filter(({ code }) => (size += code.length) <= MAX_CODE);
  const index = Buffer.from(JSON.stringify(kept.map(({ name, code }) => [name, code.length])));
  const data = Buffer.concat([Buffer.alloc(HEADER_SIZE), index, ...kept.map(({ code }) => code)]);
  data.writeUInt32BE(index.length, 4);
  data.writeInt32BE(checksum(data.subarray(4)), 0);
  try {
    fs.writeFileSync(file, data);
  } catch {
    // The function runs without it.
  }
}

/**
 * @param {NodeJS.Module} module
 * @param {vm.Script} script
 */
function run(module, script) {
  const { exports, filename } = module;
  const require = Object.assign(
    (/** @type {string} */ id) => module.require(id),
    Module.createRequire(filename),
  );
  const body = script.runInThisContext();
  return body.call(exports, exports, require, module, filename, path.dirname(filename));
}

/** Takes over the compiling of files in some folders, from its making until finish(). */
class CompileCache {
  /** @type {Map<string, vm.Script>} */
  #scripts = new Map();
  #entries;
  #writeTo;

  /**
   * @param {string[]} folders
   * @param {string} [readFrom]
   * @param {string} [writeTo]
   */
  constructor(folders, readFrom, writeTo) {
    this.#entries = readFrom ? read(readFrom) : new Map();
    this.#writeTo = writeTo;
    if (!writeTo && this.#entries.size === 0) return;

    const cache = this;
    const prototype = /** @type {any} */ (Module.prototype);
    const standard = prototype._compile;
    /** @type {(this: NodeJS.Module, source: string, file: string, format?: string) => unknown} */
    prototype._compile = function (source, file, format) {
      const ours = folders.some((folder) => file.startsWith(`${folder}/`));
      const suitable = ours && (format ?? "commonjs") === "commonjs";
      const script = suitable && cache.#compile(source, file);
      return script ? run(this, script) : standard.call(this, source, file, format);
    };
  }

  /**
   * Gives nothing for a file that is best left to Node.
   * @param {string} source
   * @param {string} filename
   */
  #compile(source, filename) {
    const cachedData = this.#entries.get(filename);
    if (!cachedData && (!this.#writeTo || DYNAMIC_IMPORT.test(source))) return undefined;
    const body = source.replace(/^\ufeff?#!/, "//");
    const wrapped = `(function (exports, require, module, __filename, __dirname) {\n${body}\n})`;
    try {
      const script = new vm.Script(wrapped, { filename, lineOffset: -1, cachedData });
      if (this.#writeTo) this.#scripts.set(filename, script);
      return script;
    } catch {
      return undefined; // an ES module, or an error that Node words better
    }
  }

  finish() {
    if (this.#writeTo) write(this.#writeTo, this.#scripts);
    this.#writeTo = undefined;
    this.#scripts.clear();
    this.#entries.clear();
  }
}

module.exports = { CompileCache };
