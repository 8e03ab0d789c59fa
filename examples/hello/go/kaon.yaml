apiVersion: kaon/v1
kind: Function
metadata:
  name: hello-go
spec:
  runtime: go
  style: http
  source: {path: .}
---
apiVersion: kaon/v1
kind: Trigger
metadata:
  name: hello-go
spec:
  type: http
  config: {prefix: /hello-go}
  functions: [hello-go]
