// Hello on node:http alone.
"use strict";

const http = require("node:http");

const server = http.createServer((request, response) => {
  const mark = request.url?.indexOf("?") ?? -1;
  const name = mark < 0 ? null : new URLSearchParams(request.url?.slice(mark)).get("name");
  const body = JSON.stringify({ hello: name ?? "world" });
  response.writeHead(200, {
    "content-type": "application/json",
    "content-length": Buffer.byteLength(body),
  });
  response.end(body);
});
server.keepAliveTimeout = 0;
server.listen(process.env.PORT);
