apiVersion: kaon/v1
kind: Function
metadata:
  name: hello-c
spec:
  runtime: c
  source: {path: .}
---
apiVersion: kaon/v1
kind: Trigger
metadata:
  name: hello-c
spec:
  type: http
  config: {prefix: /hello-c}
  functions: [hello-c]
