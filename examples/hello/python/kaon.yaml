apiVersion: kaon/v1
kind: Function
metadata:
  name: hello-python
spec:
  runtime: python
  source: {path: .}
---
apiVersion: kaon/v1
kind: Trigger
metadata:
  name: hello-python
spec:
  type: http
  config: {prefix: /hello-python}
  functions: [hello-python]
