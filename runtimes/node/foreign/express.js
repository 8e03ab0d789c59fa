// What the styles that hand out Express's request and response have in common.
"use strict";

const failures = require("../failures.js");
const { forgetRefusedHead } = require("../style-http.js");
const { requireLibrary } = require("./code.js");

/** @typedef {import("node:http").IncomingMessage & {url: string, body?: any, is(type: string): unknown}} Request */
/**
 * @typedef {object} ExpressMethods
 * @property {(code: number) => Response} status
 * @property {(headers: object) => Response} set
 * @property {(body: unknown) => Response} send
 * @property {(value: unknown) => Response} json
 */
/** @typedef {import("node:http").ServerResponse & ExpressMethods} Response */

/**
 * @param {import("../loader.js").Order} order
 * @param {(express: any) => Function[]} makeParsers
 */
function makeApp(order, makeParsers) {
  const express = requireLibrary(order, "express");
  const app = express();
  app.set("env", "production"); // or a malformed body would show its sender a stack trace
  return app.use(makeParsers(express));
}

/**
 * Logs the error, and answers with the platform's own words if that is still possible.
 * @param {Response} response
 * @param {unknown} error
 * @param {string} words
 */
function fail(response, error, words) {
  failures.log(error, "");
  if (!response.headersSent) {
    response.setHeader("kaon-failure", failures.isOutOfMemory(error) ? "out-of-memory" : "public");
  }
  interrupt(response, 500, words);
}

/**
 * Ends a call that the function has not finished answering.
 * @param {Response} response
 * @param {number} status
 * @param {string} words
 */
function interrupt(response, status, words) {
  if (response.writableEnded) return;
  if (response.headersSent) {
    response.socket?.destroySoon();
    return;
  }
  for (const name of ["content-type", "content-encoding", "transfer-encoding"]) {
    response.removeHeader(name);
  }
  forgetRefusedHead(response);
  response.status(status).send(words);
}

module.exports = { fail, interrupt, makeApp };
