apiVersion: kaon/v1
kind: Runtime
metadata:
  name: image
spec:
  images: true
  concurrency: 64
