apiVersion: kaon/v1
kind: TriggerType
metadata: {name: redis}
spec:
  summary: Entries of a Redis stream, or elements of a list
  example: server=localhost:6379 topic=orders
  config:
    - name: server
      required: true
      pattern: '([\w.-]+|\[[0-9A-Fa-f:.]+\])(:([1-9]\d{0,3}|[1-5]\d{4}|6[0-4]\d{3}|65[0-4]\d\d|655[0-2]\d|6553[0-5]))?'
      patternHelp: must be HOST or HOST:PORT, not a URL
      help: The server, as HOST or HOST:PORT; the port is 6379
    - name: topic
      required: true
      pattern: '.+'
      patternHelp: must not be empty
      help: The key of the stream or list
    - name: mode
      choices: [stream, list]
      default: stream
      help: What that key holds
    - name: database
      type: integer
      min: 0
      max: 2147483647
      default: 0
      help: The database's number
    - name: group
      pattern: '[!-~]{1,200}'
      patternHelp: must be up to 200 ASCII characters, with no spaces
      help: A stream's consumer group; by default kaon.NAMESPACE.TRIGGER
    - name: start
      choices: [earliest, latest]
      default: earliest
      help: Where a new group begins in the stream
    - name: bodyField
      default: body
      pattern: '.+'
      patternHelp: must not be empty
      help: The field of an entry that is the body; an entry without it becomes a JSON object
    - name: from
      choices: [left, right]
      default: left
      help: The end of a list to take from; left if producers RPUSH, right if they LPUSH
    - name: reclaimAfter
      type: duration
      min: 1s
      max: 24h
      default: 10s
      help: How long what a dead consumer held stays unclaimed; calls may take longer
    - name: tls
      type: boolean
      default: false
      help: Connect with TLS, and verify the server
  secretKeys:
    - {name: username, help: An ACL user; the default user if not given}
    - {name: password, help: That user's password}
    - {name: ca.crt, help: "The authorities to trust instead of the system's, as PEM"}
    - {name: tls.crt, help: "A client certificate, as PEM"}
    - {name: tls.key, help: "Its private key, as PEM"}
  guarantees: [at-least-once, at-most-once]
  ownTopics: true
  rules:
    - {when: {mode: list, group: "*"}, refuse: true, reason: a list has no consumer groups}
    - {when: {mode: list, start: latest}, refuse: true, reason: a list is always read whole}
    # Added by the build: @BUILD_RULE@
