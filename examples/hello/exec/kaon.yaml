apiVersion: kaon/v1
kind: Function
metadata:
  name: hello-exec
spec:
  runtime: exec
  source: {path: .}
---
apiVersion: kaon/v1
kind: Trigger
metadata:
  name: hello-exec
spec:
  type: http
  config: {prefix: /hello-exec}
  functions: [hello-exec]
