apiVersion: kaon/v1
kind: TriggerType
metadata: {name: kubernetes}
spec:
  summary: Changes to objects in a Kubernetes cluster
  example: kind=Pod namespace=shop labelSelector=app=web
  config:
    - name: kind
      required: true
      pattern: '[A-Za-z][A-Za-z0-9-]{0,62}'
      patternHelp: must be a kind such as Deployment, or its plural; a group goes in apiVersion
      help: What to watch, such as Pod or pods; custom resources too
    - name: apiVersion
      default: v1
      pattern: '([a-z0-9]([a-z0-9.-]{0,251}[a-z0-9])?/)?[a-z][a-z0-9-]{0,62}'
      patternHelp: must be v1 or GROUP/VERSION, such as apps/v1
      help: The kind's group and version, such as apps/v1
    - name: namespace
      pattern: '[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?'
      patternHelp: must be the name of a Kubernetes namespace
      help: Only in this Kubernetes namespace; by default in all
    - name: labelSelector
      help: Only objects with these labels, such as app=web,tier!=cache
    - name: fieldSelector
      help: Only objects with these fields, such as status.phase=Failed
    - name: events
      type: list
      choices: [added, modified, deleted]
      default: [added, modified, deleted]
      help: Which changes call the functions, with commas between them
    - name: existing
      type: boolean
      default: false
      help: Begin by announcing the objects that are already there, as added
  secretKeys:
    - {name: kubeconfig, help: "A kubeconfig that names no files; not needed for Kaon's own cluster"}
    - {name: server, help: "Or the API's URL, with a token or a certificate"}
    - {name: token, help: "A bearer token, such as a service account's"}
    - {name: ca.crt, help: "The authorities to trust instead of the system's, as PEM"}
    - {name: tls.crt, help: "A client certificate, as PEM"}
    - {name: tls.key, help: "Its private key, as PEM"}
  guarantees: [at-least-once, at-most-once]
