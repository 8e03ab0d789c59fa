// Standard output and error, unbuffered, with each line tagged by the call that wrote it.
"use strict";

const { AsyncLocalStorage } = require("node:async_hooks");
const fs = require("node:fs");
const { Writable } = require("node:stream");

/** @typedef {Pick<import("./call.js").Call, "header" | "fail" | "isLasting">} Call Of any style. */

// Following calls through their awaits slows every promise. So it stops after this many calls in
// a row that neither logged nor overlapped another, and starts again as soon as one does. At most
// one running call is then not followed, and whatever belongs to no other belongs to it.
const CALM_CALLS = 100;

/** @type {AsyncLocalStorage<Call>} */
const followed = new AsyncLocalStorage();
/** @type {Call | undefined} */
let unfollowed;
let running = 0;
let calm = 0;

/**
 * Runs answer(call) as the current call. Pair it with endCall().
 * @template {Call} C
 * @param {C} call
 * @param {(call: C) => void} answer
 */
function beginCall(call, answer) {
  calm = running++ > 0 ? 0 : calm + 1;
  if (calm < CALM_CALLS) {
    followed.run(call, answer, call);
    return;
  }
  if (calm === CALM_CALLS) followed.disable();
  unfollowed = call;
  answer(call);
}

/**
 * Runs more of a call's work, which was set off by something outside it.
 * @template T
 * @param {Call} call
 * @param {() => T} work
 */
function resumeCall(call, work) {
  return call === unfollowed ? work() : followed.run(call, work);
}

/** @param {Call} call */
function endCall(call) {
  running--;
  if (unfollowed === call) unfollowed = undefined;
}

function currentCall() {
  calm = 0;
  return followed.getStore() ?? unfollowed;
}

/**
 * @param {number} fd
 * @param {Buffer} data
 * @param {Call} [call]
 */
function write(fd, data, call = currentCall()) {
  const id = call?.header("kaon-request-id");
  if (id && data.length > 0) {
    const tag = `\x1e${id}\x1f`;
    data = Buffer.from(tag + data.toString("latin1").replace(/\n(?!$)/g, `\n${tag}`), "latin1");
  }
  for (let written = 0; written < data.length;) {
    try {
      written += fs.writeSync(fd, data, written);
    } catch (error) {
      // A child process can make the shared pipe non-blocking.
      if (/** @type {NodeJS.ErrnoException} */ (error).code !== "EAGAIN") return;
      Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 1);
    }
  }
}

/** @param {number} fd */
function openLog(fd) {
  const stream = new Writable({
    write(data, _encoding, done) {
      write(fd, data);
      done();
    },
  });
  // Like Node's own, it outlives a pipeline that ends it.
  return Object.assign(stream, { fd, _isStdio: true, end: () => stream, destroy: () => stream });
}

/** The console finds these streams when it first writes. */
function captureOutput() {
  for (const [name, fd] of Object.entries({ stdout: 1, stderr: 2 })) {
    /** @type {Writable | undefined} */
    let stream;
    const get = () => (stream ??= openLog(fd));
    Object.defineProperty(process, name, { configurable: true, enumerable: true, get });
  }
}

module.exports = { beginCall, captureOutput, currentCall, endCall, resumeCall, write };
