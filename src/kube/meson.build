sources = files(
  'census.c',
  'image_pod.c',
  'kube.c',
  'kubeconfig.c',
  'mirror.c',
  'names.c',
  'owner.c',
  'pod_spec.c',
  'pod_trouble.c',
  'pod_volumes.c',
  'pod_wishes.c',
  'sidecar_pod.c',
  'tracker.c',
)
uses = [base, model, client]
