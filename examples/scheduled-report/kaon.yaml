apiVersion: kaon/v1
kind: Function
metadata:
  name: stock-report
spec:
  runtime: python
  source: {path: .}
---
apiVersion: kaon/v1
kind: Trigger
metadata:
  name: stock-report
spec:
  type: cron
  config: {schedule: "30 7 * * mon-fri", timezone: Europe/Berlin, overlap: forbid}
  functions: [stock-report]
  delivery: {retries: 5, backoff: 1m}
