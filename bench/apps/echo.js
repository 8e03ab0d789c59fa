// The backend of the echo, behind both Kaon and nginx. It reads a body whole before it answers,
// since nginx stops sending a request once the reply has begun.
"use strict";

const http = require("node:http");

const server = http.createServer((request, response) => {
  /** @type {Buffer[]} */
  const pieces = [];
  request.on("data", (piece) => pieces.push(piece));
  request.on("end", () => {
    response.writeHead(200, { "content-length": request.headers["content-length"] ?? 0 });
    response.cork();
    pieces.forEach((piece) => response.write(piece));
    response.end();
  });
});
server.keepAliveTimeout = 0;
server.listen(process.env.LISTEN_FDS ? { fd: 3 } : process.env.PORT);
