apiVersion: kaon/v1
kind: Function
metadata:
  name: express-node
spec:
  runtime: node
  style: http
  source: {path: .}
---
apiVersion: kaon/v1
kind: Trigger
metadata:
  name: express-node
spec:
  type: http
  config: {prefix: /express-node, stripPrefix: true}
  functions: [express-node]
