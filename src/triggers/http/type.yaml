apiVersion: kaon/v1
kind: TriggerType
metadata: {name: http}
spec:
  summary: Public requests that match a route
  example: path=/greet/{name} methods=GET
  config:
    - name: path
      help: This path, such as /a/{b}; {name:regex} limits what a segment may be
    - name: prefix
      help: Or this path and all below it; true says so of path
    - name: stripPrefix
      type: boolean
      help: The function sees only what follows the prefix
    - name: host
      help: Only for this host
    - name: methods
      type: list
      help: Only for these methods
    - name: cloudEvents
      type: boolean
      help: Callers may set the event's attributes
