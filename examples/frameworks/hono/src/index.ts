import { Hono } from "hono";
import { streamText } from "hono/streaming";

const app = new Hono();

app.get("/", (c) => c.json({ hello: c.req.query("name") ?? "world" }));

app.get("/count/:end{[0-9]}", (c) =>
  streamText(c, async (stream) => {
    for (let n = 1; n <= Number(c.req.param("end")); n++) {
      await stream.writeln(String(n));
      await stream.sleep(100);
    }
  }),
);

export default app;
