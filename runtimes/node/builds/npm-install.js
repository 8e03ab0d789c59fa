// Installs as Fission and Kubeless do: always with `npm install`, which puts up with a lock file
// that is out of date or another tool's, and with their variables for a private registry.
"use strict";

const { ToolError, perform, run } = require("./step.js");

/** @param {string} style */
function chooseRegistry(style) {
  const { NPM_REGISTRY: registry, NPM_SCOPE: scope, NPM_TOKEN: token } = process.env;
  if (!registry) return;
  // To Fission it only says whom the token is for.
  if (style === "kubeless") {
    process.env[`npm_config_${scope ? `${scope}:` : ""}registry`] = registry;
  }
  const place = registry.replace(/^(https?:)?\/\//, "").replace(/\/$/, "");
  if (token) process.env[`npm_config_//${place}/:_authToken`] = token;
}

/**
 * @param {string} style
 * @param {boolean} dev
 */
async function install(style, dev) {
  chooseRegistry(style);
  const words = ["install", dev ? "--include=dev" : "--omit=dev"];
  console.log(`npm ${words.join(" ")}`);
  try {
    await run("npm", words);
  } catch (error) {
    if (!(error instanceof ToolError && error.output.includes("ERESOLVE"))) throw error;
    console.log("Trying again as npm 6 did, which let peer dependencies conflict");
    await run("npm", [...words, "--legacy-peer-deps"]);
  }
}

if (require.main === module) perform(() => install(process.argv[2], true));

module.exports = { install };
