apiVersion: kaon/v1
kind: Function
metadata:
  name: github
spec:
  runtime: node
  source: {path: ./index.js}
---
apiVersion: kaon/v1
kind: Trigger
metadata:
  name: github
spec:
  type: http
  config: {path: /github, methods: [POST], auth: hmac, hmacFormat: github}
  secret: github
  functions: [github]
