apiVersion: kaon/v1
kind: Function
metadata:
  name: hello-node
spec:
  runtime: node
  source: {path: .}
---
apiVersion: kaon/v1
kind: Trigger
metadata:
  name: hello-node
spec:
  type: http
  config: {prefix: /hello-node}
  functions: [hello-node]
