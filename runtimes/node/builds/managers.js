// npm, Yarn and pnpm: which of them a project wants, and how each installs exactly its lock file.
"use strict";

const fs = require("node:fs");
const path = require("node:path");
const { BuildError, run, setting } = require("./step.js");

/** @typedef {import("./project.js").Manifest} Manifest */
/** @typedef {{name: string, version?: string, lock?: string}} Choice */

/** In order of precedence. */
const LOCKS = {
  "npm-shrinkwrap.json": "npm",
  "package-lock.json": "npm",
  "pnpm-lock.yaml": "pnpm",
  "yarn.lock": "yarn",
  "bun.lock": "bun",
  "bun.lockb": "bun",
};

const YARN = "1.22.22";
/** By the major number of the lock file's format. Each runs on Node 18. */
const PNPM = new Map([
  ["5", "7.33.7"],
  ["6", "8.15.9"],
  ["9", "10.34.9"],
]);

/** @param {string} what */
function unsupported(what) {
  return new BuildError(
    `${what} is not supported: use npm, pnpm or Yarn 1, ` +
      "or install into node_modules yourself and deploy with --no-build",
  );
}

/** @param {string} [lock] */
function pnpmFor(lock) {
  const text = lock ? fs.readFileSync(lock, "utf8") : "";
  const format = /^lockfileVersion: ['"]?(\d+)/m.exec(text)?.[1] ?? "9";
  const version = PNPM.get(format);
  if (version) return version;
  throw new BuildError(`${lock} has format ${format}: set packageManager in package.json`);
}

/**
 * @param {Manifest} manifest
 * @returns {Choice}
 */
function choose({ packageManager }) {
  const [, wanted, version] = /^(\w+)@(\d[\w.-]*)/.exec(packageManager ?? "") ?? [];
  const present = Object.entries(LOCKS).filter(([file]) => fs.existsSync(file));
  const name = wanted ?? present[0]?.[1] ?? (fs.existsSync("pnpm-workspace.yaml") ? "pnpm" : "npm");
  const lock = present.find(([, owner]) => owner === name)?.[0];
  for (const [other] of present.filter(([file]) => file !== lock)) {
    if (!lock) throw new BuildError(`package.json asks for ${name}, which cannot use ${other}`);
    console.log(`Using ${lock} and not ${other}; packageManager in package.json can choose`);
  }

  if (name === "npm") return { name, lock };
  if (name === "pnpm") return { name, lock, version: version ?? pnpmFor(lock) };
  if (name !== "yarn") throw unsupported(lock ?? name);
  const modern = lock && /^__metadata:/m.test(fs.readFileSync(lock, "utf8"));
  if (modern || parseInt(version) > 1) throw unsupported("Yarn 2 or later");
  return { name, lock, version: version ?? YARN };
}

/**
 * Gives a folder whose node_modules has these packages. They are fetched once for all builds.
 * @param {string[]} packages Each with its version.
 */
async function fetchTools(packages) {
  const folder = path.join(setting("KAON_CACHE"), packages.join("+").replaceAll("/", "-"));
  if (fs.existsSync(folder)) return folder;
  console.log(`Fetching ${packages.join(" and ")}`);
  const draft = fs.mkdtempSync(`${folder}-`);
  try {
    if (fs.existsSync(".npmrc")) fs.symlinkSync(path.resolve(".npmrc"), `${draft}/.npmrc`);
    await run("npm", ["install", "--prefix", draft, "--no-save", "--loglevel=error", ...packages]);
    fs.rmSync(`${draft}/.npmrc`, { force: true });
    fs.renameSync(draft, folder);
  } catch (error) {
    fs.rmSync(draft, { recursive: true, force: true });
    if (!fs.existsSync(folder)) throw error; // or another build was quicker
  }
  return folder;
}

/**
 * Puts the chosen manager on PATH.
 * @param {Choice} choice
 */
async function provide({ name, version }) {
  if (name === "npm") return;
  const folder = await fetchTools([`${name}@${version}`]);
  const cache = setting("KAON_CACHE");
  process.env.PATH = `${folder}/node_modules/.bin:${process.env.PATH}`;
  process.env.YARN_CACHE_FOLDER = `${setting("TMPDIR")}/yarn`; // two builds could not share it
  if (name === "pnpm") process.env.npm_config_store_dir = `${cache}/pnpm`;
}

/**
 * @param {Choice} choice
 * @param {boolean} dev
 */
function installWords({ name, lock }, dev) {
  if (name === "npm") return [lock ? "ci" : "install", dev ? "--include=dev" : "--omit=dev"];
  const words = ["install", ...(lock ? ["--frozen-lockfile"] : [])];
  if (name === "yarn") return [...words, `--production=${!dev}`, "--non-interactive"];
  return [...words, `--prod=${!dev}`, "--package-import-method=copy", "--reporter=append-only"];
}

/**
 * @param {Choice} choice
 * @param {boolean} dev
 */
async function install(choice, dev) {
  await provide(choice);
  const words = installWords(choice, dev);
  console.log(`${choice.name} ${words.join(" ")}`);
  await run(choice.name, words);
}

module.exports = { choose, fetchTools, install, provide };
