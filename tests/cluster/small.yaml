# On top of values.yaml: the fewest pods that run a function.
controller: {replicas: 1}
router: {replicas: 1}
executor: {replicas: 1}
ingress: {enabled: false}
triggers:
  cron: {enabled: false}
  kubernetes: {enabled: false}
  queue: {enabled: false}
