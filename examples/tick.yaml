# A cron job. `kaon trigger fire tick` runs it now, and `kaon trigger history tick` lists its runs.
apiVersion: kaon/v1
kind: Function
metadata:
  name: tick
spec:
  runtime: python
  source: {path: ./tick}
---
apiVersion: kaon/v1
kind: Trigger
metadata:
  name: tick
spec:
  type: cron
  config: {schedule: "* * * * *", overlap: forbid}
  functions: [tick]
