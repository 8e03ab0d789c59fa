// Hello on Fastify, with the reply's schema that lets it compile a serializer.
"use strict";

const app = require("fastify")();

const reply = { type: "object", properties: { hello: { type: "string" } } };
app.get("/", { schema: { response: { 200: reply } } }, (request, response) => {
  response.send({ hello: request.query.name ?? "world" });
});
app.listen({ path: process.env.PORT });
