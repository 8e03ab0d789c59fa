apiVersion: kaon/v1
kind: Function
metadata:
  name: rack-ruby
spec:
  runtime: ruby
  style: rack
  source: {path: .}
---
apiVersion: kaon/v1
kind: Trigger
metadata:
  name: rack-ruby
spec:
  type: http
  config: {prefix: /rack-ruby, stripPrefix: true}
  functions: [rack-ruby]
