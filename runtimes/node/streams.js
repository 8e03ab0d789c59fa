// Sends an iterator's items as they come, no faster than the caller reads.
"use strict";

const { writeTogether } = require("./call.js");
const failures = require("./failures.js");
const { JSON_TYPE, encode } = require("./replies.js");

/** @typedef {import("./call.js").Call} Call */

const JSON_LINES = "content-type: application/x-ndjson\r\n";
const ITEMS_IN_A_TURN = 64;

/**
 * @param {unknown} item
 * @returns {[string, string | Uint8Array]}
 */
function encodeItem(item) {
  const [type, content] = encode(item);
  return type === JSON_TYPE ? [JSON_LINES, `${content}\n`] : [type, content];
}

/**
 * @param {string | Uint8Array} content
 * @returns {(string | Uint8Array)[]} Nothing for no content: an empty chunk ends the stream.
 */
function chunk(content) {
  const length = Buffer.byteLength(content);
  return length > 0 ? [`${length.toString(16)}\r\n`, content, "\r\n"] : [];
}

/**
 * Waits for what begin() starts. Gives undefined at once when the caller goes.
 * @template T
 * @param {Call} call
 * @param {() => T | Promise<T>} begin
 * @returns {Promise<T | undefined>}
 */
function unlessAbandoned({ connection }, begin) {
  return new Promise((resolve, reject) => {
    connection.onAbandon = () => resolve(undefined);
    if (connection.abandoned) resolve(undefined);
    else Promise.resolve(begin()).then(resolve, reject);
  });
}

/**
 * The head waits for the first item, which tells the type and may yet fail properly.
 * @param {Call} call
 * @param {import("./replies.js").Response} response
 * @param {Iterator<unknown> | AsyncIterator<unknown>} items
 */
async function pump(call, response, items) {
  const { socket } = call.connection;
  for (let count = 1; ; count++) {
    const next = await unlessAbandoned(call, () => items.next());
    if (!next || call.state === "ended") return;

    const [type, content] = encodeItem(next.done ? "" : next.value);
    if (call.state === "waiting") {
      call.state = "streaming";
      const head = response.head(type);
      call.isLasting = head.includes("text/event-stream");
      socket.write(`${head}transfer-encoding: chunked\r\n\r\n`);
      if (!call.wantsBody) return;
    }
    writeTogether(socket, ...(next.done ? ["0\r\n\r\n"] : chunk(content)));
    if (next.done) return;

    if (socket.writableNeedDrain) {
      await unlessAbandoned(call, () => new Promise((resolve) => socket.once("drain", resolve)));
    } else if (count % ITEMS_IN_A_TURN === 0) {
      await new Promise(setImmediate); // a generator that never waits would starve other calls
    }
  }
}

/**
 * @param {Call} call
 * @param {import("./replies.js").Response} response
 * @param {any} source
 */
async function send(call, response, source) {
  const items = source[Symbol.asyncIterator]?.() ?? source;
  const release = async () => {
    source.destroy?.(); // a stream's iterator would wait for the read that is under way
    await items.return?.();
  };
  try {
    await pump(call, response, items);
    call.end();
  } finally {
    release().catch((error) => failures.log(error, "", call));
  }
}

module.exports = { send };
