sources = files(
  'census.c',
  'image_pod.c',
  'kube.c',
  'kubeconfig.c',
  'mirror.c',
  'owner.c',
  'pod_spec.c',
  'pod_trouble.c',
  'sidecar_pod.c',
  'tracker.c',
)
uses = [base, model, client]
