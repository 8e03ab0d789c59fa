// One request, and the writing of its one reply.
"use strict";

const failures = require("./failures.js");
const logs = require("./logs.js");

const TEXT = "content-type: text/plain; charset=utf-8\r\n";

/** A Call lives from the end of its request to the end of its reply. */
class Call {
  /** @type {"waiting" | "streaming" | "ended"} */
  state = "waiting";
  arrival = Date.now();
  isLasting = false; // an event stream, which has no deadline

  /**
   * @param {Connection} connection
   * @param {string} head With the line end of its last header.
   * @param {Buffer} body
   */
  constructor(connection, head, body) {
    this.connection = connection;
    this.head = head;
    this.body = body;
    connection.call = this;
  }

  /**
   * The first value of a header.
   * @param {string} name
   */
  header(name) {
    const at = this.head.indexOf(`\r\n${name}: `);
    const start = at + name.length + 4;
    return at < 0 ? undefined : this.head.slice(start, this.head.indexOf("\r\n", start));
  }

  get wantsBody() {
    return !this.head.startsWith("HEAD ");
  }

  /**
   * Sends a whole reply, unless the call has one already.
   * @param {string} head Without the framing header and the blank line.
   * @param {string | Uint8Array} [body] Left out where HTTP allows none.
   */
  reply(head, body) {
    if (this.state !== "waiting") return;
    const { socket } = this.connection;
    if (body !== undefined) head += `content-length: ${Buffer.byteLength(body)}\r\n`;
    if (body === undefined || !this.wantsBody) {
      socket.write(`${head}\r\n`);
    } else if (typeof body === "string") {
      socket.write(`${head}\r\n${body}`);
    } else {
      writeTogether(socket, `${head}\r\n`, body);
    }
    this.end();
  }

  /**
   * Logs an error, and tells the caller as far as that is still possible.
   * @param {unknown} error
   */
  fail(error) {
    const trace = failures.log(error, "", this);
    const failure = failures.isOutOfMemory(error) ? "out-of-memory" : "handler";
    this.reply(`HTTP/1.1 500 \r\nkaon-failure: ${failure}\r\n${TEXT}`, trace);
    if (this.state === "streaming") {
      this.connection.socket.destroySoon();
      this.end();
    }
  }

  end() {
    if (this.state === "ended") return;
    this.state = "ended";
    logs.endCall(this);
    this.connection.call = undefined;
    if (this.connection.abandoned) this.connection.socket.destroySoon();
  }
}

/** A socket from the router, with at most one call on it. */
class Connection {
  /** @type {Call | undefined} */
  call;
  abandoned = false;
  /** @type {(() => void) | undefined} Lets a stream stop when its caller goes. */
  onAbandon;

  /** @param {import("node:net").Socket} socket */
  constructor(socket) {
    this.socket = socket;
    // Closing tells the router that the slot is free, so it waits for the end of the call.
    socket.allowHalfOpen = true;
    socket.on("end", () => this.abandon()).on("error", () => this.abandon());
  }

  abandon() {
    this.abandoned = true;
    this.onAbandon?.();
    if (!this.call) this.socket.destroySoon();
  }
}

/**
 * One system call, and no copy.
 * @param {import("node:net").Socket} socket
 * @param {(string | Uint8Array)[]} pieces
 */
function writeTogether(socket, ...pieces) {
  socket.cork();
  for (const piece of pieces) socket.write(piece);
  socket.uncork();
}

module.exports = { Call, Connection, TEXT, writeTogether };
