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
    - name: ingress
      type: boolean
      help: In a cluster, keep an Ingress for this route; the next three imply it
    - name: ingressClass
      pattern: '[a-z0-9]([a-z0-9.-]{0,251}[a-z0-9])?'
      patternHelp: must be the name of an IngressClass, such as traefik
      help: Its class, if not the cluster's default
    - name: ingressAnnotations
      type: map
      help: One of its annotations
    - name: ingressTlsSecret
      pattern: '[a-z0-9]([a-z0-9.-]{0,251}[a-z0-9])?'
      patternHelp: must be the name of a Kubernetes Secret
      help: The Kubernetes Secret with its certificate, in the release's namespace
