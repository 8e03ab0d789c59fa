apiVersion: kaon/v1
kind: TriggerType
metadata: {name: queue}
spec:
  summary: Events on a built-in topic, from kaon publish or the API
  example: topic=orders
  config:
    - {name: topic, type: topic, required: true, help: The topic. It needs no creating}
  guarantees: [at-least-once, at-most-once]
