"use strict";

const js = require("@eslint/js");
const globals = require("globals");
const typescript = require("typescript-eslint");

const markup = "Users' text stays text: make elements, not markup.";

module.exports = [
  js.configs.recommended,
  { rules: { eqeqeq: "error", "no-var": "error", "prefer-const": "error" } },
  {
    // The syntax that Node 18 understands.
    files: ["**/*.js", "**/*.cjs"],
    languageOptions: { ecmaVersion: 2022, sourceType: "commonjs", globals: globals.node },
  },
  { files: ["**/*.mjs"], languageOptions: { ecmaVersion: 2022, globals: globals.node } },
  ...typescript.configs.recommended.map((part) => ({
    ...part,
    files: ["console/src/**/*.ts?(x)"],
  })),
  {
    files: ["console/src/**/*.ts?(x)"],
    rules: {
      "@typescript-eslint/no-unused-vars": ["error", { ignoreRestSiblings: true }],
      "no-restricted-syntax": [
        "error",
        { selector: "Identifier[name=/^(inner|outer|insertAdjacent)HTML$/]", message: markup },
        { selector: "JSXIdentifier[name='dangerouslySetInnerHTML']", message: markup },
      ],
    },
  },
];
