/** @param {{query: {name?: string}}} event */
exports.handler = async (event) => ({ hello: event.query.name ?? "world" });
