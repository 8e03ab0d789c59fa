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
builder: {resources: *no-cpu}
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
