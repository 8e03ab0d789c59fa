apiVersion: kaon/v1
kind: Function
metadata:
  name: python-thumbnail
spec:
  runtime: python
  source: {path: ./python-thumbnail}
---
apiVersion: kaon/v1
kind: Trigger
metadata:
  name: python-thumbnail
spec:
  type: http
  config: {prefix: /python-thumbnail}
  functions: [python-thumbnail]
