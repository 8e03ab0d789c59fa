apiVersion: kaon/v1
kind: TriggerType
metadata: {name: nats}
spec:
  summary: Messages of a NATS subject, from a JetStream stream or as they pass
  example: servers=localhost:4222 topic=orders.new
  config:
    - name: servers
      type: list
      required: true
      pattern: '(nats://|tls://)?([\w.-]+|\[[0-9A-Fa-f:.]+\])(:[0-9]{1,5})?'
      patternHelp: must be HOST or HOST:PORT, perhaps after nats:// or tls://; credentials go in a secret
      help: Where to find the cluster, as HOST:PORT; the port is 4222
    - name: topic
      required: true
      pattern: '(([^\x00-\x20\x7f.*>]+|\*)\.)*([^\x00-\x20\x7f.*>]+|\*|>)'
      patternHelp: 'must be a subject without spaces, in which * is a whole token and > the whole last one'
      help: 'The subject; * stands for one token, and > for all that follow'
    - name: mode
      choices: [jetstream, core]
      default: jetstream
      help: Read what a stream has stored, or only what is published while connected
    - name: stream
      pattern: '[^\x00-\x20\x7f.*>/\\]{1,255}'
      patternHelp: 'must have no spaces, dots, slashes, * or >'
      help: The stream; by default the one that takes the subject
    - name: group
      pattern: '[A-Za-z0-9._-]{1,180}'
      patternHelp: must be up to 180 letters, digits, dots, underscores and hyphens
      help: The durable consumer, or core's queue group; by default named after the trigger
    - name: start
      choices: [earliest, latest]
      default: earliest
      help: Where a new consumer begins in the stream
    - name: ackWait
      type: duration
      min: 1s
      max: 24h
      default: 5s
      help: How long what a dead controller held stays undelivered; calls may take longer
    - name: tls
      type: boolean
      default: false
      help: Insist on TLS, and verify the server
  secretKeys:
    - {name: username, help: The user}
    - {name: password, help: That user's password}
    - {name: token, help: "A token, instead of a user"}
    - {name: creds, help: "The text of a credentials file, with a user's JWT and seed"}
    - {name: ca.crt, help: "The authorities to trust besides the system's, as PEM"}
    - {name: tls.crt, help: "A client certificate, as PEM"}
    - {name: tls.key, help: "Its private key, as PEM"}
  guarantees: [at-least-once, at-most-once]
  ownTopics: true
  rules:
    - {when: {mode: core}, guarantees: [at-most-once], reason: core NATS keeps no messages}
    - {when: {mode: core, stream: "*"}, refuse: true, reason: core NATS has no streams}
