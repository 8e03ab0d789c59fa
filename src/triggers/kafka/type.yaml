apiVersion: kaon/v1
kind: TriggerType
metadata: {name: kafka}
spec:
  summary: Records of Kafka topics, in order within each partition
  example: brokers=localhost:9092 topic=orders
  config:
    - name: brokers
      type: list
      required: true
      pattern: '([A-Za-z0-9._-]+|\[[0-9A-Fa-f:.]+\])(:[0-9]{1,5})?'
      patternHelp: must be HOST or HOST:PORT
      help: Where to find the cluster, as HOST:PORT
    - name: topic
      type: list
      required: true
      pattern: '[A-Za-z0-9._-]{1,249}'
      patternHelp: must be up to 249 letters, digits, dots, underscores and hyphens
      help: The topics to read
    - name: group
      pattern: '[!-~]{1,200}'
      patternHelp: must be up to 200 ASCII characters, with no spaces
      help: The consumer group; by default kaon.NAMESPACE.TRIGGER
    - name: start
      choices: [earliest, latest]
      default: earliest
      help: Where to begin in a partition for which the group has no offset
    - name: tls
      type: boolean
      default: false
      help: Connect with TLS, and verify the brokers
    - name: saslMechanism
      choices: [PLAIN, SCRAM-SHA-256, SCRAM-SHA-512]
      help: Log in with the secret's username and password
    - name: cloudEvents
      choices: [binary, structured]
      default: binary
      help: How replies and dead letters are written; both modes are always read
    - name: sessionTimeout
      type: duration
      min: 1s
      max: 1h
      default: 6s
      help: How long the partitions of a controller that has died stay unread
  secretKeys:
    - {name: username, help: For saslMechanism}
    - {name: password, help: For saslMechanism}
    - {name: ca.crt, help: "The authorities to trust instead of the system's, as PEM"}
    - {name: tls.crt, help: "A client certificate, as PEM"}
    - {name: tls.key, help: "Its private key, as PEM"}
  guarantees: [at-least-once, at-most-once]
  ownTopics: true
