// A workspace can need a node_modules of its own, but only the top one is kept. So the others are
// moved into it, and links take their places.
"use strict";

const fs = require("node:fs");
const path = require("node:path");

const STORE = "node_modules/.kaon";
const INDEX = `${STORE}/nested.json`;

/**
 * @param {string} target
 * @param {string} link
 */
function linkTo(target, link) {
  fs.rmSync(link, { recursive: true, force: true });
  fs.symlinkSync(path.relative(path.dirname(link), target), link);
}

/**
 * Makes the links below a folder that has moved lead where they did before.
 * @param {string} from
 * @param {string} to
 * @param {string} below
 */
function repairLinks(from, to, below = "") {
  for (const entry of fs.readdirSync(path.join(to, below), { withFileTypes: true })) {
    const name = path.join(below, entry.name);
    if (entry.isDirectory()) repairLinks(from, to, name);
    if (!entry.isSymbolicLink()) continue;
    const target = path.resolve(from, below, fs.readlinkSync(path.join(to, name)));
    if (!target.startsWith(`${path.resolve(from)}/`)) linkTo(target, path.join(to, name));
  }
}

/** @param {string[]} folders Each named node_modules. */
function stow(folders) {
  for (const folder of folders) {
    const place = path.join(STORE, folder);
    fs.mkdirSync(path.dirname(place), { recursive: true });
    fs.renameSync(folder, place);
    repairLinks(folder, place);
  }
  if (folders.length > 0) fs.writeFileSync(INDEX, JSON.stringify(folders));
}

function restore() {
  if (!fs.existsSync(INDEX)) return;
  for (const folder of JSON.parse(fs.readFileSync(INDEX, "utf8"))) {
    linkTo(path.join(STORE, folder), folder);
  }
}

module.exports = { restore, stow };
