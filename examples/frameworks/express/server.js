// An ordinary Express app. `npm start` runs it as it is, and so does Kaon.
"use strict";

const express = require("express");
const slugify = require("slugify");

const app = express();
app.use(express.json());

app.get("/", (req, res) => res.json({ hello: req.query.name ?? "world" }));

app.post("/slugs", (req, res) => {
  const title = req.body?.title;
  if (typeof title !== "string") return res.status(400).json({ error: "send a title" });
  console.log("making a slug of", title);
  return res.status(201).json({ slug: slugify(title, { lower: true, strict: true }) });
});

app.listen(process.env.PORT ?? 3000);
