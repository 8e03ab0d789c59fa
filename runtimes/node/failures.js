// Tells the user what went wrong, in terms of their own code.
"use strict";

const util = require("node:util");
const vm = require("node:vm");
const logs = require("./logs.js");

const HANDLER_ADVICE = "Name the handler with --handler FILE.FUNCTION";
const MAX_LOAD_MESSAGE = 8000; // bytes
const MAX_TRACE = 60000;
const MAX_NAMES_SHOWN = 30;

/** Its message is all that the user needs: a trace would add nothing. */
class LoadError extends Error {}

/** @param {string[]} names */
function listing(names) {
  const more = names.length > MAX_NAMES_SHOWN ? ` and ${names.length - MAX_NAMES_SHOWN} more` : "";
  return (names.slice(0, MAX_NAMES_SHOWN).join(", ") || "none") + more;
}

/** @param {string} line */
function isMachinery(line) {
  if (line.includes(`${__dirname}/`)) return true;
  return /^\s+at (.*\()?(async )?node:|^\s+at .* \(<anonymous>\)/.test(line);
}

/** @param {unknown} error */
function format(error) {
  let text;
  try {
    text = typeof error === "string" ? error : util.inspect(error);
  } catch {
    text = "an error that cannot be printed";
  }
  // An error's own properties open with a brace at the end of its last frame.
  const kept = text
    .split("\n")
    .map((line) => (isMachinery(line) ? (line.endsWith(" {") ? " {" : "") : `\n${line}`));
  return kept.join("").trim();
}

/**
 * Keeps both ends: the cause of an error is at one, and its place may be at the other.
 * @param {string} text
 * @param {number} limit
 */
function shorten(text, limit) {
  const data = Buffer.from(text);
  if (data.length <= limit) return data.toString();
  return `${data.subarray(0, limit / 2)}\n...\n${data.subarray(-limit / 2)}`;
}

/**
 * Returns the trace that it logged.
 * @param {unknown} error
 * @param {string} prefix
 * @param {logs.Call} [call]
 */
function log(error, prefix, call) {
  const trace = `${prefix}${shorten(format(error), MAX_TRACE)}\n`;
  logs.write(2, Buffer.from(trace), call);
  return trace;
}

/** @param {any} error */
function isOutOfMemory(error) {
  if (error?.code === "ERR_MEMORY_ALLOCATION_FAILED") return true;
  return error instanceof RangeError && error.message === "Array buffer allocation failed";
}

/**
 * Node notes where an ES module's syntax error is, but shows that only as the process dies,
 * or when the error passes through a script.
 * @param {SyntaxError} error
 */
function revealPlace(error) {
  const stack = error.stack;
  try {
    vm.runInNewContext("throw error", { error }, { filename: __filename });
  } catch {
    if (error.stack?.startsWith(__filename)) error.stack = stack; // there was no note
  }
}

/** @param {unknown} error */
function describeLoad(error) {
  if (error instanceof SyntaxError) revealPlace(error);
  if (error instanceof Error) Reflect.deleteProperty(error, "requireStack"); // it is in the message
  let text = error instanceof LoadError ? error.message : format(error);
  if (isOutOfMemory(error)) text += "\nthe code ran out of memory while it was loading";
  return shorten(text.replaceAll("file:///", "/"), MAX_LOAD_MESSAGE);
}

module.exports = { HANDLER_ADVICE, LoadError, describeLoad, isOutOfMemory, listing, log };
