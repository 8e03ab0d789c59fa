sources = files(
  'kube.c',
  'pod_spec.c',
  'pod_trouble.c',
)
uses = [base, model, client]
