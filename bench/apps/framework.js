// Hello for Google's Functions Framework.
"use strict";

require("@google-cloud/functions-framework").http("hello", (request, response) => {
  response.json({ hello: request.query.name ?? "world" });
});
