// The `dependencies` step: fills node_modules, which is all that is kept of its work.
// With a style as its argument, it installs as that style's platform does.
"use strict";

const fs = require("node:fs");
const path = require("node:path");
const { listFiles } = require("../entries.js");
const managers = require("./managers.js");
const nested = require("./nested.js");
const npmInstall = require("./npm-install.js");
const { isTypeScript, readManifest, removeByteOrderMarks } = require("./project.js");
const { BuildError, perform, setting } = require("./step.js");

/** @typedef {import("./project.js").Manifest} Manifest */

const INSTALL_SCRIPTS = ["preinstall", "install", "postinstall"];
// These set up a developer's checkout (husky, say), with tools that are not installed here.
const CHECKOUT_SCRIPTS = ["prepublish", "preprepare", "prepare", "postprepare"];
const LOCAL_PACKAGE = /^(?:file:|link:|(?=\.{0,2}\/))(.*)/;

/**
 * @param {Manifest} manifest
 * @param {boolean} dev
 */
function wantedPackages(manifest, dev) {
  const { dependencies, devDependencies, optionalDependencies, peerDependencies } = manifest;
  const forRunning = { ...peerDependencies, ...dependencies, ...optionalDependencies };
  return Object.entries(dev ? { ...devDependencies, ...forRunning } : forRunning);
}

/** @param {Manifest} manifest */
function hasInstallScript({ scripts }) {
  return INSTALL_SCRIPTS.some((name) => scripts?.[name]);
}

/**
 * @param {Manifest} manifest
 * @param {boolean} dev
 */
function hasWork(manifest, dev) {
  const hasWorkspaces = manifest.workspaces || fs.existsSync("pnpm-workspace.yaml");
  return hasWorkspaces || hasInstallScript(manifest) || wantedPackages(manifest, dev).length > 0;
}

/**
 * Has the step run again when any of these files or folders changes.
 * @param {string[]} names
 */
function dependOn(names) {
  fs.appendFileSync(setting("KAON_INPUTS"), names.map((name) => `${name}\n`).join(""));
}

/**
 * The files and folders of the source that a package.json installs.
 * @param {string} file
 * @param {boolean} dev
 */
function localPackages(file, dev) {
  const isTop = file === "package.json";
  let manifest;
  try {
    manifest = readManifest(file);
  } catch {
    return []; // perhaps a test's fixture; if it matters, the package manager will say
  }
  return wantedPackages(manifest, dev).flatMap(([name, specifier]) => {
    const written = LOCAL_PACKAGE.exec(specifier)?.[1];
    if (written === undefined) return [];
    const place = path.relative(".", path.resolve(path.dirname(file), written));
    if (place.split("/")[0] !== ".." && fs.existsSync(place)) return [place];
    if (!isTop) return [];
    throw new BuildError(
      `${file} takes ${name} from ${written}, which is not among the files that were deployed`,
    );
  });
}

/** @param {Manifest} manifest */
function dropCheckoutScripts(manifest) {
  for (const name of CHECKOUT_SCRIPTS) delete manifest.scripts?.[name];
  fs.writeFileSync("package.json", JSON.stringify(manifest, null, 2));
}

/** @param {string | undefined} style */
async function installDependencies(style) {
  const files = listFiles(".");
  removeByteOrderMarks(files);
  const manifest = readManifest();
  const manifests = files.filter((file) => path.basename(file) === "package.json");
  const folders = manifests.map((file) => path.join(path.dirname(file), "node_modules"));
  // Only from this copy. If nothing is installed, the function runs with its own.
  for (const folder of folders) fs.rmSync(folder, { recursive: true, force: true });

  const hasBuild = !style && Boolean(manifest.scripts?.build);
  const compiles =
    hasBuild || fs.existsSync("tsconfig.json") || !!manifest.devDependencies?.typescript;
  const dev = compiles || style === "fission";
  if (!hasWork(manifest, dev)) return;
  if (!style && !hasWork(manifest, false) && !hasBuild && !files.some(isTypeScript)) {
    dependOn(["."]); // TypeScript only checks this project, until a file is converted
    return;
  }

  dependOn(manifests.flatMap((file) => localPackages(file, dev)));
  if (hasInstallScript(manifest)) dependOn(["."]);
  dropCheckoutScripts(manifest);
  if (style) await npmInstall.install(style, dev);
  else await managers.install(managers.choose(manifest), dev);
  nested.stow(folders.filter((folder) => folder !== "node_modules" && fs.existsSync(folder)));
}

perform(() => installDependencies(process.argv[2]));
