apiVersion: kaon/v1
kind: Function
metadata:
  name: python-fastapi
spec:
  runtime: python
  source: {path: .}
  style: asgi
  env: {SCRIPT_NAME: /python-fastapi}
---
apiVersion: kaon/v1
kind: Trigger
metadata:
  name: python-fastapi
spec:
  type: http
  config: {prefix: /python-fastapi}
  functions: [python-fastapi]
