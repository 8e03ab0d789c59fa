apiVersion: kaon/v1
kind: Function
metadata:
  name: hono-node
spec:
  runtime: node
  style: fetch
  source: {path: .}
---
apiVersion: kaon/v1
kind: Trigger
metadata:
  name: hono-node
spec:
  type: http
  config: {prefix: /hono-node, stripPrefix: true}
  functions: [hono-node]
