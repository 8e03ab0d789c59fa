apiVersion: kaon/v1
kind: Function
metadata:
  name: hello-java
spec:
  runtime: java
  source: {path: .}
---
apiVersion: kaon/v1
kind: Trigger
metadata:
  name: hello-java
spec:
  type: http
  config: {prefix: /hello-java}
  functions: [hello-java]
