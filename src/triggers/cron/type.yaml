apiVersion: kaon/v1
kind: TriggerType
metadata:
  name: cron
spec:
  summary: Calls functions on a schedule
  example: "'schedule=30 2 * * *' timezone=Europe/Berlin"
  config:
    - name: schedule
      type: schedule
      required: true
      help: MINUTE HOUR DAY MONTH WEEKDAY, with seconds first if you like; or @daily, @every 5m
    - name: timezone
      type: timezone
      default: UTC
      help: The schedule's time zone, such as Europe/Berlin
    - name: overlap
      choices: [allow, forbid, wait]
      default: allow
      help: Whether a tick runs beside the last run, is skipped, or waits for it
    - name: missed
      choices: [once, all, skip]
      default: once
      help: After an outage, whether the latest tick runs, the latest 100, or none
    - name: payload
      type: multiline
      help: The body of each event, as JSON or text
  guarantees: [at-least-once, at-most-once]
