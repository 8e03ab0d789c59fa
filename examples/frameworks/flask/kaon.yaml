apiVersion: kaon/v1
kind: Function
metadata:
  name: python-flask
spec:
  runtime: python
  source: {path: .}
  style: wsgi
  env: {SCRIPT_NAME: /python-flask}
---
apiVersion: kaon/v1
kind: Trigger
metadata:
  name: python-flask
spec:
  type: http
  config: {prefix: /python-flask}
  functions: [python-flask]
