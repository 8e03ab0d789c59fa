apiVersion: kaon/v1
kind: Function
metadata:
  name: thumbnail
spec:
  runtime: python
  source: {path: .}
  memory: 512Mi
  timeout: 10s
---
apiVersion: kaon/v1
kind: Trigger
metadata:
  name: thumbnail
spec:
  type: http
  config: {path: /thumbnail, methods: [POST], maxBody: 20Mi, rateLimit: 120/1m}
  functions: [thumbnail]
