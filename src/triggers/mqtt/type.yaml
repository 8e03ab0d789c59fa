apiVersion: kaon/v1
kind: TriggerType
metadata:
  name: mqtt
spec:
  summary: Messages from topics of an MQTT broker
  example: server=localhost:1883 topic=sensors/+/temperature
  config:
    - name: server
      required: true
      pattern: '([\w.-]+|\[[0-9A-Fa-f:.]+\])(:([1-9]\d{0,3}|[1-5]\d{4}|6[0-4]\d{3}|65[0-4]\d\d|655[0-2]\d|6553[0-5]))?'
      patternHelp: must be HOST or HOST:PORT, not a URL
      help: The broker, as HOST or HOST:PORT; the port is 1883, or 8883 with TLS
    - name: topic
      required: true
      # Not empty; a shared subscription has a group and a filter; then levels, the last maybe "#".
      pattern: '(?=.)(?!\$share/(?![^/+#]+/.))((\+|[^/+#\x00-\x1f\x7f]*)/)*(\+|#|[^/+#\x00-\x1f\x7f]*)'
      patternHelp: 'must be a topic filter, in which + is a whole level and # is the whole last level'
      help: 'The topic to subscribe to; + stands for one level, and # for all that follow'
    - name: qos
      type: integer
      min: 0
      max: 1
      default: 1
      help: With 1 the broker keeps messages until they are safe here; with 0 it sends each once
    - name: clientId
      pattern: '[^\x00-\x1f\x7f]{1,200}'
      patternHelp: must be 1 to 200 characters on one line
      help: Names the session on the broker; kaon.NAMESPACE.TRIGGER if not given
    - name: sessionExpiry
      type: duration
      default: 7d
      help: How long an MQTT 5 broker keeps the session while the trigger is away
    - name: keepAlive
      type: duration
      default: 15s
      help: A broker that is silent for twice this long counts as gone
    - name: version
      choices: ["5", "3.1.1"]
      default: "5"
      help: The version of MQTT
    - name: tls
      type: boolean
      default: false
      help: Connect with TLS
  secretKeys:
    - {name: username, help: The user}
    - {name: password, help: That user's password}
    - {name: ca.crt, help: "The authorities to trust, as PEM, in place of the system's"}
    - {name: tls.crt, help: "A client certificate, as PEM"}
    - {name: tls.key, help: "Its key, as PEM"}
  guarantees: [at-least-once, at-most-once]
  ownTopics: true
  rules:
    - when: {qos: 0}
      guarantees: [at-most-once]
      reason: at QoS 0 the broker never sends a message again
