// Echoes a call. An event is first reported to the soak's sink, and fails if it is poison.
const { once } = require("node:events");
const { connect } = require("node:net");
const { setTimeout } = require("node:timers/promises");

exports.handler = async (event, context) => {
  const text = event.body.toString();
  console.log(event.type, text.slice(0, 40));
  if (event.type !== "kaon.http") {
    const receipt = [context.functionName, event.type, event.id, event.time, text];
    const sink = connect(Number(process.env.SINK_PORT), "127.0.0.1");
    sink.write(JSON.stringify(receipt) + "\n");
    await once(sink.resume(), "close");
  }
  if (text.startsWith("poison")) throw new Error(text);
  await setTimeout(Number(event.query.ms ?? 0));
  return { function: context.functionName, release: process.env.RELEASE, echo: text };
};
