apiVersion: kaon/v1
kind: Function
metadata:
  name: hello-ruby
spec:
  runtime: ruby
  source: {path: .}
---
apiVersion: kaon/v1
kind: Trigger
metadata:
  name: hello-ruby
spec:
  type: http
  config: {prefix: /hello-ruby}
  functions: [hello-ruby]
