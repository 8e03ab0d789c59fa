apiVersion: kaon/v1
kind: TriggerType
metadata:
  name: amqp
spec:
  summary: Messages from a queue of RabbitMQ or another AMQP 0-9-1 broker
  example: server=localhost:5672 queue=orders
  config:
    - name: server
      required: true
      pattern: '([\w.-]+|\[[0-9A-Fa-f:.]+\])(:([1-9]\d{0,3}|[1-5]\d{4}|6[0-4]\d{3}|65[0-4]\d\d|655[0-2]\d|6553[0-5]))?'
      patternHelp: must be HOST or HOST:PORT, not a URL
      help: The broker, as HOST or HOST:PORT; the port is 5672, or 5671 with TLS
    - name: queue
      required: true
      pattern: '[^\x00-\x1f]{1,255}'
      patternHelp: must be 1 to 255 characters on one line
      receives: true
      help: The queue to consume; declared durable if it is missing
    - name: exchange
      pattern: '[^\x00-\x1f]{1,255}'
      patternHelp: must be 1 to 255 characters on one line
      help: An existing exchange to bind the queue to
    - name: routingKey
      pattern: '[^\x00-\x1f]{0,255}'
      patternHelp: must be at most 255 characters on one line
      help: The key or pattern of that binding; the queue's name if not given
    - name: vhost
      default: /
      pattern: '[^\x00-\x1f]{1,255}'
      patternHelp: must be 1 to 255 characters on one line
      help: The virtual host
    - name: prefetch
      type: integer
      min: 1
      max: 10000
      help: The most unacknowledged messages; enough for the trigger's concurrency if not given
    - name: heartbeat
      type: duration
      default: 10s
      help: A broker that is silent for twice this long counts as gone
    - name: tls
      type: boolean
      default: false
      help: Connect with TLS
  secretKeys:
    - {name: username, help: The user; guest if there is neither this nor a client certificate}
    - {name: password, help: That user's password}
    - {name: ca.crt, help: "The authorities to trust, as PEM, in place of the system's"}
    - {name: tls.crt, help: "A client certificate, as PEM"}
    - {name: tls.key, help: "Its key, as PEM"}
  guarantees: [at-least-once, at-most-once]
  ownTopics: true
  rules:
    - when: {routingKey: "*"}
      requires: [exchange]
      reason: a routing key belongs to a binding
