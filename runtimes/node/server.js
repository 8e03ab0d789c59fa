// Reads the router's requests. They have one fixed form, so searching takes parsing's place.
"use strict";

const { Call, Connection } = require("./call.js");
const logs = require("./logs.js");

/** @typedef {(call: Call) => void} Answer Ends the call, now or later, and never throws. */

const NOTHING = Buffer.alloc(0);

/** Each reader's take(data) returns the whole body once it has it. */
class SizedBody {
  filled = 0;

  /** @param {number} length */
  constructor(length) {
    this.body = Buffer.allocUnsafe(length);
  }

  /** @param {Buffer} data */
  take(data) {
    this.filled += data.copy(this.body, this.filled);
    return this.filled === this.body.length ? this.body : undefined;
  }
}

class ChunkedBody {
  /** @type {Buffer[]} */
  pieces = [];
  line = "";
  remaining = 0; // of the present chunk's data
  last = false;

  /** @param {Buffer} data */
  take(data) {
    let kept = 0; // the chunks' data is packed at the front, so that tiny chunks cost no objects
    let at = 0;
    while (at < data.length) {
      if (this.remaining > 0) {
        const length = data.copy(data, kept, at, Math.min(at + this.remaining, data.length));
        this.remaining -= length;
        kept += length;
        at += length;
      } else if (this.takeFraming(data[at++])) {
        return Buffer.concat([...this.pieces, data.subarray(0, kept)]);
      }
    }
    this.pieces.push(data.subarray(0, kept));
    return undefined;
  }

  /**
   * Returns true at the end of the body.
   * @param {number} byte
   */
  takeFraming(byte) {
    if (byte !== 0x0a) {
      this.line += String.fromCharCode(byte);
      return false;
    }
    if (this.last) return true;
    if (this.line !== "\r") {
      this.remaining = parseInt(this.line, 16);
      this.last = this.remaining === 0;
    }
    this.line = "";
    return false;
  }
}

/**
 * @param {import("node:net").Socket} socket
 * @param {Answer} answer
 */
function serveConnection(socket, answer) {
  const connection = new Connection(socket);
  /** @type {Buffer | undefined} */
  let partialHead;
  /** @type {SizedBody | ChunkedBody | undefined} */
  let reader;
  let head = "";

  /**
   * Returns the body once the request is whole.
   * @param {Buffer} data
   */
  function read(data) {
    if (reader) return reader.take(data);
    if (partialHead) data = Buffer.concat([partialHead, data]);
    const end = data.indexOf("\r\n\r\n", 0, "latin1");
    partialHead = end < 0 ? data : undefined;
    if (end < 0) return undefined;

    head = data.toString("utf8", 0, end + 2);
    const at = head.indexOf("\r\ncontent-length: ");
    if (at >= 0) {
      const length = parseInt(head.slice(at + 18, at + 40), 10);
      if (data.length - end - 4 >= length) return data.subarray(end + 4);
      reader = new SizedBody(length);
    } else if (head.includes("\r\ntransfer-encoding: chunked")) {
      reader = new ChunkedBody();
    }
    return reader ? reader.take(data.subarray(end + 4)) : NOTHING;
  }

  socket.on("data", (/** @type {Buffer} */ data) => {
    let body;
    try {
      body = read(data);
    } catch (error) {
      logs.beginCall(new Call(connection, head, NOTHING), (call) => call.fail(error));
      socket.removeAllListeners("data").end();
    }
    if (body) {
      reader = undefined;
      logs.beginCall(new Call(connection, head, body), answer);
    }
  });
}

module.exports = { serveConnection };
