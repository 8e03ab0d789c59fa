// What both build steps share: running tools, and ending with a message.
"use strict";

const { spawn } = require("node:child_process");
const { once } = require("node:events");
const readline = require("node:readline");

/** Its message is all that the user needs. */
class BuildError extends Error {}

/** A tool has failed and said why. Its words stay the last in the log. */
class ToolError extends Error {
  /** @param {string} output */
  constructor(output) {
    super();
    this.output = output;
  }
}

const MOST_OUTPUT_KEPT = 1 << 16;
// After some errors npm prints its manual, which would push the cause out of the message.
const NPM_MANUAL = /^npm (error|ERR!) Clean install a project$/;
const NPM_LOG_NOTE = /^npm (error|ERR!) (A complete log of this run|.*\/_logs\/)/;

/**
 * A variable that the builder always sets.
 * @param {string} name
 */
function setting(name) {
  const value = process.env[name];
  if (value === undefined) throw new BuildError(`${name} is not set`);
  return value;
}

/**
 * Copies a tool's output to the log as it comes, and throws a ToolError if the tool fails.
 * @param {string} program
 * @param {string[]} words
 */
async function run(program, words) {
  const child = spawn(program, words, { stdio: ["ignore", "pipe", "pipe"] });
  let output = "";
  let inManual = false;
  for (const input of [child.stdout, child.stderr]) {
    readline.createInterface({ input, crlfDelay: Infinity }).on("line", (line) => {
      inManual ||= NPM_MANUAL.test(line);
      if (inManual || NPM_LOG_NOTE.test(line)) return;
      console.log(line);
      if (output.length < MOST_OUTPUT_KEPT) output += `${line}\n`;
    });
  }
  const [status, signal] = await once(child, "close").catch((error) => {
    if (error.code !== "ENOENT") throw error;
    throw new BuildError(`${program} is not installed on the server: install the package npm`);
  });
  if (signal) throw new BuildError(`${program} was ended by ${signal}`);
  if (status !== 0) throw new ToolError(output);
}

/** @param {() => Promise<void>} step */
function perform(step) {
  Object.assign(process.env, {
    npm_config_audit: "false",
    npm_config_cache: `${setting("KAON_CACHE")}/npm`,
    npm_config_fund: "false",
    npm_config_update_notifier: "false",
  });
  step().catch((error) => {
    process.exitCode = 1;
    if (!(error instanceof ToolError)) {
      console.log(error instanceof BuildError ? error.message : error);
    }
  });
}

module.exports = { BuildError, ToolError, perform, run, setting };
