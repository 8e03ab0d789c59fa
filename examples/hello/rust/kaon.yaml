apiVersion: kaon/v1
kind: Function
metadata:
  name: hello-rust
spec:
  runtime: server
  source: {path: .}
---
apiVersion: kaon/v1
kind: Trigger
metadata:
  name: hello-rust
spec:
  type: http
  config: {prefix: /hello-rust}
  functions: [hello-rust]
