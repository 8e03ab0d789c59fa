// Loads and calls a handler over a real socket, so that the first true call finds all compiled.
"use strict";

const net = require("node:net");
const { load } = require("./style-event.js");

/** @param {{query: {name?: string}}} event */
async function handler(event) {
  return { hello: event.query.name };
}

/** @returns {Promise<void>} */
async function rehearse() {
  const about = { name: "", namespace: "", revision: 1, runtime: "", memory: 1, timeout: 0 };
  const order = { root: __dirname, handler: "rehearsal.handler", style: "event", env: {} };
  const serve = await load({ ...order, function: about });

  const path = `${process.env.TMPDIR ?? "/tmp"}/.kaon-rehearsal-${process.pid}`;
  const server = net.createServer(serve);
  return new Promise((resolve) => {
    server.on("error", () => resolve()).on("close", resolve);
    server.listen(path, () => {
      const client = net.connect(path);
      client.on("error", () => {}).on("close", () => server.close());
      client.on("data", () => client.destroy());
      client.write("GET /?name=world HTTP/1.1\r\nhost: kaon\r\n\r\n");
    });
  });
}

module.exports = { handler, rehearse };
