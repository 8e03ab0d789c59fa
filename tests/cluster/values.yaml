# What the tests install. One small node holds it all, so the roles reserve just enough
# CPU to come before functions.
pods:
  resources: &modest
    requests: {cpu: 30m}
warmRuntimes: []

# Starting pods is most of the tests' work. So pools stay small, and a burst's forks share a pod.
runtimes:
  python:
    pool: {min: 3, max: 3}
    pod: &roomy
      resources:
        limits: {memory: 12Gi}
  c: &seldom
    pool: {min: 0, max: 1}
    pod: *roomy
  exec: *seldom
  server: *seldom
  node:
    pool: {min: 1, max: 1}

controller:
  resources: *modest
  volume: {shared: true}
router: {resources: *modest}
executor: {resources: *modest}
builder:
  resources: *modest
  # Settings for builds to inherit. Kubernetes puts that ConfigMap in every namespace.
  env:
    - {name: TEST_FOLDER, value: /inherited}
    - {name: TEST_FILE, value: /etc/tool.pem}
    - {name: TEST_ACCOUNT, value: /var/run/secrets/kubernetes.io/serviceaccount}
  volumes:
    - {name: inherited, configMap: {name: kube-root-ca.crt}}
  volumeMounts:
    - {name: inherited, mountPath: /inherited}
    - {name: inherited, mountPath: /etc/tool.pem, subPath: ca.crt}
    - {name: inherited, mountPath: /home/kaon/.config/tool/settings, subPath: ca.crt}
etcd: {resources: *modest, members: 1}
nats: {resources: *modest, members: 1}

triggers:
  amqp: {enabled: false}
  kafka: {enabled: false}
  mqtt: {enabled: false}
  nats: {enabled: false}
  redis: {enabled: false}
  kubernetes:
    rules:
      - {apiGroups: [""], resources: [configmaps]}
