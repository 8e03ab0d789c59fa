sources = files(
  'kube.c',
)
uses = [base, model, client]
