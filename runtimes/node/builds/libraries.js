// The `libraries` step: installs libraries/STYLE.json, which every function of that style can use.
"use strict";

const fs = require("node:fs");
const path = require("node:path");
const { readManifest } = require("./project.js");
const { BuildError, ToolError, perform, run, setting } = require("./step.js");

async function installLibraries() {
  const list = path.join(setting("KAON_RUNTIME"), "libraries", `${setting("KAON_STYLE")}.json`);
  if (!fs.existsSync(list)) return;
  const folder = setting("KAON_LIBRARIES");
  fs.mkdirSync(folder);
  fs.writeFileSync(path.join(folder, "package.json"), fs.readFileSync(list));
  process.chdir(folder);

  // All namespaces will run what this makes, so no package gets to run code meanwhile.
  const words = ["install", "--omit=dev", "--ignore-scripts", "--no-package-lock"];
  await run("npm", [...words, "--loglevel=error"]).catch((error) => {
    if (!(error instanceof ToolError)) throw error;
    const names = Object.keys(readManifest().dependencies ?? {}).join(", ");
    throw new BuildError(
      `could not install ${names}, for the reason above. The server fetches them once, from the ` +
        "registry that its own npm settings name, such as npm_config_registry",
    );
  });
  fs.rmSync("node_modules/.package-lock.json", { force: true }); // it names the registry
}

perform(installLibraries);
