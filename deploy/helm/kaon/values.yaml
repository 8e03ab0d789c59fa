# Kaon's own image, which you build from deploy/Containerfile.
image:
  repository: kaon
  # The chart's appVersion if empty.
  tag: ""
  pullPolicy: IfNotPresent
  # Names of Secrets. Each must be in the functions' namespace too.
  pullSecrets: []

# A Secret with admin.token, role.token, signing.key and secrets.key (32 random bytes each for the
# keys). If empty, the chart makes RELEASE-keys once, and keeps it through upgrades and uninstalls.
# Tools that only render the chart, such as Argo CD, cannot keep it: give them one.
existingSecret: ""

# The address under which `kaon status` prints routes. The routers' Service if empty.
publicAddress: ""

# Certificates for the routers' public port and for the API: see docs/tls.md.
tls:
  # Names of Secrets of type TLS. The first is for clients that ask for none of their names.
  secrets: []
  listeners: [public, api]

# Anything from docs/settings.md, such as {maxBody: 100Mi}.
settings:
  # Each idle function that is kept frozen holds a pod.
  maxFrozen: 50

# A Secret whose key `headers` holds NAME=VALUE,... for the collector that settings.tracing names.
tracingSecret: ""

# Changes to the built-in Runtimes, each a merge patch on its spec:
#   python:
#     run: {image: "python:3.13-slim"}
#     build: {image: "python:3.13"}
#     pool: {min: 4}
#     pod: {runtimeClassName: gvisor}
runtimes: {}

# Runtimes whose pools are kept before any function uses them.
warmRuntimes: [python, node]

functions:
  # Where functions and builds run. RELEASE-functions if empty. Never the release's own namespace.
  namespace: ""
  # An uninstall deletes a namespace that the chart made, with all that is in it.
  createNamespace: true
  # The Pod Security level of that namespace.
  podSecurity: restricted
  namespaceLabels: {}

# For every pod of the chart. A role, a trigger type, etcd and nats can each replace any of these.
pods:
  resources:
    requests: {cpu: 10m, memory: 32Mi}
    limits: {memory: 512Mi}
  nodeSelector: {}
  tolerations: []
  affinity: {}
  priorityClassName: ""
  podLabels: {}
  podAnnotations: {}
  env: []
  volumes: []
  volumeMounts: []
  terminationGracePeriodSeconds: 30

controller:
  # If null: 2 on a shared volume, else 1.
  replicas: null
  resources:
    requests: {cpu: 100m, memory: 128Mi}
    limits: {memory: 1Gi}
  # As the routers', since it relays `kaon call`.
  terminationGracePeriodSeconds: 330
  # Holds bundles and logs. An uninstall keeps it.
  volume:
    # Asks for ReadWriteMany, or says that existingClaim is. Two controllers need it.
    shared: false
    size: 20Gi
    # The cluster's default if null.
    storageClass: null
    existingClaim: ""
  # The API.
  service:
    type: ClusterIP
    annotations: {}

router:
  replicas: 2
  resources:
    requests: {cpu: 100m, memory: 64Mi}
    limits: {memory: 1Gi}
  # How long a router that is being replaced may take to finish its calls.
  terminationGracePeriodSeconds: 330
  # Public requests.
  service:
    type: ClusterIP
    port: 80
    annotations: {}

# One leads, and the others stand by.
executor:
  replicas: 2
  resources:
    requests: {cpu: 100m, memory: 64Mi}
    limits: {memory: 1Gi}

# Builds inherit proxies, certificates and package indexes from the builder, as in docs/builds.md:
#   env: [{name: PIP_INDEX_URL, value: "https://packages.example.com/simple"}]
# Its home folder is /home/kaon.
builder:
  # It holds each build's source and output, so its memory has no limit.
  resources:
    requests: {cpu: 100m, memory: 256Mi}
  env: []
  volumes: []
  volumeMounts: []

# Keeps an Ingress for each HTTP trigger that asks for one.
ingress:
  enabled: true

# Each enabled type is a Deployment.
triggers:
  amqp: {enabled: true}
  cron: {enabled: true}
  kafka: {enabled: true}
  mqtt: {enabled: true}
  nats: {enabled: true}
  queue: {enabled: true}
  redis: {enabled: true}
  kubernetes:
    enabled: true
    # What triggers may watch. Whoever can make a trigger can read all of it.
    #   - {apiGroups: [""], resources: [configmaps]}
    rules: []
    # Where the rules hold. Everywhere if empty.
    namespaces: []

# The store of objects.
etcd:
  # Giving endpoints turns the bundled etcd off.
  external:
    # As HOST:PORT.
    endpoints: []
    prefix: /kaon
    # TLS with the system's authorities. Either Secret also turns it on.
    tls: false
    # A Secret with ca.crt.
    caSecret: ""
    # A Secret with tls.crt and tls.key.
    clientSecret: ""
  image: quay.io/coreos/etcd:v3.5.21
  # 1 or 3. It cannot be changed later.
  members: 3
  # A Secret with ca.crt, server.crt, server.key, client.crt and client.key. Made once if empty.
  existingSecret: ""
  extraArgs: []
  resources:
    requests: {cpu: 100m, memory: 256Mi}
    limits: {memory: 2Gi}
  volume:
    size: 8Gi
    storageClass: null

# The home of the built-in queue.
nats:
  # Giving endpoints turns the bundled NATS off. They need JetStream.
  external:
    # As HOST:PORT.
    endpoints: []
    # Sets this installation's streams apart from another's.
    name: kaon
    # Copies of each event.
    replicas: 1
    # A Secret with ca.crt.
    caSecret: ""
    # A Secret with tls.crt and tls.key.
    clientSecret: ""
    # A Secret with nats.creds.
    credentialsSecret: ""
  image: nats:2.10-alpine
  # 1 or 3. It cannot be changed later.
  members: 3
  # As etcd's.
  existingSecret: ""
  resources:
    requests: {cpu: 100m, memory: 128Mi}
    limits: {memory: 2Gi}
  volume:
    # Well above three times the setting maxQueue, which is what the queue's stream sets aside.
    size: 8Gi
    storageClass: null

# The API's /metrics covers the release, and needs none of this.
metrics:
  # Whether each pod also serves its own, on port 8099 and with no token.
  pods: false
  # The NetworkPolicy peers that may reach that port. If empty, the API's clients.
  scrapers: []

networkPolicy:
  enabled: true
  # Pods of every namespace but the functions' may reach the API. More peers, such as an ipBlock:
  apiClients: []
  # What a function with `network: private` may not reach. Add your cluster's ranges if they differ.
  privateRanges:
    ipv4: [10.0.0.0/8, 100.64.0.0/10, 169.254.0.0/16, 172.16.0.0/12, 192.168.0.0/16]
    ipv6: ["fc00::/7", "fe80::/10"]
  # Where such a function may send DNS queries all the same.
  dns:
    - namespaceSelector:
        matchLabels: {kubernetes.io/metadata.name: kube-system}
