/** @type {import("./kaon").Handler} */
exports.handler = async (event) => ({ hello: event.query.name ?? "world" });
