# What the tests install. One small node holds it all, so nothing reserves a processor.
pods:
  resources: &no-cpu
    requests: {cpu: "0"}
warmRuntimes: []

controller:
  resources: *no-cpu
  volume: {shared: true}
router: {resources: *no-cpu}
executor: {resources: *no-cpu}
builder:
  resources: *no-cpu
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
etcd: {resources: *no-cpu, members: 1}
nats: {resources: *no-cpu, members: 1}

triggers:
  amqp: {enabled: false}
  kafka: {enabled: false}
  mqtt: {enabled: false}
  nats: {enabled: false}
  redis: {enabled: false}
  kubernetes:
    rules:
      - {apiGroups: [""], resources: [configmaps]}
